"""A project's pages. Each module has one subject, with its page and its API."""
