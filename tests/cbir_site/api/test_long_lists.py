"""The longest page of a list. SQLite refuses a condition of a thousand alternatives."""

from judging.judgments.recording import import_labels
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from retrieval.collections.models import Blob, Image


def test_a_thousand_judgments_or_images_come_in_one_page(api, collection, owner):
    like = Blob.objects.values().first()
    blobs = Blob.objects.bulk_create(Blob(**like | {Blob._meta.pk.name: f"{n:064x}"}) for n in range(1001))
    images = Image.objects.bulk_create(
        Image(collection=collection, name=f"{n:04}.jpg", blob=blob) for n, blob in enumerate(blobs)
    )
    collection.last_image_id = images[-1].pk
    collection.save()
    study = create_study("large", collection, owner)
    import_labels(create_topic(study, "all"), {image.pk: True for image in images}, "a file", owner)
    names = [image.name for image in images[:1000]]

    judgments = api.get(f"/api/studies/{study.pk}/judgments?limit=1000").json()
    assert (judgments["count"], [one["image"] for one in judgments["items"]]) == (1001, names)
    listed = api.get(f"/api/collections/{collection.pk}/images?limit=1000").json()["items"]
    assert [one["name"] for one in listed] == names
