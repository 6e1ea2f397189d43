"""The Celery app. Its one task takes a job's id; everything else about the job is in its row."""

from collections.abc import Iterable
from typing import Any

from celery import Celery, bootsteps
from django.conf import settings
from kombu.transport import TRANSPORT_ALIASES

from cbir_site import health

TRANSPORT_ALIASES["embedded"] = "cbir_site.broker:Transport"

app = Celery("relevue")
app.conf.update(
    broker_url=settings.REDIS_URL or f"embedded+sqlite:///{settings.DATA_DIR / 'broker.sqlite3'}",
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_proc_alive_timeout=60,
)


@app.task(name="relevue.job")
def run_job(job_id: int, queue: str) -> None:
    from django.db import close_old_connections

    from cbir_site.dispatch import send_jobs_to_workers
    from retrieval.jobs.work import execute_fairly

    send_jobs_to_workers()
    close_old_connections()
    execute_fairly(job_id, queue)


def send(jobs: Iterable[tuple[int, str]]) -> None:
    with app.producer_or_acquire() as producer:
        for job_id, queue in jobs:
            run_job.apply_async((job_id, queue), queue=queue, producer=producer)


def is_empty(queue: str) -> bool:
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        return not connection.default_channel.queue_declare(queue).message_count


class Pulse(bootsteps.StartStopStep):
    """Tells /healthz that this worker is taking messages."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        queues = list(app.amqp.queues.consume_from)
        health.pulse(queues)
        self.timer = consumer.timer.call_repeatedly(health.PULSE_SECONDS, health.pulse, (queues,))

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()


app.steps["consumer"].add(Pulse)
