"""Items, their fields and the evidence boundary."""
