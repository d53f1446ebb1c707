"""People, sign-in links and API tokens."""
