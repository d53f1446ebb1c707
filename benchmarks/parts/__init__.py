"""The clocks, the same for every product."""
