from django.db import models


class AppendOnly(models.Model):
    """A table whose rows the database refuses to change or delete; see `triggers.py`."""

    class Meta:
        abstract = True
