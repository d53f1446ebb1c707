import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("started_at", models.DateTimeField()),
                ("deadline", models.DateTimeField()),
                ("max_decisions", models.PositiveIntegerField(null=True)),
                ("decisions", models.PositiveIntegerField(default=0)),
                ("items_sent", models.PositiveIntegerField(default=0)),
                ("last_active_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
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
