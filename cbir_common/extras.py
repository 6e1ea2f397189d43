"""Anybody may learn that the neural models are missing. Only who can install them is told how."""

NOT_INSTALLED = "Neural models are not installed on this site. An administrator can add them."
REMEDY = 'In Relevue’s folder, run: pip install ".[deep]"'


def with_remedy(message: str) -> str:
    return f"{message} {REMEDY}" if NOT_INSTALLED in message else message
