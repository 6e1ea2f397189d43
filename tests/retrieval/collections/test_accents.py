import pytest
from django.db.models import Value

from retrieval.collections.keywords.models import Keyword
from tests.builders import make_collection, picture_bytes
from tests.retrieval.collections.test_keywords import names
from tests.upgrades import migrate_data

FOLDERS = ["Café", "cafe", "Łódź", "Ἀθῆναι", "мой", "мои", "がき", "かき"]


@pytest.fixture
def accented(owner, tmp_path):
    for seed, name in enumerate(FOLDERS):
        (folder := tmp_path / "photos" / name).mkdir(parents=True)
        (folder / "a.jpg").write_bytes(picture_bytes(seed=seed))
    return make_collection(tmp_path / "photos", owner)


def folders(collection, expression):
    return [name.removesuffix("/a.jpg") for name in names(collection, expression)]


def test_accents_are_ignored_but_marks_that_make_another_letter_are_not(accented, owner_client):
    for spelling in ("cafe", "CAFÉ", "cafe\u0301", "café*"):
        assert folders(accented, spelling) == ["Café", "cafe"]
    assert folders(accented, "lodz OR αθηναι") == ["Łódź", "Ἀθῆναι"]
    assert folders(accented, "мой OR かき") == ["мой", "かき"]
    assert "łódź" in owner_client.get(f"/collections/{accented.pk}/keywords/").text


def test_keywords_from_before_the_upgrade_are_found_too(accented):
    Keyword.objects.update(unaccented=Value(""))
    migrate_data("retrieval", "unaccented_keywords")
    assert folders(accented, "cafe OR lodz") == ["Café", "cafe", "Łódź"]
