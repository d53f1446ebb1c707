import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("action", models.CharField(max_length=40)),
                ("actor_id", models.BigIntegerField(null=True)),
                ("project_id", models.BigIntegerField(null=True)),
                ("data", models.JSONField(default=dict)),
                ("blinded", models.BooleanField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["project_id", "at"], name="audit_event_project_45b6a2_idx"),
                    models.Index(
                        condition=models.Q(("blinded", False)), fields=["project_id", "at"], name="event_not_blinded"
                    ),
                ],
            },
        ),
    ]
