from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

RANKS = ["assessor", "researcher", "owner"]


def follow_the_source(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Whoever lost a role in a study kept it in its residual studies, and so kept the pictures."""
    alias = schema_editor.connection.alias
    memberships = apps.get_model("judging", "Membership").objects.using(alias)
    for residual in apps.get_model("judging", "Residual").objects.using(alias).exclude(source=None):
        roles = dict(memberships.filter(study=residual.source_id).values_list("user", "role"))
        team = memberships.filter(study=residual.study_id)
        # Assessors stay: they cannot open the collection, and may have been invited to this study alone.
        for member in team.exclude(role="assessor"):
            role = roles.get(member.user_id)
            if not role:
                member.delete()
            elif RANKS.index(role) < RANKS.index(member.role):
                team.filter(pk=member.pk).update(role=role)
        if not team.filter(role="owner").exists():
            for user in (user for user, role in roles.items() if role == "owner"):
                memberships.update_or_create(
                    study_id=residual.study_id, user_id=user, defaults={"role": "owner"}
                )


class Migration(migrations.Migration):
    dependencies = [("judging", "0005_drawing_versions")]

    operations = [migrations.RunPython(follow_the_source, migrations.RunPython.noop)]
