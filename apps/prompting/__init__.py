"""Pre-labelling with a language model."""
