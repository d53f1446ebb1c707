import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
        ("reads", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Summary",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(blank=True, max_length=120)),
                (
                    "topic",
                    models.CharField(
                        choices=[("agreement", "Agreement"), ("pace", "Pace"), ("analysis", "Analysis")], max_length=10
                    ),
                ),
                ("computed_at", models.DateTimeField()),
                ("seconds", models.FloatField()),
                ("result", models.JSONField()),
                (
                    "checkpoint",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reads.exposure",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("checkpoint", None)),
                        fields=("project", "topic", "key"),
                        name="one_live_summary",
                    ),
                    models.UniqueConstraint(fields=("checkpoint", "topic", "key"), name="one_summary_per_checkpoint"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(blank=True, max_length=120)),
                ("part", models.BigIntegerField()),
                ("checksum", models.BigIntegerField()),
                ("entries", models.BinaryField()),
                (
                    "checkpoint",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reads.exposure",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "key", "part"], name="metrics_tal_project_5da298_idx")],
            },
        ),
    ]
