"""A model's picture half, compiled by OpenVINO, which runs it two to four times as fast on a processor."""

import fcntl
import hashlib
import shutil
import sys
import threading
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def import_openvino() -> Any:
    # OpenVINO reports each import to Intel through this package. Without it, it takes a stub that is silent.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def has_bfloat16() -> bool:
    """OpenVINO prefers it only where the processor multiplies it. Others only convert it, which is slower."""
    openvino = import_openvino()
    return openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16


class Compiled:
    """Takes pixel values of any shape that `model` takes, and gives its pooled output."""

    def __init__(self, name: str, model: Any, example: Any, bfloat16: bool = False) -> None:
        import torch

        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 and has_bfloat16() else "f32",
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_CPU_PINNING": False,  # or every process would take the same first core
        }
        convert = partial(_converted, model, example)
        try:
            graph = _kept(name, _fingerprint(model), convert)
        except OSError:  # the models' folder may be read-only, or full
            graph = convert()
        self._request = import_openvino().compile_model(graph, "CPU", options).create_infer_request()
        self._turn = threading.Lock()

    def __call__(self, pixels: Any) -> NDArray[np.float32]:
        with self._turn:
            return self._request.infer([pixels.numpy()])[0]


def _converted(model: Any, example: Any) -> Any:
    import torch

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, pixels: Any) -> Any:
            return self.model(pixel_values=pixels).pooler_output

    # Tracing warns of each check that the model makes of its input.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        return import_openvino().convert_model(Pooled().eval(), example_input=example[:1])


def _fingerprint(model: Any) -> str:
    digest = hashlib.sha256(f"{import_openvino().__version__} {model.config.to_json_string()}".encode())
    for weights in model.state_dict().values():
        digest.update(weights.contiguous().numpy())
    return digest.hexdigest()[:16]


def _kept(name: str, fingerprint: str, convert: Callable[[], Any]) -> Path:
    """Converting takes seconds, so one process does it and leaves the result beside the downloaded models."""
    from huggingface_hub import cached_assets_path

    folder = cached_assets_path("relevue", "openvino", name)
    path = folder / fingerprint / "model.xml"
    with open(folder.parent / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            shutil.rmtree(folder)
            graph, draft = convert(), folder / "draft"
            draft.mkdir(parents=True)
            try:
                import_openvino().save_model(graph, draft / path.name, compress_to_fp16=False)
            except RuntimeError as error:
                shutil.rmtree(draft)
                raise OSError(str(error)) from error
            draft.rename(path.parent)
    return path
