"""Reads, exposures, and who may see which."""
