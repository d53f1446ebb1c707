import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("guidelines", "0001_initial"),
        ("items", "0001_initial"),
        ("projects", "0001_initial"),
        ("scheduling", "0001_initial"),
        ("tasks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="FreeText",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("salt", models.CharField(max_length=32)),
                ("rationale", models.TextField()),
                ("answers", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Exposure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("adjudication", "Adjudication"),
                            ("checkpoint", "Checkpoint"),
                            ("statistics", "Statistics"),
                            ("export", "Export"),
                            ("audit_log", "Audit Log"),
                            ("flags", "Flags"),
                            ("item", "Item"),
                            ("import", "Import"),
                            ("pricing", "Pricing"),
                            ("practice", "Practice"),
                            ("example", "Example"),
                            ("note", "Note"),
                            ("release", "Release"),
                            ("scores", "Scores"),
                        ],
                        max_length=12,
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="items.item",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="exposures",
                        to="projects.member",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tasks.round",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["item", "member"], name="reads_expos_item_id_b8a41a_idx")],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("item", None), ("round", None), _connector="XOR"),
                        name="exposure_has_one_scope",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Read",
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
                ("exposed", models.BooleanField(default=False)),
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
                        to="reads.read",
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
                "indexes": [
                    models.Index(fields=["round", "created_at"], name="reads_read_round_i_719b75_idx"),
                    models.Index(fields=["member", "id"], name="reads_read_member__e077f3_idx"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("supersedes", None)), fields=("assignment",), name="one_first_read"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("supersedes__isnull", False)),
                        fields=("supersedes",),
                        name="one_correction_per_read",
                    ),
                ],
            },
        ),
    ]
