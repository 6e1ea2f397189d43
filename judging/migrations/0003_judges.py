import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


def make_judges(apps, schema_editor):
    """No label changes: whoever was set aside had their rulings set aside too."""

    def rows(app, model):
        return apps.get_model(app, model).objects.using(schema_editor.connection.alias)

    judges = rows("judging", "Judge")
    users = rows(*settings.AUTH_USER_MODEL.split("."))
    for study, aside in rows("judging", "Study").values_list("pk", "set_aside"):
        for user in users.filter(pk__in=aside):
            judges.create(study_id=study, user=user, counts=False, rulings_count=False)
    imported = ("Judgment", "item__topic__study", "created"), ("Sheet", "study", "lease_ends")
    for model, study_field, moment in imported:
        origins = rows("judging", model).exclude(origin="").values_list(study_field, "origin")
        for study, origin, first in origins.annotate(first=models.Min(moment)).order_by("first"):
            judges.get_or_create(study_id=study, origin=origin, defaults={"created": first})


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0002_labelled_copies"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="judgment",
            name="source",
            field=models.CharField(
                choices=[
                    ("blind", "Blind"),
                    ("open", "Not blind"),
                    ("adjudication", "Adjudication"),
                    ("gold", "Gold"),
                    ("audit", "Audit"),
                    ("import", "Import"),
                ],
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="Judge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        blank=True, help_text="An import's name. It never changes.", max_length=200
                    ),
                ),
                (
                    "counts",
                    models.BooleanField(default=True, help_text="Their verdicts, audits and outlines."),
                ),
                (
                    "rulings_count",
                    models.BooleanField(default=True, help_text="Their rulings and gold answers."),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="judges", to="judging.study"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "user"), name="judge_once_per_user"),
                    models.UniqueConstraint(
                        condition=models.Q(("user", None)),
                        fields=("study", "origin"),
                        name="judge_once_per_origin",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("origin", ""), ("user__isnull", False)),
                            models.Q(("user", None), models.Q(("origin", ""), _negated=True)),
                            _connector="OR",
                        ),
                        name="judge_is_person_or_import",
                    ),
                ],
            },
        ),
        migrations.RunPython(make_judges),
        migrations.RemoveField(
            model_name="study",
            name="set_aside",
        ),
    ]
