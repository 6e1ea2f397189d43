"""What counts while a finished outline is changed, copied over or restored, and what two tabs make of it."""

import uuid

import pytest
from django.urls import reverse

from judging.regions import drawing, shapes, truth, versions
from judging.regions.models import Drawing, Sheet
from judging.setup.services import change_settings

A, B, C, D = ([left, 10, 15, 30] for left in (0, 20, 40, 60))


def counting(study):
    (outline,) = truth.counting(truth.outlines_of(study)).values()
    return outline.author, [list(shape.box) for shape in shapes.unpack(outline.shapes)]


class Tab:
    """Saves as the editor does, from what it saw when it was opened."""

    def __init__(self, person, sheet):
        self.person, self.url = person, reverse("regions-drawings", args=[sheet.token])
        self.line = [key] if (key := person.client.get(self.url).json()["key"]) else []

    def draw(self, *boxes, done=False):
        after, self.line = self.line, [*self.line, uuid.uuid4().hex]
        drawn = [{"topic": self.person.study.topics.first().pk, "box": box} for box in boxes]
        return {"key": self.line[-1], "after": after, "shapes": drawn, "done": done}

    def send(self, mark):
        body = {"user": self.person.user.pk, "marks": [mark]}
        return self.person.client.post(self.url, body, "application/json")

    def save(self, *boxes, done=False):
        assert self.send(self.draw(*boxes, done=done)).json()["refused"] == {}

    def latest(self):
        found = self.person.client.get(self.url).json()
        return sorted(shape["box"] for shape in found["shapes"]), found["done"]


@pytest.fixture
def both(region_study, lead, assessors):
    """The sheets of a researcher, who finished first, and of an assessor, on one image."""
    change_settings(region_study, assessors_per_image=2)
    lead.save(own := lead.next_sheet(), A)
    assessors[0].save(other := assessors[0].next_sheet(), B)
    return Sheet.objects.get(pk=own.pk), Sheet.objects.get(pk=other.pk)


def test_deleting_and_redrawing_the_only_box_never_hands_the_truth_to_a_colleague(region_study, lead, both):
    own, name = both[0], lead.user.username
    lead.save(own, done=False)
    assert counting(region_study) == (name, [A])
    assert Tab(lead, own).latest() == ([], False)
    assert "Changes not finished" in lead.get("draw").text
    lead.save(own, C)
    assert counting(region_study) == (name, [C])


def test_a_copy_leaves_the_chosen_outline_until_it_is_done_and_history_restores_that(
    region_study, lead, both
):
    (own, other), name = both, lead.user.username
    lead.post("choose", own.image_id, author=name)
    for _ in range(2):
        lead.post("draw-on", own.image_id, copy=other.drawing_id)
    assert (counting(region_study), own.drawings.count()) == ((name, [A]), 2)
    assert Tab(lead, own).latest() == ([B], False)
    lead.save(own, B, C)
    assert counting(region_study) == (name, [B, C])

    assert "Restore this version" in lead.get("truth-image", own.image_id, drawing=own.drawing_id).text
    for _ in range(2):
        lead.post("truth-image", own.image_id, restore=own.drawing_id)
    assert (counting(region_study), own.drawings.count()) == ((name, [A]), 4)


def test_agreement_stays_that_of_the_blind_outlines_after_a_correction(lead, both):
    own, other = both
    lead.post("draw-on", own.image_id, copy=other.drawing_id)
    lead.save(own, B)
    lead.post("draw-on", own.image_id)
    (pair,) = lead.get("truth").context["pairs"]
    assert (len(pair.by_image), pair.alike) == (1, 0)


def test_a_colleagues_earlier_version_can_be_copied_but_not_restored(lead, assessors, both):
    own, other = both
    assessors[0].save(other, C)
    assert lead.post("truth-image", own.image_id, restore=other.drawing_id).status_code == 400
    lead.post("draw-on", own.image_id, copy=other.drawing_id)
    assert (Tab(assessors[0], other).latest(), Tab(lead, own).latest()) == (([C], True), ([B], False))
    assert lead.client.get(Tab(lead, own).url, {"version": other.drawing_id}).status_code == 404


def test_an_imported_outline_can_be_restored(region_study, lead):
    sheet = Sheet.objects.create(study=region_study, image=region_study.images.first(), origin="lab")
    for box in (A, B):
        packed = shapes.pack([shapes.Shape(region_study.topics.first().pk, box)])
        drawing.append(Drawing(sheet=sheet, shapes=packed, done=True))
    lead.post("truth-image", sheet.image_id, restore=sheet.drawings.earliest("pk").pk)
    assert counting(region_study) == ("lab (imported)", [A])


def test_a_long_correction_does_not_push_the_finished_outline_out_of_the_history(lead, both, monkeypatch):
    monkeypatch.setattr(versions, "RECENT", 2)
    for box in (A, B, C, D):
        lead.save(both[0], box, done=False)
    assert versions.history(both[0])[2:] == [both[0].drawing]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([A, B], [A, C], ([A, B, C], True)),
        ([B], [A, C], ([B, C], True)),
        ([A, B], [], ([B], True)),
        ([A, B], [A, B], ([A, B], True)),
        ([B], [C], ([B, C], False)),
    ],
    ids=["both add", "one moves", "one deletes", "both alike", "both move"],
)
def test_two_tabs_are_merged(lead, both, first, second, expected):
    tabs = Tab(lead, both[0]), Tab(lead, both[0])
    for tab, boxes in zip(tabs, (first, second), strict=True):
        tab.save(*boxes, done=bool(boxes))
    assert tabs[0].latest() == expected


def test_a_stale_tab_goes_on_being_merged_and_cannot_finish_what_it_has_not_seen(lead):
    sheet = lead.next_sheet()
    one, stale = Tab(lead, sheet), Tab(lead, sheet)
    one.save(A)
    stale.save(B)
    stale.save(C)
    assert one.latest() == ([A, C], False)
    stale.save(done=True)
    assert one.latest() == ([A], False)


def test_a_save_that_arrives_after_its_successor_changes_nothing(lead):
    tab = Tab(lead, lead.next_sheet())
    slow, quick = tab.draw(A), tab.draw(B, done=True)
    tab.send(quick)
    assert tab.send(slow).json()["refused"] == {}
    assert tab.latest() == ([B], True)
    assert tab.send(tab.draw(A) | {"after": ["no key"]}).status_code == 400


def test_a_copied_mask_is_one_region_however_its_runs_are_written(region_study, lead):
    sheet, topic = lead.next_sheet(), region_study.topics.first().pk
    mask = shapes.Shape(topic, (0, 0, 1, 10), 10, {"size": (72, 96), "counts": [0, 10, 72 * 96 - 10]})
    drawing.append(Drawing(sheet=sheet, shapes=shapes.pack([mask]), done=False))
    (loaded,) = lead.client.get(Tab(lead, sheet).url).json()["shapes"]
    one, other = Tab(lead, sheet), Tab(lead, sheet)
    one.save(B)
    mark = other.draw(C)
    other.send(mark | {"shapes": [loaded, *mark["shapes"]]})
    assert one.latest() == ([B, C], False)
