import sqlite3
from contextlib import closing

from benchmarks.site import Site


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
