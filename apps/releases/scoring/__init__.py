"""Scoring a model against a released round, without showing anyone a label."""
