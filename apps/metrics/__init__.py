"""Agreement and session metrics per guideline version, computed by jobs."""
