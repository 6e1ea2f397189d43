import django.db.models.deletion
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE


class Migration(migrations.Migration):
    """Kept estimates are not carried over: a job makes them anew when a page asks for them."""

    dependencies = [("judging", "0017_guesses")]

    operations = [
        migrations.DeleteModel(name="KeptEstimates"),
        migrations.CreateModel(
            name="KeptEstimates",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("measure", models.CharField(max_length=500)),
                ("shape", models.CharField(help_text="A digest of the runs and pools they are about.", max_length=12)),
                ("labels", models.CharField(help_text="A digest of the labels and guesses.", max_length=12)),
                ("facts", models.CharField(help_text="A digest of all that they were made from.", max_length=12)),
                ("judged", models.PositiveIntegerField()),
                ("values", models.JSONField()),
                ("study", models.ForeignKey(db_index=False, on_delete=CASCADE, related_name="+", to="judging.study")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("study", "measure"), name="estimates_once")]},
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "topic",
                    models.OneToOneField(
                        on_delete=CASCADE, primary_key=True, related_name="+", serialize=False, to="judging.topic"
                    ),
                ),
                ("place", models.FloatField(help_text="The lowest is handed out first.")),
                ("size", models.PositiveIntegerField(help_text="Images on a page, until the topic is planned again.")),
                ("study", models.ForeignKey(on_delete=CASCADE, related_name="turns", to="judging.study")),
            ],
        ),
    ]
