import sqlite3
from contextlib import closing

import psycopg
import pytest

from benchmarks.site import Site
from tests.requirements import POSTGRES


def schema(site):
    with closing(sqlite3.connect(site.data / "relevue.sqlite3")) as database:

        def rows(query):
            return sorted(database.execute(query), key=repr)

        tables = "FROM sqlite_master AS m, {} AS p WHERE m.type = 'table'"
        return (
            rows('SELECT m.name, p.name, p.type, p."notnull" ' + tables.format("pragma_table_info(m.name)")),
            rows('SELECT m.name, p."from", p."table" ' + tables.format("pragma_foreign_key_list(m.name)")),
            rows('SELECT m.name, p."unique", p.partial ' + tables.format("pragma_index_list(m.name)")),
            rows("SELECT sql FROM sqlite_master WHERE type = 'trigger'"),
            rows("SELECT app, name FROM django_migrations"),
            rows("SELECT codename FROM auth_permission"),
        )


def test_a_new_database_is_what_its_migrations_would_have_made(tmp_path):
    direct, migrated = Site(tmp_path / "direct"), Site(tmp_path / "migrated")
    direct.python("")
    migrated.run("migrate", "--skip-checks")
    assert schema(direct) == schema(migrated)

    migrated.run("migrate", "sessions", "zero", "--skip-checks")
    assert schema(direct) != schema(migrated)
    migrated.python("")
    assert schema(direct) == schema(migrated)


@pytest.mark.skipif(not POSTGRES, reason="needs PostgreSQL: run `make test-servers`")
def test_postgresql_is_told_to_keep_statistics_fresh_and_trust_indexes(site):
    site.python("")
    with psycopg.connect(site.env["DATABASE_URL"]) as database:
        [options] = database.execute(
            "SELECT reloptions FROM pg_class WHERE relname = 'retrieval_image'"
        ).fetchone()
        assert database.execute("SHOW random_page_cost").fetchone() == ("1.1",)
    assert "autovacuum_analyze_scale_factor=0" in options
