import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0004_judgment_waited"),
    ]

    operations = [
        migrations.AddField(
            model_name="drawing",
            name="after",
            field=models.JSONField(
                help_text="The keys of the drawings that the editor made it from.", null=True
            ),
        ),
        migrations.AddField(
            model_name="numbering",
            name="earlier",
            field=models.JSONField(
                default=list, help_text="Ids that later truth overruled, for their results."
            ),
        ),
        migrations.AddField(
            model_name="numbering",
            name="one_based",
            field=models.BooleanField(default=False, help_text="The truth is VOC's, whose first pixel is 1."),
        ),
        migrations.AddField(
            model_name="numbering",
            name="source",
            field=models.TextField(blank=True, help_text="The file that gave these ids."),
        ),
        migrations.AddField(
            model_name="sheet",
            name="draft",
            field=models.ForeignKey(
                help_text="Later work on a finished sheet.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="judging.drawing",
            ),
        ),
        migrations.AddField(
            model_name="sheet",
            name="last_blind",
            field=models.ForeignKey(
                help_text="Its last done while blind.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="judging.drawing",
            ),
        ),
        migrations.AlterField(
            model_name="sheet",
            name="drawing",
            field=models.ForeignKey(
                help_text="The last done, or else the latest.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="judging.drawing",
            ),
        ),
        migrations.AlterField(
            model_name="sheet",
            name="finished",
            field=models.DateTimeField(blank=True, help_text="When it was first done.", null=True),
        ),
    ]
