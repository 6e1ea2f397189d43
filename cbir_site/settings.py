"""One settings module. What differs between sites comes from the environment: see docs/running.md."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from platformdirs import user_data_dir

from cbir_site.environment import data_folder, database, variable
from cbir_site.job_handlers import JOB_HANDLERS  # noqa: F401
from cbir_site.packages import package_folder
from cbir_site.secret import secret_key

DATA_DIR = variable("RELEVUE_DATA", user_data_dir("relevue"), data_folder)
SECRET_KEY = secret_key(DATA_DIR / "secret-key")
DEBUG = False

PUBLIC_URL = os.environ.get("RELEVUE_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *os.environ.get("RELEVUE_HOSTS", "").split()]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
BEHIND_HTTPS = PUBLIC_URL.startswith("https://")
if BEHIND_HTTPS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These ask for HSTS on subdomains and in browsers' built-in lists, which is the domain owner's choice.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

DATABASES: dict[str, Any] = {
    "default": variable("DATABASE_URL", "", database)
    if os.environ.get("DATABASE_URL")
    else {
        "ENGINE": "cbir_site.sqlite",
        "NAME": DATA_DIR / "relevue.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "timeout": 120,
            # A deferred transaction that starts to write would fail at once beside another writer.
            "transaction_mode": "IMMEDIATE",
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = os.environ.get("REDIS_URL", "")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
JOB_LEASE = timedelta(seconds=variable("RELEVUE_LEASE_SECONDS", "20", float))
BULK_NICENESS = variable("RELEVUE_BULK_NICENESS", "15", int)
COLLECTION_GRANTS = ["judging.studies.access.researched_collections"]
DECODING_MEGABYTES = variable("RELEVUE_DECODING_MB", "1600", int)
APPROXIMATE_FROM = variable("RELEVUE_APPROXIMATE_FROM", "200000", int)

INSTALLED_APPS = [
    "cbir_site",
    "judging",
    "retrieval",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "cbir_site.middleware.ContentPolicy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "cbir_site.submissions.middleware.CarryOutOnce",
    "cbir_site.middleware.ExplainErrors",
]
ROOT_URLCONF = "cbir_site.urls"

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates, static files and the manual inside the package; a checkout keeps them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
MANUAL_DIR = _ASSETS / "docs"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "cbir_common.template_tags",
                "retrieval.templatetags.collections",
                "judging.templatetags.studies",
                "cbir_site.templatetags.manual",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"
STATIC_ROOT.mkdir(exist_ok=True)
STATICFILES_DIRS = [
    _ASSETS / "static",
    ("plotly", package_folder("plotly") / "package_data"),
    # As an installed app, ninja would load pydantic for every command.
    package_folder("ninja") / "static",
]
WHITENOISE_USE_FINDERS = True

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "cbir_site.accounts.sessions.ModelBackend"]
SESSION_ENGINE = "cbir_site.accounts.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "cbir_site.views.stale_form"
# Keyed on the address alone, one forgetful person would lock out a whole lab.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "cbir_site.middleware.client_address"
AXES_USERNAME_CALLABLE = "cbir_site.accounts.sessions.attempted_name"
AXES_FAILURE_LIMIT = "cbir_site.accounts.throttle.failure_limit"
# Or people who try during a pause would prolong it.
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

MAX_REQUEST_BYTES = 32 << 30
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 << 20
DATA_UPLOAD_MAX_NUMBER_FILES = 10_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000

TIME_ZONE = variable("RELEVUE_TIME_ZONE", "UTC", ZoneInfo).key
USE_I18N = False
LANGUAGE_CODE = "en-gb"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    # "Not ready yet" is an answer of /healthz, not a fault.
    "filters": {"faults": {"()": lambda: lambda record: record.args != ("Service Unavailable", "/healthz")}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["faults"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "axes": {"level": "ERROR"}},
}
