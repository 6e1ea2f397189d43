def invite_first_administrator() -> str | None:
    return None
