import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def secret_key(path: Path) -> str:
    """The site's key, made on first use."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            # A link cannot replace a file, so processes that start together agree on one key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text()
