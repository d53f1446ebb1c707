from django.apps import AppConfig
from django.db.models.signals import post_migrate


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        from apps.core.triggers import install

        # After every migration rather than in one: SQLite drops a table's triggers when Django alters the table.
        post_migrate.connect(install, sender=self)
