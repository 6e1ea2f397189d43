from django.db import migrations, models


def grade_labels(apps, schema_editor):
    items = apps.get_model("judging", "PoolItem").objects.using(schema_editor.connection.alias)
    for label in (False, True):
        items.filter(label=label).update(grade=int(label))


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0011_engines"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="judgment",
            name="judgment_verdict_known",
        ),
        migrations.AddField(
            model_name="poolitem",
            name="grade",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="judgment",
            name="verdict",
            field=models.CharField(
                choices=[
                    ("relevant", "Relevant"),
                    ("not_relevant", "Not relevant"),
                    ("cannot_judge", "Cannot judge"),
                    ("undone", "Undone"),
                    ("grade_0", "Grade 0"),
                    ("grade_1", "Grade 1"),
                    ("grade_2", "Grade 2"),
                    ("grade_3", "Grade 3"),
                    ("grade_4", "Grade 4"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="poolitem",
            name="label",
            field=models.BooleanField(
                help_text="Whether the grade reaches the study's threshold.", null=True
            ),
        ),
        migrations.AddConstraint(
            model_name="judgment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "verdict__in",
                        [
                            "relevant",
                            "not_relevant",
                            "cannot_judge",
                            "undone",
                            "grade_0",
                            "grade_1",
                            "grade_2",
                            "grade_3",
                            "grade_4",
                        ],
                    )
                ),
                name="judgment_verdict_known",
            ),
        ),
        migrations.RunPython(grade_labels, migrations.RunPython.noop),
    ]
