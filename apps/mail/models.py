from django.db import models
from django.utils import timezone

from apps.accounts.models import User


class Letter(models.Model):
    to = models.ForeignKey(User, models.PROTECT, related_name="+")
    reply_to = models.EmailField(blank=True)
    about = models.CharField(max_length=40, blank=True, db_index=True)
    subject = models.TextField()
    text = models.TextField()
    calendar = models.TextField(blank=True)  # an iCalendar file
    method = models.CharField(max_length=10, blank=True)  # and its METHOD

    created_at = models.DateTimeField(default=timezone.now)
    useless_after = models.DateTimeField()
    sent_at = models.DateTimeField(null=True)
    given_up = models.BooleanField(default=False)
    error = models.CharField(max_length=300, blank=True)

    @property
    def standing(self) -> str:
        if self.sent_at:
            return "The mail server has taken the e-mail."
        if self.error:
            return f"The e-mail is not sent{'' if self.given_up else ' yet, and will be tried again'}: {self.error}"
        return "The e-mail is waiting to be sent."
