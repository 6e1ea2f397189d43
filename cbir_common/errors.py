class InputError(ValueError):
    """Something a person supplied cannot be used. The message names the cause and is shown as it is."""


class Deleted(InputError):
    """What a request or job works on was deleted in the meantime."""

    def __init__(self, message: str = "This was deleted.") -> None:
        super().__init__(message)
