from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext

from judging.judgments.recording import import_labels
from judging.setup.queries import add_text
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from retrieval.collections.services import create_collection
from tests.builders import bare_study


def shown(client):
    return BeautifulSoup(client.get("/studies/").content, "html.parser").select_one("#studies")


def pictures(card):
    return [picture["src"] for picture in card.select("img")]


def test_a_card_shows_its_first_topics_by_their_query_pictures(collection, owner, owner_client):
    study = bare_study(collection, owner)
    for title in ("fourth", "fifth"):
        create_topic(study, title)
    card = shown(owner_client)
    assert "blue, green, red and 2 more" in card.text
    for address, topic in zip(pictures(card), study.topics.all()[:3], strict=True):
        assert topic.queries.first().blob_id in address
        assert owner_client.get(address).status_code == 200


def test_a_typed_query_shows_its_best_image_and_the_collection_fills_up(collection, owner, owner_client):
    study = create_study("typed", collection, owner, scale=["no", "near", "yes"])
    add_text(topic := create_topic(study, "red"), "red", owner)
    wrong, near, exact = collection.images.order_by("pk")[:3]
    import_labels(topic, {wrong.pk: 0, near.pk: 1, exact.pk: 2}, "a file")
    addresses = pictures(shown(owner_client))
    assert (addresses[0], len(set(addresses))) == (exact.thumbnail_url, 3)


def test_more_cards_take_no_more_queries(collection, owner, owner_client):
    counts = []
    for number in range(3):
        bare_study(collection, owner)
        create_study("without pictures", create_collection(f"empty {number}"), owner)
        with CaptureQueriesContext(connection) as queries:
            assert len(shown(owner_client).select(".card")) == 2 * number + 2
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_an_empty_list_leads_to_a_new_study(admin_client):
    link = shown(admin_client).a
    assert (link.text, admin_client.get(link["href"]).status_code) == ("New study", 200)
