"""Adding a model, which copies its files into the data folder and tries them, and removing one."""

import hashlib
import os
import re
import shutil
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import enqueue, under_way
from cbir_common.jobs.work import Work
from retrieval.engine import descriptors, storage
from retrieval.engine.descriptors import added, neural, plugins, pretrained
from retrieval.engine.presets import PRESETS
from retrieval.indexes.store import fingerprint

SCOPE = "models"
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]
FILES = [
    *WEIGHTS,
    *("config.json", "*processor_config.json", "model.safetensors.index.json"),
    *("tokenizer*.json", "*tokens*.json", "vocab.*", "merges.txt", "*.model"),
]
"""Only these are copied, so neither code nor pickled weights are there to be loaded."""


def add_model(source: str, name: str = "", revision: str = "", user: User | None = None) -> Job:
    """`source` is a name on the hub or a folder's full path. Adding it again takes its present files."""
    if how := neural.missing():
        raise InputError(how)
    source, revision = _checked_source(source), revision.strip()
    if revision and source.startswith("/"):
        raise InputError("A revision belongs to a model on the hub. Leave it empty for a folder.")
    if not re.fullmatch(r"(\w[\w./-]{0,99})?", revision, re.ASCII):
        raise InputError("A revision is the name of a branch, a tag or a commit.")
    name = name.strip().lower() or re.sub(r"[^a-z0-9_-]", "-", Path(source).name.lower())[:40]
    _check_name(name, source)
    params = {"name": name, "source": source, "revision": revision}
    key = f"model:{fingerprint(params)}"
    return under_way(key) or enqueue(
        fetch, f"Add the model {name}", params, queue="neural", scope=SCOPE, owner=user, key=key
    )


def _checked_source(text: str) -> str:
    source = text.strip().removeprefix("https://huggingface.co/").rstrip("/")
    if source.startswith("/") and source.isprintable():
        if not Path(source).is_dir():
            raise InputError(f"There is no folder {source} on the server.")
    elif not HUB_NAME.fullmatch(source):
        raise InputError(
            "Give a model's name on the hub, such as timm/resnet18.a1_in1k, or the full path of its folder."
        )
    return source


def _check_name(name: str, source: str) -> None:
    if not plugins.NAME.fullmatch(name):
        raise InputError(
            f"“{name}” cannot name a descriptor. Give a name of up to 40 letters, digits, hyphens "
            "or underscores that starts with a letter."
        )
    if name in PRESETS or name in descriptors.MODULES or name in plugins.installed():
        raise InputError(f"There is a method named {name} already. Give the model another name.")
    if (model := added.find(name)) and model.source != source:
        raise InputError(f"The name {name} belongs to {model.source}. Give this model another one.")


def fetch(work: Work, name: str, source: str, revision: str) -> dict[str, Any]:
    """The site runs its own copy, so nothing that happens to the folder or on the hub reaches an index."""
    is_folder = source.startswith("/")
    original = Path(source) if is_folder else _downloaded(source, revision)
    added.folder().mkdir(exist_ok=True)
    storage.sweep(added.folder())
    with tempfile.TemporaryDirectory(prefix=storage.UNFINISHED, dir=added.folder()) as scratch:
        copy = Path(scratch, name)
        try:
            digest = _copy(original, copy)
            facts = pretrained.examine(copy)
        except Exception as error:  # what other people's models can raise has no bounds
            cause = str(error.__cause__ if isinstance(error, InputError) and error.__cause__ else error)
            if "trust_remote_code" in cause:
                cause = "it needs code of its own, and Relevue runs none."
            cause = cause.strip().partition("\n")[0].replace(str(copy), source)
            raise InputError(f"{source} cannot be used: {cause}") from error
        model = added.Model(name, source, "" if is_folder else original.name, digest, **facts)
        with work.transaction():
            _check_name(name, source)
            earlier = added.find(name)
            if not model.folder.exists():
                copy.rename(model.folder)
            added.save(model)
    if not earlier:
        return {"summary": f"{name} is ready, with {model.dimensions:,} numbers a picture"}
    if earlier.folder == model.folder:
        return {"summary": f"{name} has not changed"}
    shutil.rmtree(earlier.folder, ignore_errors=True)
    return {"summary": f"{name} has changed, so its indexes need rebuilding"}


def _downloaded(source: str, revision: str) -> Path:
    """The hub's cache names the folder by its commit."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    try:
        return Path(
            snapshot_download(source, revision=revision or None, allow_patterns=FILES, ignore_patterns="*/*")
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{source} could not be had from the model hub. Check its name, its revision and the server's "
            f"connection, or give a folder that holds it. {str(error).strip().splitlines()[0]}"
        ) from error


def _copy(original: Path, copy: Path) -> str:
    """Returns the fingerprint of what was copied."""

    def among(patterns: list[str]) -> list[Path]:
        return [path for path in original.iterdir() if any(fnmatch(path.name, one) for one in patterns)]

    if not (original / "config.json").exists():
        raise InputError("it has no config.json, as a transformers or timm model has.")
    if not among(WEIGHTS):
        raise InputError(
            "it has no model.safetensors. Other forms of weights can run code, and are not read."
        )
    copy.mkdir()
    digests = {}
    for path in among(FILES):
        with open(shutil.copyfile(path, copy / path.name), "rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
            os.fsync(file.fileno())
    return fingerprint(digests)


def remove_model(name: str) -> None:
    """Runs keep their results. Indexes stay too, and serve again if the same files come back."""
    if model := added.find(name):
        added.forget(name)
        shutil.rmtree(model.folder, ignore_errors=True)
