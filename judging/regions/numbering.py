"""The ids by which other tools' files know a study's images and classes."""

from collections.abc import Sequence
from dataclasses import astuple

from judging.evaluation.regions.data import Catalogue, Picture
from judging.evaluation.regions.formats.lists import CLASS_LIST
from judging.evaluation.regions.formats.names import Finder
from judging.evaluation.regions.formats.reading import QUESTIONS
from judging.evaluation.regions.loading_detections import Ids
from judging.regions.layout import Layout, layout_of, numbering_of
from judging.regions.models import Numbering
from judging.studies.models import Study

KEPT = ("images", "classes", "absent", "source")


def id_sets(study: Study, layout: Layout) -> dict[str, Ids]:
    """The present ids, and those that later truth has overruled."""
    numbering = numbering_of(study)
    found = {"truth": Ids(layout.catalogue, _absent(numbering))}
    for key, earlier in _earlier(numbering).items():
        found[key] = Ids(layout_of(study, study.all_images, earlier).catalogue, _absent(earlier))
    return found


def answers(study: Study, question: str) -> dict[str, str]:
    """Those that an import's question can have in this study."""
    return QUESTIONS[question].answers | (id_titles(study) if question == "ids" else {})


def id_titles(study: Study) -> dict[str, str]:
    numbering = numbering_of(study)
    titles = {key: f"{_title(each)}, replaced since" for key, each in _earlier(numbering).items()}
    return {"truth": _title(numbering)} | titles


def _title(numbering: Numbering) -> str:
    return f"are those of {numbering.source or 'the study’s own export'}"


def has_class_list(study: Study) -> bool:
    return numbering_of(study).source.startswith(CLASS_LIST)


def _earlier(numbering: Numbering) -> dict[str, Numbering]:
    return {f"earlier-{number}": Numbering(**fields) for number, fields in enumerate(numbering.earlier, 1)}


def _absent(numbering: Numbering) -> list[Picture]:
    return [Picture(*fields) for fields in numbering.absent]


def with_coco_ids(
    study: Study, layout: Layout, given: Catalogue, positions: Sequence[int], source: str
) -> Numbering:
    """The file's ids take over, and earlier ones stay where it has no use for them."""
    numbering, pairs = numbering_of(study), list(zip(given.images, positions, strict=True))
    images, absent = {at: each.id for each, at in pairs if at >= 0}, [each for each, at in pairs if at < 0]
    classes = _class_ids(layout, given)
    before = [*layout.catalogue.images, *_absent(numbering)]
    meant = {str(each.id): each.name for each in before}
    names = (layout.catalogue.images[at].name if at >= 0 else each.name for each, at in pairs)
    moved = any(meant.get(str(each.id), name) != name for (each, _), name in zip(pairs, names, strict=True))
    renumbered = any(layout.catalogue.images[at].id != key for at, key in images.items())
    if moved or renumbered or any(layout.catalogue.classes[at].id != key for at, key in classes.items()):
        _remember(study, numbering)
    if absent or renumbered:
        taken = {str(each.id) for each in given.images}
        numbering.images = {pk: key for pk, key in numbering.images.items() if str(key) not in taken}
        numbering.images |= {str(layout.image_ids[at]): key for at, key in images.items()}
        numbering.absent = [fields for fields in numbering.absent if str(fields[0]) not in taken]
        numbering.absent += [astuple(each) for each in absent]
    return _number_classes(numbering, layout, classes, source)


def with_class_order(study: Study, layout: Layout, given: Catalogue, source: str) -> Numbering | None:
    """A model that was trained on this truth numbers its classes as the truth's list does."""
    numbering, classes = numbering_of(study), _class_ids(layout, given)
    if list(classes) != list(range(len(classes))):
        _remember(study, numbering)
    elif numbering.classes:
        return None
    return _number_classes(numbering, layout, classes, f"{CLASS_LIST} of {source}")


def _class_ids(layout: Layout, given: Catalogue) -> dict[int, int | str]:
    finder = Finder(layout.catalogue.classes, "class")
    return {finder.by_name(each.name): each.id for each in given.classes}


def _remember(study: Study, numbering: Numbering) -> None:
    """Results may have been made for the ids of any truth that could be exported."""
    fields = {name: getattr(numbering, name) for name in KEPT}
    if study.sheets.exclude(finished=None).exists() and fields not in numbering.earlier:
        numbering.earlier = [*numbering.earlier, fields]


def _number_classes(
    numbering: Numbering, layout: Layout, ids: dict[int, int | str], source: str
) -> Numbering:
    taken = set(map(str, ids.values()))
    kept = {at: each.id for at, each in enumerate(layout.catalogue.classes) if str(each.id) not in taken}
    numbering.classes = {str(layout.topic_ids[at]): key for at, key in (kept | ids).items()}
    numbering.source = source
    return numbering
