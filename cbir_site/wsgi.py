import gc
import sys

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

# A save gives up the interpreter at each statement, and must not wait 5 ms behind a chart every time.
sys.setswitchinterval(0.0005)

application = get_wsgi_application()
reverse("home")  # loads every view now, not during somebody's first request
gc.freeze()  # or each full collection walks all that is loaded, and holds up every request for 100 ms
