import subprocess
import sys

from benchmarks.harness import ROOT

TOGETHER = "print('ready', flush=True); open(0).read(); celery.is_empty('quick')"
LOOK = """
import gc
from cbir_site import celery
gc.disable()
print({celery.is_empty("quick") for _ in range(40)})
from cbir_common.jobs.models import Job
celery.send([Job(pk=1, queue="quick")])
print(celery.is_empty("quick"), celery.is_empty("bulk"))
"""


def test_a_queue_can_be_looked_at_again_and_again(site):
    assert site.python(LOOK).splitlines() == ["{True}", "False True"]


def test_processes_that_start_together_all_open_a_new_broker(site):
    start = [sys.executable, "-c", f"from cbir_site import broker, celery\n{TOGETHER}"]
    starts = [
        subprocess.Popen(start, env=site.env, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for _ in range(4)
    ]
    assert [one.stdout.readline() for one in starts] == [b"ready\n"] * 4
    for one in starts:
        one.stdin.close()
    assert [one.wait() for one in starts] == [0] * 4
