from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("retrieval", "0006_catalogues"),
    ]

    operations = [
        migrations.AddField(
            model_name="collection",
            name="deleted",
            field=models.BooleanField(default=False, editable=False, help_text="Hidden, while its rows go."),
        ),
    ]
