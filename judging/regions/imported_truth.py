"""Storing imported truth. New classes and sheets wait in a hidden study, and one write moves them over."""

from collections.abc import Mapping
from dataclasses import replace

from django.db.models import OuterRef
from django.utils import timezone

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.evaluation.regions.formats import coco_documents, files, lists
from judging.evaluation.regions.loading_truth import Truth
from judging.regions import numbering, runs, shapes, truth
from judging.regions.layout import Layout, layout_of, require_classes
from judging.regions.models import Drawing, Numbering, Sheet, author_name
from judging.regions.prepared import Prepared
from judging.regions.revisions import changed
from judging.setup import topics
from judging.studies import staging
from judging.studies.models import Study, Topic

UNNAMED = "truth"
ROWS_A_SHEET = 4
"""What writing one costs, in the rows that a batch is measured in."""


def store(
    work: Work, study: Study, given: files.Files, prepared: Prepared, found: Truth, origin: str
) -> None:
    sheets = study.sheets.filter(assessor=None, origin=origin)
    own = dict(sheets.exclude(drawing=None).values_list("image", "drawing__shapes"))
    hidden = staging.of_job(work, study, description=f"{prepared.digest} {prepared.layout.topic_ids}")
    added = _stage_classes(work, study, hidden, prepared)
    layout = replace(prepared.layout, topic_ids=prepared.layout.topic_ids + added)
    drawn = {layout.image_ids[at]: "[]" for at in found.covered} | runs.packed(layout, found.dataset.regions)
    fresh, outranked = _news(study, origin, own, drawn)
    _stage_sheets(work, hidden, origin, {pk: packed for pk, packed in fresh.items() if pk not in own})
    corrected = {pk: fresh[image] for pk, image in sheets.values_list("pk", "image") if image in fresh}
    ids = _numbering(study, hidden, given, found, layout, origin)
    with work.batch():
        changed(study)
        require_classes(study, prepared.layout)
        staging.move_topics(hidden, study)
        hidden.sheets.update(study=study)
        hidden.delete()
        # A drawing can never move to another sheet, so corrections cannot wait elsewhere.
        _draw(corrected)
        if ids:
            ids.save()
        if fresh:
            study.judges.get_or_create(origin=origin)
        if found.mapping.format == "VOC XML" and len(fresh) > outranked:
            Numbering.objects.update_or_create(study=study, defaults={"one_based": found.source.one_based})
        work.finish({"summary": _summary(found, len(drawn), len(fresh), outranked)})


def _stage_classes(work: Work, study: Study, hidden: Study, prepared: Prepared) -> list[int]:
    """The topic of each new class."""
    titles, drafts = topics.Titles(study), []
    for name in prepared.new_classes:
        with files.naming(f"class “{name}”"):
            if (draft := titles.topic(name)).pk or draft.study == hidden:
                raise InputError(f"The study already has a topic “{draft}”.")
        draft.study = hidden
        drafts.append(draft)
    topics.check_room(study, len(drafts))
    for part in work.parts(drafts):
        with work.batch():
            topics.save_topics(hidden, part, work.job.owner)
    return [draft.pk for draft in drafts]


def _news(
    study: Study, origin: str, own: Mapping[int, str], drawn: Mapping[int, str]
) -> tuple[dict[int, str], int]:
    """The drawings that differ from the author's own, and on how many another author's stays the truth."""
    counting, author = truth.counting(truth.outlines_of(study)), author_name(None, origin)
    fresh = {pk: packed for pk, packed in drawn.items() if not _alike(own.get(pk), packed)}
    # The study's own export, brought back under no name, is no second opinion.
    if origin == UNNAMED and all(pk in counting and _alike(counting[pk].shapes, fresh[pk]) for pk in fresh):
        return {}, 0
    return fresh, sum(counting[key].author != author for key in fresh.keys() & counting.keys())


def _alike(earlier: str | None, packed: str) -> bool:
    return earlier is not None and shapes.unpack(earlier) == shapes.unpack(packed)


def _stage_sheets(work: Work, hidden: Study, origin: str, drawn: Mapping[int, str]) -> None:
    left, now = sorted(drawn.keys() - set(hidden.sheets.values_list("image", flat=True))), timezone.now()
    for some in work.parts(left, lambda _: ROWS_A_SHEET):
        sheets = [Sheet(study=hidden, image_id=image_id, origin=origin, finished=now) for image_id in some]
        with work.batch():
            _draw({sheet.pk: drawn[sheet.image_id] for sheet in Sheet.objects.bulk_create(sheets)})


def _draw(by_sheet: Mapping[int, str]) -> None:
    Drawing.objects.bulk_create(Drawing(sheet_id=pk, shapes=text, done=True) for pk, text in by_sheet.items())
    latest = Drawing.objects.filter(sheet=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    for some in batched(list(by_sheet)):
        Sheet.objects.filter(pk__in=some).update(drawing=latest)


def _numbering(
    study: Study, hidden: Study, given: files.Files, found: Truth, read: Layout, origin: str
) -> Numbering | None:
    """The study's ids as the files change them, unsaved."""
    classes = Topic.objects.filter(study__in=[study, hidden])
    present = layout_of(study, study.all_images, topics=classes)
    if found.mapping.format == "COCO JSON":
        now = {pk: at for at, pk in enumerate(present.image_ids)}
        positions = [now[read.image_ids[at]] if at >= 0 else -1 for at in found.positions.tolist()]
        source = f"{min(coco_documents(given))} (“{origin}”)"
        return numbering.with_coco_ids(study, present, found.source, positions, source)
    if lists.class_list(given):
        return numbering.with_class_order(study, present, found.source, f"“{origin}”")
    return None


def _summary(found: Truth, images: int, stored: int, outranked: int) -> str:
    notes = [f"{counted(len(found.dataset.regions), 'region')} on {counted(images, 'image')}"]
    if stored < images:
        notes.append(f"{counted(images - stored, 'image')} unchanged")
    if outranked:
        notes.append(f"on {counted(outranked, 'image')} an earlier outline still counts (see Whose truth)")
    if absent := found.mapping.left_out:
        notes.append(f"{counted(len(absent), 'image')} left out as not in the study, such as {absent[0]}")
    return "; ".join(notes)
