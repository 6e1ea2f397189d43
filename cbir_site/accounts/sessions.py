"""Signing in. Stored sessions name this module's backend, so moving it would sign everybody out.

Every request reads its session and its user. Through querysets, that is most of what a thumbnail costs.
"""

from typing import Any

from django.contrib.auth import backends
from django.contrib.auth.models import User
from django.contrib.sessions.backends import db
from django.db import DEFAULT_DB_ALIAS, connection
from django.http import HttpRequest
from django.utils import timezone

from cbir_common.database.statements import execute

# In the model's order. Its other fields are fetched when they are asked for.
USER_FIELDS = ("id", "password", "is_superuser", "username", "is_staff", "is_active")


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        sql = "SELECT session_data FROM django_session WHERE session_key = %s AND expire_date > %s"
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        key = self.session_key or ""
        rows = execute(sql, [key, now]) if key.isalnum() else []
        return self.decode(rows[0][0]) if rows else super().load()


def attempted_name(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Guesses at one account are counted together, however its name is spelled."""
    return (credentials or request.POST).get("username", "").casefold()


class ModelBackend(backends.ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        rows = execute(
            f"SELECT {', '.join(USER_FIELDS)} FROM auth_user WHERE id = %s AND is_active", [user_id]
        )
        return User.from_db(DEFAULT_DB_ALIAS, USER_FIELDS, rows[0]) if rows else None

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
