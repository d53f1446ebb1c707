import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("items", "Items"), ("reads", "Reads")], max_length=5)),
                ("name", models.CharField(max_length=255)),
                ("file", models.FileField(blank=True, upload_to="")),
                ("holds_both", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("options", models.JSONField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[("new", "New"), ("running", "Running"), ("done", "Done"), ("failed", "Failed")],
                        default="new",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("progress", models.FloatField(default=0)),
                ("result", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="imports", to="projects.member"
                    ),
                ),
            ],
        ),
    ]
