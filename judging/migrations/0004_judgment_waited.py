from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0003_judges"),
    ]

    operations = [
        migrations.AddField(
            model_name="judgment",
            name="waited",
            field=models.FloatField(
                blank=True, help_text="Seconds that it waited in a browser before it arrived.", null=True
            ),
        ),
    ]
