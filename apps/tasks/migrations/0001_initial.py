import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("guidelines", "0001_initial"),
        ("items", "0001_initial"),
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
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
                ("slot", models.PositiveSmallIntegerField(null=True)),
                ("rationale", models.CharField(blank=True, max_length=10)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("sent", "Sent"),
                            ("done", "Done"),
                            ("returned", "Returned"),
                            ("void", "Void"),
                            ("spare", "Spare"),
                            ("owed", "Owed"),
                            ("redone", "Redone"),
                        ],
                        default="held",
                        max_length=10,
                    ),
                ),
                ("dealt_at", models.DateTimeField()),
                ("place", models.PositiveIntegerField()),
                ("put_off", models.BooleanField(default=False)),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "guideline",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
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
            ],
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("wrong", "Wrong item for this study"),
                            ("unreadable", "Unreadable"),
                            ("identifiers", "Identifiers visible"),
                            ("recused", "Recused from this item"),
                            ("recused_group", "Recused from its whole group"),
                        ],
                        max_length=14,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("raised_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.assignment"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="flags", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("proposal", models.BooleanField()),
                ("text", models.TextField()),
                ("raised_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.assignment"
                    ),
                ),
                (
                    "entry",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="guidelines.faqentry",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="notes", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recusal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group", models.BigIntegerField(null=True)),
                (
                    "flag",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="recusal", to="tasks.flag"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="items.item"
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="recusals", to="projects.member"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(db_index=False, max_length=60)),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("calibration", "Calibration"),
                            ("evaluation", "Evaluation"),
                            ("training", "Training"),
                        ],
                        max_length=12,
                    ),
                ),
                ("order", models.PositiveSmallIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("staged", "Staged"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closing", "Closing"),
                            ("closed", "Closed"),
                            ("discarded", "Discarded"),
                        ],
                        default="staged",
                        max_length=10,
                    ),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("imported", models.BooleanField(default=False)),
                ("past_readers", models.JSONField(default=list)),
                ("unsealed_at", models.DateTimeField(null=True)),
                ("unsealed_because", models.TextField(blank=True)),
                ("reads", models.PositiveSmallIntegerField()),
                ("rationale", models.CharField(max_length=10)),
                (
                    "settle",
                    models.CharField(
                        choices=[
                            (
                                "default",
                                "An adjudicator rules on a conflict or, where none is free to, its readers meet",
                            ),
                            ("adjudicator", "An adjudicator sees the reads and rules on a conflict"),
                            ("blind_first", "An adjudicator decides a conflict blind, then sees the reads and rules"),
                            ("third_read", "A conflict gets a blind third read, and the majority stands"),
                            ("consensus", "The readers of a conflict meet, and each confirms the answer"),
                        ],
                        max_length=12,
                    ),
                ),
                ("majority", models.CharField(max_length=20)),
                ("panel", models.PositiveSmallIntegerField()),
                ("recheck", models.FloatField()),
                ("audit", models.FloatField(null=True)),
                ("audit_catch", models.FloatField(default=1)),
                ("overlap", models.FloatField(null=True)),
                ("extra_reads", models.PositiveIntegerField(default=0)),
                ("batch", models.CharField(blank=True, max_length=200)),
                ("readers", models.JSONField(default=list)),
                ("reference", models.JSONField(default=dict)),
                ("explanation", models.CharField(blank=True, max_length=200)),
                ("gold", models.FloatField(default=0)),
                ("seed", models.CharField(max_length=200)),
                ("stratify", models.CharField(blank=True, max_length=200)),
                ("allocation", models.CharField(max_length=12)),
                ("strata", models.JSONField()),
                ("by_group", models.BooleanField(default=False)),
                ("frame", models.PositiveIntegerField()),
                ("drawn", models.PositiveIntegerField()),
                ("size", models.PositiveIntegerField()),
                ("held_back", models.PositiveIntegerField()),
                (
                    "frozen_under",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="guidelines.guidelineversion",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rounds",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["order"],
            },
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("turn", models.PositiveIntegerField(default=0)),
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
            ],
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.round"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "reason",
                    models.CharField(
                        choices=[("random", "Random"), ("imported", "Imported")], default="random", max_length=12
                    ),
                ),
                ("stratum", models.PositiveSmallIntegerField()),
                ("position", models.PositiveIntegerField()),
                ("turn", models.PositiveIntegerField()),
                ("batch", models.PositiveIntegerField(default=0)),
                ("first_reads", models.PositiveSmallIntegerField()),
                ("reads_wanted", models.PositiveSmallIntegerField()),
                ("reworks", models.PositiveSmallIntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reading", "Reading"),
                            ("conflict", "Conflict"),
                            ("recheck", "Recheck"),
                            ("resolved", "Resolved"),
                        ],
                        default="reading",
                        max_length=10,
                    ),
                ),
                ("open_slots", models.PositiveSmallIntegerField()),
                ("priority", models.BooleanField(default=False)),
                ("topic", models.BigIntegerField(default=0)),
                ("fully_read_at", models.DateTimeField(null=True)),
                (
                    "aside",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "No"),
                            ("flagged", "Flagged"),
                            ("excluded", "Excluded"),
                            ("example", "Example"),
                            ("erased", "Erased"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="items.item",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="tasks.round",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="exclusion", to="tasks.task"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="assignment",
            name="task",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="assignments", to="tasks.task"
            ),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(fields=("project", "slug"), name="one_round_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="cursor",
            constraint=models.UniqueConstraint(fields=("member", "round"), name="one_cursor_per_round"),
        ),
        migrations.AddConstraint(
            model_name="seal",
            constraint=models.UniqueConstraint(fields=("digest", "project", "round"), name="one_seal_per_digest"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                fields=["round", "state", "aside", "fully_read_at"], name="tasks_task_round_i_ffd504_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("open_slots__gt", 0)),
                fields=["round", "state", "priority", "topic", "turn"],
                name="task_queue",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("item", "round"), name="one_task_per_item"),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["task", "member"], name="tasks_assig_task_id_7c5923_idx"),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("state", "held"), ("state", "sent"), _connector="OR"),
                fields=["member"],
                name="assignment_hand",
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("kind", "rework")), fields=["member", "state"], name="assignment_rework"
            ),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    models.Q(
                        ("state", "held"), ("state", "sent"), ("state", "done"), ("state", "owed"), _connector="OR"
                    ),
                    ("slot__isnull", False),
                ),
                fields=("task", "slot"),
                name="one_person_per_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    models.Q(
                        ("state", "held"), ("state", "sent"), ("state", "done"), ("state", "owed"), _connector="OR"
                    ),
                    ("slot__isnull", False),
                ),
                fields=("task", "member"),
                name="one_slot_per_person",
            ),
        ),
    ]
