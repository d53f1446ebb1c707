from django.db import models


class Job(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        STARTED = "started"
        DONE = "done"
        FAILED = "failed"

    function = models.CharField(max_length=200)
    subject = models.BigIntegerField()  # the id that the function is called with
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    due_at = models.DateTimeField()  # once started, when its lease lapses and it runs again
    sent_at = models.DateTimeField(null=True)  # when it was last handed to Celery
    attempts = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=200, default="")
    error = models.CharField(max_length=200, default="")

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["function", "subject"], condition=models.Q(state="waiting"), name="one_waiting_job"
            )
        ]

    def __str__(self) -> str:
        _, app, *_, name = self.function.split(".")
        return f"{app.capitalize()}: {name.replace('_', ' ')} {self.subject or ''}".strip()


class Pulse(models.Model):
    class Role(models.TextChoices):
        SCHEDULER = "scheduler"
        WORKER = "worker"

    role = models.CharField(max_length=10, choices=Role)
    host = models.CharField(max_length=100)
    pid = models.IntegerField()
    at = models.DateTimeField()
    cut_off = models.BooleanField()  # from Redis
