"""Writing COCO JSON: detections as a list of results, and truth as a data set."""

import msgspec

from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Catalogue, Dataset, Region
from judging.evaluation.regions.formats.files import Files


def write(dataset: Dataset, scored: bool) -> Files:
    catalogue, regions = dataset
    if scored:
        return {"detections.json": msgspec.json.encode([_result(catalogue, each) for each in regions])}
    document = {
        "info": {},
        "images": [
            {"id": image.id, "file_name": image.name, "width": image.width, "height": image.height}
            for image in catalogue.images
        ],
        "categories": catalogue.classes,
        "annotations": [{"id": n} | _annotation(catalogue, each) for n, each in enumerate(regions, 1)],
    }
    return {"truth.json": msgspec.json.encode(document)}


def _ids(catalogue: Catalogue, region: Region) -> dict[str, object]:
    return {
        "image_id": catalogue.images[region.image].id,
        "category_id": catalogue.classes[region.category].id,
    }


def _result(catalogue: Catalogue, region: Region) -> dict[str, object]:
    fields = _ids(catalogue, region)
    # Writing the box of a detection that its mask has sized would move it to another size class.
    if region.area == region.box[2] * region.box[3]:
        fields["bbox"] = region.box
    if region.mask:
        fields["segmentation"] = region.mask
    return fields | {"score": region.score}


def _annotation(catalogue: Catalogue, region: Region) -> dict[str, object]:
    """Readers need a segmentation, so a box has its rectangle, and `box_only` to come back as a box."""
    fields = _ids(catalogue, region) | {
        "bbox": region.box,
        "segmentation": region.mask or masks.rectangle(region.box),
        "area": region.area,
        "iscrowd": int(region.crowd),
    }
    flags = {"difficult": region.difficult, "box_only": not region.mask}
    return fields | {name: 1 for name, raised in flags.items() if raised}
