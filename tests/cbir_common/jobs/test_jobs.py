import errno
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from cbir_common.errors import InputError
from cbir_common.jobs import recovery, services
from cbir_common.jobs.local import run_here
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Stop, Work, _claim, execute, execute_fairly

pytestmark = pytest.mark.django_db

broken = set()
sent = []


def write_once(work, name):
    if name in broken:
        raise InputError(f"{name} is broken.")
    with work.transaction():
        Group.objects.create(name=name)
        work.finish({"name": name})


def in_batches(work, names):
    if not work.has_batches(write_once):
        work.spawn(write_once, [({"name": name}, 1) for name in names])
        work.wait()
    return {"names": [result["name"] for result in work.results(write_once)]}


def after(work, other):
    if (job := Job.objects.get(pk=other)).state != "done":
        work.wait(job)


def fill_disk(work):
    raise OSError(errno.ENOSPC, "No space left on device")


def remember(jobs, **_):
    sent.extend(job.pk for job in jobs)
    services.mark_sent(jobs)


@pytest.fixture(autouse=True)
def fresh():
    broken.clear()
    sent.clear()


def state(job):
    job.refresh_from_db()
    return job.state


def lapse():
    Job.objects.update(lease_ends=timezone.now() - timedelta(seconds=1))
    recovery.reclaim()


def test_a_message_delivered_twice_does_the_work_once():
    job = services.enqueue(write_once, "Write", {"name": "a"})
    execute(job.pk)
    execute(job.pk)
    assert (state(job), job.attempt, Group.objects.count()) == ("done", 1, 1)


def test_batches_add_up_to_their_parent():
    job = services.enqueue(in_batches, "Many", {"names": list("abc")})
    assert run_here(job) == {"names": list("abc")}
    assert (job.done, job.total) == (3, 3)


def test_a_retry_repeats_only_the_batch_that_failed():
    broken.add("b")
    job = services.enqueue(in_batches, "Many", {"names": list("abc")})
    with pytest.raises(InputError, match="b is broken"):
        run_here(job)
    broken.clear()
    services.retry(job)
    job.refresh_from_db()
    assert run_here(job) == {"names": list("abc")}
    assert list(job.batches.order_by("pk").values_list("attempt", flat=True)) == [1, 2, 1]


def test_a_job_fails_with_the_reason_of_the_job_it_needs():
    broken.add("a")
    needed = services.enqueue(write_once, "Write", {"name": "a"})
    with pytest.raises(InputError, match=r"It needs “Write”\. a is broken"):
        run_here(services.enqueue(after, "After", {"other": needed.pk}))


def test_an_attempt_that_lost_its_lease_cannot_write():
    job = services.enqueue(write_once, "Write", {"name": "a"})
    stale = Work(_claim(job.pk))
    lapse()
    _claim(job.pk)
    with pytest.raises(Stop):
        write_once(stale, "a")
    assert not Group.objects.exists()


def test_a_parent_that_died_after_spawning_waits_for_its_batches():
    job = services.enqueue(in_batches, "Many", {"names": ["a"]})
    Work(_claim(job.pk)).spawn(write_once, [({"name": "a"}, 1)])
    lapse()
    job.refresh_from_db()
    assert run_here(job) == {"names": ["a"]}


def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason():
    job = services.enqueue(write_once, "Write", {"name": "a"})
    while _claim(job.pk):
        lapse()
    assert (state(job), job.attempt) == ("failed", 4)
    assert "interrupted 4 times" in job.error


def test_cancelling_stops_the_batches_too():
    job = services.enqueue(in_batches, "Many", {"names": list("ab")})
    execute(job.pk)
    services.cancel(job)
    for batch in job.batches.all():
        execute(batch.pk)
    assert set(Job.objects.values_list("state", flat=True)) == {"cancelled"}
    assert not Group.objects.exists()


def test_a_full_disk_is_named_as_the_reason():
    with pytest.raises(InputError, match="No space left on device"):
        run_here(services.enqueue(fill_disk, "Fill", {}))


def test_requests_with_one_key_share_a_job_until_it_starts():
    first, second = (services.enqueue(write_once, "Write", {"name": "a"}, key="k") for _ in range(2))
    _claim(first.pk)
    assert first == second != services.enqueue(write_once, "Write", {"name": "a"}, key="k")


def test_lost_messages_are_sent_again_but_a_backlog_is_not(transactional_db, request):
    job = services.enqueue(write_once, "Write", {"name": "a"})
    services.enqueue(write_once, "Later", {"name": "b"}, delay=60)
    services.queued.connect(remember)
    request.addfinalizer(lambda: services.queued.disconnect(remember))
    recovery.reconcile(lambda queue: True)
    assert sent == [job.pk]
    Job.objects.filter(pk=job.pk).update(sent=timezone.now() - timedelta(minutes=1))
    recovery.reconcile(lambda queue: False)
    assert sent == [job.pk]
    recovery.reconcile(lambda queue: True)
    assert sent == [job.pk, job.pk]


def test_old_rows_that_nothing_reads_are_pruned():
    broken.add("c")
    upkeep = services.enqueue(write_once, "Upkeep", {"name": "a"})
    done, failed = (services.enqueue(in_batches, name, {"names": [name]}, scope="site") for name in "bc")
    run_here(upkeep)
    run_here(done)
    with pytest.raises(InputError):
        run_here(failed)
    queued = services.enqueue(write_once, "Later", {"name": "d"})
    services.prune()
    assert Job.objects.count() == 6
    Job.objects.exclude(finished=None).update(finished=timezone.now() - timedelta(days=8))
    services.prune()
    assert set(Job.objects.all()) == {done, failed, failed.batches.get(), queued}


def interrupt(work):
    raise KeyboardInterrupt


def test_interrupting_a_command_cancels_its_job_unless_somebody_else_wants_it(owner):
    own, awaited = (services.enqueue(interrupt, "Own", {}) for _ in range(2))
    theirs = services.enqueue(interrupt, "Theirs", {}, owner=owner)
    execute(services.enqueue(after, "After", {"other": awaited.pk}).pk)
    for job in (own, awaited, theirs):
        with pytest.raises(KeyboardInterrupt):
            run_here(job)
    assert [state(job) for job in (own, awaited, theirs)] == ["cancelled", "running", "running"]


def test_a_short_job_does_not_wait_behind_every_batch_of_a_long_one():
    long, short = (services.enqueue(in_batches, "Many", {"names": list(names)}) for names in ("abcdef", "xy"))
    execute(long.pk)
    execute(short.pk)
    Job.objects.update(sent=timezone.now())
    for message in Job.objects.exclude(parent=None).order_by("pk"):
        execute_fairly(message.pk, "bulk")
    assert "".join(Group.objects.order_by("pk").values_list("name", flat=True)) == "axbycdef"
