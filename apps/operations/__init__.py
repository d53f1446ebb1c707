"""Running the site: its processes, its administrators, and backups."""
