"""The overview, study files and the demo."""
