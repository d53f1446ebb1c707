from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.CharField(choices=[("scheduler", "Scheduler"), ("worker", "Worker")], max_length=10)),
                ("host", models.CharField(max_length=100)),
                ("pid", models.IntegerField()),
                ("at", models.DateTimeField()),
                ("cut_off", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("function", models.CharField(max_length=200)),
                ("subject", models.BigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("started", "Started"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("due_at", models.DateTimeField()),
                ("sent_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("worker", models.CharField(default="", max_length=200)),
                ("error", models.CharField(default="", max_length=200)),
            ],
            options={
                "indexes": [models.Index(fields=["state", "due_at"], name="jobs_job_state_1b876f_idx")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "waiting")), fields=("function", "subject"), name="one_waiting_job"
                    )
                ],
            },
        ),
    ]
