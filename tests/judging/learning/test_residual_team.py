"""A residual study must not keep open what its source has closed."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from judging.learning.residual import queue_feedback_runs
from judging.setup.members import set_role
from tests import builders
from tests.upgrades import migrate_data


@pytest.fixture
def colleague(judged):
    set_role(judged, user := User.objects.create_user("colleague"), "researcher")
    return user


@pytest.fixture
def residual(judged, colleague, owner):
    queue_feedback_runs(judged, ["profile weights"], [], owner)
    builders.run_jobs()
    return judged.residuals.get().study


def roles(study):
    return dict(study.memberships.values_list("user__username", "role"))


@pytest.mark.parametrize("role", [None, "assessor"])
def test_who_loses_a_role_loses_the_full_size_images(judged, residual, colleague, client, role):
    client.force_login(colleague)
    address = reverse("image-file", args=[judged.images.first().pk, "full"])
    assert client.get(address).status_code == 200
    set_role(judged, colleague, role)
    assert client.get(address).status_code == 404
    assert roles(residual).get("colleague") == role


def test_a_residual_study_passes_to_the_new_owner_of_its_source(judged, residual, colleague, owner):
    set_role(judged, colleague, "owner")
    set_role(judged, owner, None)
    assert roles(residual) == {"colleague": "owner"}


def test_an_upgrade_takes_away_what_was_lost_before_it(judged, residual, colleague, owner):
    set_role(residual, User.objects.create_user("fresh"), "assessor")
    judged.memberships.filter(user=owner).delete()
    judged.memberships.filter(user=colleague).update(role="assessor")
    judged.memberships.create(user=User.objects.create_user("heir"), role="owner")
    migrate_data("judging", "residual_members")
    assert roles(residual) == {"colleague": "assessor", "fresh": "assessor", "heir": "owner"}
