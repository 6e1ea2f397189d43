from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, back, cleaned, page_of
from judging.regions.classes import add_classes, delete_class
from judging.regions.forms import ClassesForm
from judging.regions.views import region_study
from judging.setup import topics
from judging.setup.forms import TopicForm


def class_list(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    if request.method == "POST":
        add_classes(study, cleaned(ClassesForm(request.POST))["titles"], request.user)
        return back(request)
    context = {"study": study, "page": page_of(request, study.topics.all(), 100), "form": ClassesForm()}
    return render(request, "regions/classes.html", context)


@require_POST
def change_class(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = get_object_or_404(region_study(request, study_id).topics, pk=topic_id)
    if "delete" in request.POST:
        delete_class(topic)
    else:
        topics.revise(topic, request.user, **cleaned(TopicForm(request.POST)))
    return back(request)
