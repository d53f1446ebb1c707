from django.db import models

from apps.mail.models import Letter
from apps.projects.models import Member
from apps.tasks.models import Round


class Thanks(models.Model):
    """A note to an expert on their work in a round."""

    round = models.ForeignKey(Round, models.PROTECT, related_name="+", db_index=False)
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")
    text = models.TextField()
    shown_at = models.DateTimeField(null=True)
    letter = models.ForeignKey(Letter, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "member"], name="one_note_per_expert")]
