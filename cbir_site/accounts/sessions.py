"""Django's database sessions and user lookup, with the two queries that every request makes compiled."""

from datetime import datetime
from typing import Any

from django.contrib.auth import backends
from django.contrib.auth.models import User
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from retrieval.compiled import compiled


@compiled
def _session_data(key: str, now: datetime) -> QuerySet[Session, str]:
    return Session.objects.filter(pk=key, expire_date__gt=now).values_list("session_data", flat=True)


@compiled
def _active_user(user_id: int) -> QuerySet[User]:
    return User.objects.filter(pk=user_id, is_active=True)


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        found = _session_data(self.session_key or "", timezone.now())
        return self.decode(found[0]) if found else super().load()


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

    def get_user(self, user_id: int) -> User | None:
        return next(iter(_active_user(user_id)), None)
