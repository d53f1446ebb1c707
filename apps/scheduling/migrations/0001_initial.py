import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("mail", "0001_initial"),
        ("projects", "0001_initial"),
        ("tasks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Series",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("sequence", models.PositiveIntegerField(default=0)),
                (
                    "work",
                    models.CharField(
                        choices=[
                            ("reading", "Reading"),
                            ("adjudication", "Adjudication"),
                            ("guideline", "Guideline work"),
                        ],
                        max_length=12,
                    ),
                ),
                ("time_zone", models.CharField(max_length=64)),
                ("minutes", models.PositiveSmallIntegerField()),
                ("weeks", models.PositiveSmallIntegerField()),
                ("site", models.CharField(max_length=300)),
                (
                    "booked_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
                    ),
                ),
                (
                    "letter",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="mail.letter",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="series", to="projects.member"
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
        ),
        migrations.CreateModel(
            name="Booking",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("planned_at", models.DateTimeField()),
                ("starts_at", models.DateTimeField(db_index=True)),
                ("ends_at", models.DateTimeField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("invited", "Invited"),
                            ("confirmed", "Confirmed"),
                            ("declined", "Declined"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="invited",
                        max_length=10,
                    ),
                ),
                ("worked_before", models.FloatField(default=0)),
                ("moved", models.BooleanField(default=False)),
                ("remind_at", models.DateTimeField(null=True)),
                (
                    "series",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="bookings", to="scheduling.series"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("work", models.CharField(blank=True, max_length=12)),
                ("booked_from", models.FloatField(default=0)),
                ("started_at", models.DateTimeField()),
                ("day", models.DateTimeField()),
                ("length", models.FloatField()),
                ("worked", models.FloatField(default=0)),
                ("last_active_at", models.DateTimeField()),
                ("deadline", models.DateTimeField(null=True)),
                ("next_booking_at", models.DateTimeField(null=True)),
                ("worked_at_decision", models.FloatField(default=0)),
                ("ended_at", models.DateTimeField(null=True)),
                ("max_decisions", models.PositiveIntegerField(null=True)),
                ("decisions", models.PositiveIntegerField(default=0)),
                ("items_sent", models.PositiveIntegerField(default=0)),
                (
                    "booking",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sessions",
                        to="scheduling.booking",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sessions",
                        to="projects.member",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["member", "started_at"], name="scheduling__member__c0f1c9_idx")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)), fields=("member",), name="one_open_session"
                    )
                ],
            },
        ),
    ]
