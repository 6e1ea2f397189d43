import inspect

import pytest


@pytest.fixture(autouse=True)
def handlers(request, settings):
    """Any function of the test's own module can be a job."""
    names = [name for name, _ in inspect.getmembers(request.module, inspect.isfunction)]
    settings.JOB_HANDLERS = {
        f"test.{name}": f"{request.module.__name__}.{name}" for name in names
    } | settings.JOB_HANDLERS
