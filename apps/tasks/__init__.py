"""Rounds, draws, the seal, tasks and assignments."""
