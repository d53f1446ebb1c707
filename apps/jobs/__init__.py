"""Background work. A job row is the truth; Celery only carries its id."""
