"""Studies whose rankings are written down, so that their scores are known and no search has to run."""

import csv
import html
import io
import re

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from judging.runs import updates
from judging.runs.services import active_queries, new_run, store_rankings
from tests import builders


def add_run(study, name, misses=0, method=""):
    """`misses` images of other folders come first. It is a number, or a function of the query."""
    images, answers = list(study.images.order_by("name")), {}
    for query in active_queries(study).select_related("topic"):
        count = misses(query) if callable(misses) else misses
        wrong = [image.pk for image in images if image.folder != query.topic.title]
        ranked = wrong[:count] + [image.pk for image in images if image.pk not in wrong] + wrong[count:]
        answers[query.pk] = ranked, range(len(ranked), 0, -1)
    with transaction.atomic():
        run = new_run(study, name, None, finished=timezone.now(), method=method)
        store_rankings(run, answers)
        updates.refresh_pools(study)
    return run


def judged_study(collection, owner, runs=(("good", 0), ("poor", 2)), **settings):
    study = builders.bare_study(collection, owner, **{"depth": 10} | settings)
    for name, misses in runs:
        add_run(study, name, misses)
    builders.label_by_folder(study)
    return study


def fetch(client, name, study, *args, **asked):
    response = client.get(reverse(name, args=[study.pk, *args]), asked)
    assert response.status_code == 200
    return response.getvalue()


def page(client, name, study, *args, **asked):
    return fetch(client, name, study, *args, **asked).decode()


def words(markup):
    return " ".join(html.unescape(strip_tags(markup.replace("<", " <"))).split())


def answer(client, name, study, *args, **asked):
    return words(re.search('<div class="answer">(.*?)</div>', page(client, name, study, *args, **asked))[1])


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
