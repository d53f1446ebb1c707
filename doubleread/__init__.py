"""Blind double reading, adjudication and agreement for expert reviewers."""
