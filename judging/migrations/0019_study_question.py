from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0018_estimates_by_measure"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="question",
            field=models.CharField(
                blank=True,
                choices=[
                    ("methods", "Which built-in search method is best for my pictures?"),
                    ("engine", "Did my own search engine get better?"),
                    ("vectors", "How do my vectors do on a benchmark?"),
                    ("regions", "Where are things in my pictures?"),
                ],
                help_text="It decides only what pages offer first.",
                max_length=10,
            ),
        ),
    ]
