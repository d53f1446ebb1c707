"""Models' predictions, and which reader was shown which."""
