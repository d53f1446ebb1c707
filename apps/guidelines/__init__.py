"""Guideline versions and their questions."""
