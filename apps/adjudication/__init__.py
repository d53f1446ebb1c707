"""Conflicts, rulings and labels of record."""
