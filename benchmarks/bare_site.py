"""The real site plus a view that makes a bare authenticated one-row write: the floor for any save."""

from cbir_site.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks.bare_urls"
