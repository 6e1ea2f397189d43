"""`python -m tests.on_servers [pytest arguments]` runs the database tests on PostgreSQL and Redis."""

import os
import subprocess
import sys

from benchmarks.servers import Postgres
from tests.requirements import require_servers

if __name__ == "__main__":
    try:
        require_servers()
    except BaseException as reason:  # pytest's skip or failure
        print(f"Not run on PostgreSQL and Redis: it {reason}")
        sys.exit(os.environ.get("CI") == "true")
    with Postgres() as postgres:
        environment = os.environ | {"RELEVUE_TEST_POSTGRES": postgres.url}
        sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment))
