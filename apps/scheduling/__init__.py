"""Sessions and their caps."""
