import socket
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.urls import reverse

from cbir_common.command import SiteCommand
from cbir_common.errors import InputError
from cbir_site import health, supervisor
from cbir_site.accounts import invitations
from cbir_site.demo import queue_demo


class Command(SiteCommand):
    help = "Run the web server and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="build a demonstration study, once")
        parser.add_argument(
            "--host", default="127.0.0.1", help="the address to listen on (default: loopback)"
        )
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--no-worker", action="store_true", help="leave jobs to `relevue worker`")

    def handle(self, *args: Any, demo: bool, host: str, port: int, no_worker: bool, **options: Any) -> None:
        _check_free(host, port)
        if demo:
            queue_demo()
        queues = [] if no_worker else supervisor.default_queues()
        health.forget(queues)
        shown_host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = settings.PUBLIC_URL or f"http://{shown_host}:{port}"
        self.stdout.write(f"Relevue is starting at {address}/ with its data in {settings.DATA_DIR}")
        if token := invitations.invite_first_administrator():
            link = address + reverse("invitation", args=[token])
            self.stdout.write(f"Create the first administrator with this link, which works once:\n{link}")
        self.stdout.flush()
        supervisor.supervise([supervisor.web_server(host, port), *map(supervisor.worker, queues)])


def _check_free(host: str, port: int) -> None:
    """The server binds with SO_REUSEPORT, and would silently share a port with another Relevue."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host} port {port}: {cause}. Try another --port.") from error
