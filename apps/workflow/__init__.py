"""The decision screen, and the steps that span apps."""
