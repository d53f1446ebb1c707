import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("guidelines", "0001_initial"),
        ("projects", "0001_initial"),
        ("reads", "0001_initial"),
        ("scheduling", "0001_initial"),
        ("tasks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="LabelOfRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("question", models.CharField(max_length=60)),
                ("label", models.JSONField(null=True)),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("single", "Single"),
                            ("unanimous", "Unanimous"),
                            ("majority", "Majority"),
                            ("adjudicated", "Adjudicated"),
                            ("unresolved", "Unresolved"),
                            ("stale", "Stale"),
                            ("not_asked", "Not Asked"),
                        ],
                        max_length=12,
                    ),
                ),
                ("votes", models.JSONField()),
                (
                    "source",
                    models.CharField(
                        choices=[("expert", "Expert"), ("triage", "Triage"), ("rule", "Rule")],
                        default="expert",
                        max_length=10,
                    ),
                ),
                ("reads", models.JSONField()),
                ("rulings", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "guideline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="guidelines.guidelineversion",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="labels", to="tasks.task"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Ruling",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("read", "Read"),
                            ("tie_break", "Tie Break"),
                            ("rework", "Rework"),
                            ("practice", "Practice"),
                            ("gold", "Gold"),
                            ("repeat", "Repeat"),
                            ("first_look", "First Look"),
                            ("ruling", "Ruling"),
                            ("recheck", "Recheck"),
                            ("consensus", "Consensus"),
                            ("review", "Review"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("on_time", "On Time"), ("late", "Late"), ("surplus", "Surplus"), ("stale", "Stale")],
                        max_length=10,
                    ),
                ),
                ("answers", models.JSONField()),
                ("unsure", models.BooleanField()),
                ("text_digest", models.CharField(max_length=64)),
                ("seconds", models.FloatField(null=True)),
                ("waited", models.FloatField(null=True)),
                ("into_session", models.FloatField(null=True)),
                ("device", models.CharField(blank=True, max_length=10)),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("browser", "Browser"),
                            ("api", "API"),
                            ("import", "Import"),
                            ("simulation", "Simulation"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("ambiguity", "Ambiguous"),
                            ("guideline", "Guideline gap"),
                            ("carelessness", "A slip"),
                            ("missing_information", "Missing context"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tasks.assignment",
                    ),
                ),
                (
                    "guideline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="guidelines.guidelineversion",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="projects.member",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.round"
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="scheduling.session",
                    ),
                ),
                (
                    "supersedes",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="adjudication.ruling",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.task"),
                ),
                (
                    "text",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reads.freetext",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["member", "id"], name="adjudicatio_member__652396_idx")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("supersedes", None)), fields=("assignment",), name="one_first_ruling"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("supersedes__isnull", False)),
                        fields=("supersedes",),
                        name="one_correction_per_ruling",
                    ),
                ],
            },
        ),
    ]
