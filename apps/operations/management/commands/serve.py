import os
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connection

from apps.accounts.actions import issue_link
from apps.accounts.queries import has_admin
from apps.core import server
from apps.core.commands import DatabaseCommand


class Command(DatabaseCommand):
    help = "Serve the site and run jobs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, this machine only")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--allow-http", action="store_true", help="serve other machines without HTTPS")
        parser.add_argument("--no-jobs", action="store_true", help="leave jobs to `scheduler` and `worker`")
        parser.add_argument("--processes", type=int, default=settings.WEB_PROCESSES, help="default: %(default)s")

    def handle(self, host: str, port: int, **options: Any) -> None:
        address, port = server.claim_address(host, port)
        name = "127.0.0.1" if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        os.environ["DOUBLEREAD_HOSTS"] = ",".join([*settings.ALLOWED_HOSTS, name])  # for the web process
        if not (ip_address(address).is_loopback or settings.PROXIED_HOST or options["allow_http"]):
            raise CommandError(
                "Other machines would reach the site unencrypted. Put it behind an HTTPS proxy and give its address "
                "in DOUBLEREAD_URL, or on a network that you trust add --allow-http."
            )
        if not 1 <= options["processes"] <= (1 if connection.vendor == "sqlite" else 64):
            raise CommandError("--processes is 1 on SQLite, and from 1 to 64 on PostgreSQL.")
        link = self.welcome(settings.PUBLIC_URL or f"http://{name}:{port}", options)
        self.stdout.flush()
        connection.close()
        server.serve(address, port, processes=options["processes"], jobs=not options["no_jobs"], open_link=link)

    def welcome(self, url: str, options: dict[str, Any]) -> str | None:
        """Returns the link to open in a browser, if any."""
        self.stdout.write(f"Doubleread is at {url}/ with its data in {settings.DATA_DIR}")
        if not has_admin():
            self.stdout.write(f"Create the first administrator, once, at {url}{issue_link(None)}")
        return None
