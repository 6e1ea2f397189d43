"""Signing in. Stored sessions name this module's backend, so moving it would sign everybody out."""

from typing import Any

from django.contrib.auth import backends
from django.contrib.auth.models import User
from django.http import HttpRequest


def attempted_name(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Guesses at one account are counted together, however its name is spelled."""
    return (credentials or request.POST).get("username", "").casefold()


class ModelBackend(backends.ModelBackend):
    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **more: Any,
    ) -> User | None:
        """Signing up takes “Carla” and “carla” for one name, so signing in does too."""
        names = list(User.objects.filter(username__iexact=username).values_list("username", flat=True))
        return super().authenticate(request, names[0] if len(names) == 1 else username, password, **more)
