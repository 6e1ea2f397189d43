from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F

from cbir_site.accounts import throttle

PASSWORD = "a long and unusual password"


@pytest.fixture
def sign_in(db, client, monkeypatch):
    monkeypatch.setattr(throttle, "PER_ADDRESS", 12)
    User.objects.create_user("carla", password=PASSWORD)

    def sign_in(name, password="wrong", address="192.0.2.1"):
        return client.post(
            "/sign-in/", {"username": name, "password": password}, REMOTE_ADDR=address
        ).status_code

    return sign_in


def wait(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


def test_guessing_at_many_names_pauses_that_address_for_ten_minutes(sign_in):
    assert [sign_in(f"name-{number}") for number in range(12)] == [200] * 11 + [429]
    assert sign_in("carla", PASSWORD) == 429
    assert sign_in("carla", PASSWORD, address="192.0.2.2") == 302
    wait(9)
    assert {sign_in(f"name-{number}") for number in range(12)} == {429}
    wait(2)
    assert sign_in("carla", PASSWORD) == 302


def test_one_forgetful_person_does_not_pause_the_lab(sign_in):
    assert [sign_in("dan") for _ in range(20)] == [200] * 7 + [429] * 13
    assert sign_in("carla", PASSWORD) == 302


def test_signing_in_does_not_wipe_out_guesses_at_other_names(sign_in):
    for number in range(11):
        sign_in(f"name-{number}")
    assert sign_in("carla", PASSWORD) == 302
    assert sign_in("name-11") == 429
