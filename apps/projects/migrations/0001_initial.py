import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(max_length=60, unique=True)),
                ("public_id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("name", models.CharField(max_length=200)),
                ("concept", models.TextField(blank=True)),
                ("decision", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("simulated", models.BooleanField(default=False)),
                ("max_minutes", models.PositiveIntegerField()),
                ("max_decisions", models.PositiveIntegerField(null=True)),
                ("rest_minutes", models.PositiveIntegerField()),
                ("idle_minutes", models.PositiveIntegerField()),
                ("max_daily_minutes", models.PositiveIntegerField()),
                ("break_minutes", models.PositiveIntegerField()),
                ("booked_only", models.BooleanField()),
                ("budget_hours", models.FloatField(null=True)),
                ("currency", models.CharField(blank=True, max_length=10)),
                ("practice_cases", models.PositiveSmallIntegerField(default=0)),
                ("pass_mark", models.FloatField(default=0.8)),
                ("gold_rate", models.FloatField(default=0)),
                ("repeat_rate", models.FloatField(default=0)),
                ("washout_days", models.PositiveSmallIntegerField(default=28)),
                ("faq_entries", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("coordinator", models.BooleanField(default=False)),
                ("reader", models.BooleanField(default=False)),
                ("adjudicator", models.BooleanField(default=False)),
                ("analyst", models.BooleanField(default=False)),
                ("was_adjudicator", models.BooleanField(default=False)),
                ("qualifications", models.TextField(blank=True)),
                ("experience_years", models.PositiveSmallIntegerField(null=True)),
                ("behind_since", models.PositiveIntegerField(null=True)),
                ("qualified_at", models.DateTimeField(null=True)),
                ("budget_hours", models.FloatField(null=True)),
                ("rate", models.FloatField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="members", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("site", models.CharField(max_length=300)),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.CharField(blank=True, max_length=300)),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="invitations", to="projects.member"
                    ),
                ),
                (
                    "sender",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("holder", models.CharField(blank=True, max_length=40)),
                ("token", models.UUIDField()),
                ("until", models.DateTimeField()),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="one_member_per_person"),
        ),
    ]
