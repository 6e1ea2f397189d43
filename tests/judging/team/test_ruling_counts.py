import uuid

from django.urls import reverse

from judging.judgments.recording import Mark, import_labels, record


def test_counts_follow_rulings_and_lead_on_to_the_next_topic(study, owner, owner_client):
    first, second, _ = study.topics.all()
    for topic in (first, second):
        images = list(topic.items.values_list("image", flat=True)[:2])
        record(topic, [(image, Mark("relevant")) for image in images], owner)
        import_labels(topic, dict.fromkeys(images, False), "file")

    def count_after(page, verdict):
        mark = {"key": str(uuid.uuid4()), "image": images[0], "verdict": verdict, "version": 1}
        url, body = reverse(page, args=[study.pk, second.pk]), {"user": owner.pk, "marks": [mark]}
        return owner_client.post(url, body, "application/json").json()["count"]

    assert [count_after("team-gold-marks", verdict) for verdict in ("relevant", "undone")] == [1, 0]
    assert count_after("topic-rulings", "relevant") == 1
    page = owner_client.get(reverse("team-adjudication", args=[study.pk])).text
    assert f'href="?topic={second.pk}">Next topic, with 1 open case<' in page
