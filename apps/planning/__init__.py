"""How many items and hours a study needs."""
