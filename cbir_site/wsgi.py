import gc
import sys
from contextlib import suppress

from django.core.wsgi import get_wsgi_application
from django.db import OperationalError, connection
from django.urls import reverse

from cbir_common.database.schema import applied_migrations
from cbir_common.jobs.signals import queued
from cbir_site import celery

# A save gives up the interpreter at each statement, and must not wait 5 ms behind a chart every time.
sys.setswitchinterval(0.0005)

application = get_wsgi_application()


with suppress(OperationalError):  # an outage is for each request to report
    applied_migrations()
connection.close()
queued.connect(celery.send)
reverse("home")  # loads every view now, not during somebody's first request
gc.freeze()  # or each full collection walks all that is loaded, and holds up every request for 100 ms
