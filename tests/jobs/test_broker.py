LOOK = """
import gc
from cbir_site import celery
gc.disable()
print({celery.is_empty("quick") for _ in range(40)})
celery.send([(1, "quick")])
print(celery.is_empty("quick"), celery.is_empty("bulk"))
"""


def test_a_queue_can_be_looked_at_again_and_again(site):
    assert site.python(LOOK).splitlines() == ["{True}", "False True"]
