"""Indexing with the neural descriptors.

`relevue index` on all of Corel-1k, as a whole process, beside a script that runs the same model through
transformers in float32, 16 pictures at a time, on the same cores. That script is slow, so it is given a
sample of 48 pictures: its time is its start-up plus the sample's time scaled to 1,000. It shows DINOv2 the
usual 224 × 224 crop, 256 patches, where Relevue shows it the whole picture in 216.

The models are already downloaded and converted; converting takes a few seconds, once. The cosine is the
lowest among 16 pictures, between Relevue's vector and that of float32 transformers for the same pixels.
"""

import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from benchmarks.harness import DATA, RELEVUE, ROOT, compile_product, publish, table, whole_process
from benchmarks.site import Site
from retrieval.engine import picture
from retrieval.engine.descriptors import compiled, dinov2, neural, siglip
from retrieval.engine.descriptors.projection import unit

COREL = DATA / "corel1k"
PATHS = sorted(COREL.rglob("*.jpg"))
SAMPLE = PATHS[::21]


def lowest_cosine(module: ModuleType) -> float:
    network, cosines = module.NETWORK, []
    for path in SAMPLE[::3]:
        small = picture.shrink(picture.decode(path, neural.SIDE), neural.SIDE)
        small = small.resize(module.size(small))
        inputs = network.processor(images=small, do_resize=False, do_center_crop=False, return_tensors="pt")
        exact = network.pooled(getattr(network.model, "vision_model", network.model), inputs)
        cosines.append(unit(module.embed([small]))[0] @ unit(exact)[0])
    return min(cosines)


def row(site: Site, module: ModuleType, target: str) -> list[str]:
    name, cosine = module.NETWORK.name, lowest_cosine(module)
    ours = whole_process([*RELEVUE, "index", "corel", name], site.env).seconds
    script = ROOT / "benchmarks" / "neural_peer.py"
    peer = whole_process([sys.executable, script, module.NETWORK.source, *SAMPLE])
    theirs = peer.seconds + float(peer.output) * (len(PATHS) / len(SAMPLE) - 1)
    return [f"`{name}`", f"{ours:.0f} s", f"{theirs:.0f} s", f"{theirs / ours:.1f}×", f"{cosine:.4f}", target]


def main() -> None:
    compile_product()
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder, "site"))
        site.run("ingest", "corel", COREL)
        rows = [row(site, dinov2, "≥ 3×, ≥ 0.999"), row(site, siglip, "≥ 2×, ≥ 0.999")]
    header = ["Descriptor", "Relevue", "transformers", "Faster by", "Cosine", "Target"]
    processor = f"This processor has {'' if compiled.has_bfloat16() else 'no '}bfloat16. No GPU was used."
    publish(__file__, __doc__, table(header, rows), processor)


if __name__ == "__main__":
    main()
