"""Text from formats that name an old encoding, though most of their writers now put UTF-8 there."""

from zipfile import ZipInfo

ZIP_UTF8_FLAG = 1 << 11


def decoded(raw: bytes, old_encoding: str) -> str:
    from bs4 import UnicodeDammit  # slow to load, and most names are ASCII

    return UnicodeDammit(raw, ["utf-8", old_encoding]).unicode_markup or ""


def member_name(member: ZipInfo) -> str:
    """A zip member's path as its maker saw it. `zip -r` and macOS write UTF-8 without saying so."""
    name = member.filename
    stated = member.flag_bits & ZIP_UTF8_FLAG or name != member.orig_filename
    if not (stated or name.isascii()):
        name = decoded(name.encode("cp437"), "cp437")
    return name.replace("\\", "/")
