import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Field",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                (
                    "audience",
                    models.CharField(choices=[("reader", "Reader"), ("adjudicator", "Adjudicator")], max_length=12),
                ),
                (
                    "display",
                    models.CharField(
                        choices=[("text", "Text"), ("markdown", "Markdown"), ("table", "Table")], max_length=10
                    ),
                ),
                ("paired", models.BooleanField()),
                ("offsets", models.JSONField()),
                ("search", models.JSONField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="fields",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [models.UniqueConstraint(fields=("project", "name"), name="one_field_per_name")],
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.CharField(max_length=300)),
                ("group", models.BigIntegerField(null=True)),
                ("fingerprint", models.BigIntegerField()),
                ("content", models.JSONField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "external_id"), name="one_item_per_id")],
            },
        ),
    ]
