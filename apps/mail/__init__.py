"""Outgoing mail, which waits while the mail server is down."""
