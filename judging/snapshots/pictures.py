from judging.snapshots.models import Snapshot


def frozen_pictures() -> set[str]:
    """A snapshot still shows the queries of a topic that has been deleted since."""
    frozen = Snapshot.objects.values_list("contents__queries", flat=True).iterator(10)
    return {query["blob_id"] for queries in frozen for query in queries if query["blob_id"]}
