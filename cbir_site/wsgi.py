import gc
import sys
from contextlib import suppress

from django.core.wsgi import get_wsgi_application
from django.db import OperationalError, connection
from django.urls import reverse

# A save gives up the interpreter at each statement, and must not wait 5 ms behind a chart every time.
sys.setswitchinterval(0.0005)

application = get_wsgi_application()

from cbir_site.dispatch import send_jobs_to_workers  # noqa: E402
from retrieval.schema import applied_migrations  # noqa: E402

with suppress(OperationalError):  # an outage is for each request to report
    applied_migrations()
connection.close()
send_jobs_to_workers()
reverse("home")  # loads every view now, not during somebody's first request
gc.freeze()  # or each full collection walks all that is loaded, and holds up every request for 100 ms
