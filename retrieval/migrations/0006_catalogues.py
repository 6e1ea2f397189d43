import django.db.models.deletion
from django.db import migrations, models

import retrieval.collections.models


class Migration(migrations.Migration):
    dependencies = [
        ("retrieval", "0005_job_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="collection",
            name="field_names",
            field=models.JSONField(default=list, editable=False, help_text="Its images' fields, in order."),
        ),
        migrations.AddField(
            model_name="collection",
            name="shown_fields",
            field=models.JSONField(
                default=retrieval.collections.models.title_alone,
                editable=False,
                help_text="What assessors see.",
            ),
        ),
        migrations.AddField(
            model_name="image",
            name="address",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="The picture's URL or path."
            ),
        ),
        migrations.AddField(
            model_name="image",
            name="fields",
            field=models.JSONField(blank=True, help_text="A catalogue's other columns, as text.", null=True),
        ),
        migrations.AddField(
            model_name="image",
            name="problem",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="Why there is no picture."
            ),
        ),
        migrations.AddField(
            model_name="image",
            name="title",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="image",
            name="wanted",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Its picture is to be fetched."
            ),
        ),
        migrations.AlterField(
            model_name="image",
            name="blob",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="images",
                to="retrieval.blob",
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("problem__gt", "")), fields=["collection", "name"], name="image_problems"
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("wanted", True)), fields=["collection", "id"], name="images_wanted"
            ),
        ),
    ]
