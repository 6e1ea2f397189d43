"""PostgreSQL gathers statistics only when a tenth of a table has changed.

Until then it takes a new collection or study for one row, which makes some plans quadratic.
"""

from django.db import migrations

TABLES = (
    "judging_assignment judging_judgment judging_poolitem judging_query judging_ranking judging_sheet "
    "judging_topic retrieval_blob retrieval_image retrieval_job"
)
OPTIONS = "autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = 1000"


def analyse_often(apps, editor):
    if editor.connection.vendor == "postgresql":
        for table in TABLES.split():
            editor.execute(f"ALTER TABLE {table} SET ({OPTIONS})")


class Migration(migrations.Migration):
    dependencies = [("cbir_site", "0002_submissions"), ("judging", "0001_initial")]
    operations = [migrations.RunPython(analyse_often, migrations.RunPython.noop)]
