import re
import unicodedata

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F

ACCENTS = re.compile("(?<=[a-z\u00df-\u024f\u0370-\u03ff])[\u0300-\u036f]+")
PLAIN = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"})


def unaccented(words: str) -> str:
    """A copy of the search's function, which may move or change after this is released."""
    return unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFD", words))).translate(PLAIN)


def fill(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    keywords = apps.get_model("retrieval", "Keyword").objects.using(schema_editor.connection.alias)
    keywords.update(unaccented=F("text"))
    for collection, text in list(keywords.values_list("collection", "text").distinct()):
        if (plain := unaccented(text)) != text:
            keywords.filter(collection=collection, text=text).update(unaccented=plain)


class Migration(migrations.Migration):
    dependencies = [("retrieval", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="keyword",
            name="unaccented",
            field=models.TextField(default="", help_text="The text as a search compares it."),
            preserve_default=False,
        ),
        migrations.AddIndex(
            model_name="keyword",
            index=models.Index(fields=["collection", "unaccented", "image"], name="keyword_search"),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
