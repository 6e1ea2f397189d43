import atexit
import os
import shutil
import tempfile

# Importing the settings makes the data folder, which must never be a real one.
os.environ["RELEVUE_DATA"] = tempfile.mkdtemp(prefix="relevue-tests-")
atexit.register(shutil.rmtree, os.environ["RELEVUE_DATA"], ignore_errors=True)
os.environ.update(DATABASE_URL=os.environ.get("RELEVUE_TEST_POSTGRES", ""), REDIS_URL="", RELEVUE_URL="")
# Parallel tests keep every core busy, and would starve a served site's low-priority workers.
os.environ["RELEVUE_BULK_NICENESS"] = "0"

from cbir_site.settings import *  # noqa: E402, F403

CORES = 1
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": ":memory:"}  # noqa: F405
