"""One adapter for each thing that is measured."""
