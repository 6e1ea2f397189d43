from django.core.wsgi import get_wsgi_application
from django.urls import reverse

application = get_wsgi_application()
reverse("home")  # loads every view now, not during somebody's first request
