"""The Celery app. Its one task takes a job's id; everything else about the job is in its row."""

import logging
from collections.abc import Sequence
from typing import Any

from celery import Celery, bootsteps
from django.conf import settings
from django.db import close_old_connections
from kombu.transport import TRANSPORT_ALIASES

from cbir_common.jobs.signals import queued
from cbir_site import health

logger = logging.getLogger(__name__)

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
    from cbir_common.jobs.work import execute_fairly

    queued.connect(send)
    close_old_connections()
    execute_fairly(job_id, queue)


def send(jobs: Sequence[Any], **_: object) -> None:
    """Tells the workers. A process that wants this for its new jobs connects it to the signal `queued`."""
    from cbir_common.jobs.services import mark_sent

    try:
        with app.producer_or_acquire() as producer:
            for job in jobs:
                run_job.apply_async((job.pk, job.queue), queue=job.queue, producer=producer)
        mark_sent(jobs)
    except Exception as error:
        logger.warning("The broker is not answering (%s). The jobs will be sent when it does.", error)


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
