"""Migrations name this module, so it cannot move."""

from typing import Any

from django.db.backends.ddl_references import Statement, Table
from django.db.models import BaseConstraint

REFUSAL = "These rows are append-only."
CREATE = {
    "sqlite": "CREATE TRIGGER %(name)s BEFORE UPDATE ON %(table)s BEGIN SELECT RAISE(ABORT, '%(why)s'); END",
    "postgresql": """
        CREATE OR REPLACE FUNCTION %(name)s() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '%(why)s'; END $$;
        CREATE TRIGGER %(name)s BEFORE UPDATE ON %(table)s FOR EACH ROW EXECUTE FUNCTION %(name)s()""",
}
REMOVE = {"sqlite": "DROP TRIGGER %(name)s", "postgresql": "DROP FUNCTION %(name)s CASCADE"}


class NeverUpdated(BaseConstraint):
    """The database refuses to change a row. A migration that must do so removes this, and adds it again."""

    def _statement(self, templates: dict[str, str], model: Any, editor: Any) -> Any:
        table = Table(model._meta.db_table, editor.quote_name)
        return Statement(templates[editor.connection.vendor], name=self.name, table=table, why=REFUSAL)

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        schema_editor.deferred_sql.append(self.create_sql(model, schema_editor))

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        return self._statement(CREATE, model, schema_editor)

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return self._statement(REMOVE, model, schema_editor)

    def validate(self, *args: Any, **kwargs: Any) -> None:
        """Any one row is valid."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NeverUpdated) and other.name == self.name
