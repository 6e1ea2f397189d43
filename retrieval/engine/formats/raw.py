"""Cameras' raw files, which hold sensor readings and a preview, and no finished picture."""

import re

from cbir_common.errors import InputError

SIGNATURES = {
    "CR2": rb"II\*\0.{4}CR",
    "CR3": rb".{4}ftypcrx ",
    "CRW": rb"II.{4}HEAPCCDR",
    "IIQ": rb"II\*\0.{4}IIII",
    "MRW": rb"\0MRM",
    "ORF": rb"IIR[OS]|MMOR",
    "RAF": rb"FUJIFILMCCD-RAW",
    "RW2": rb"IIU\0",
    "X3F": rb"FOVb",
}
"""DNG, NEF, ARW and others begin like any TIFF, and are known by their tags."""


def refuse_by_signature(head: bytes) -> None:
    for name, signature in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise refusal(name)


def refusal(name: str) -> InputError:
    return InputError(f"a camera's RAW file{f' ({name})' if name else ''}: export it as JPEG or TIFF first")
