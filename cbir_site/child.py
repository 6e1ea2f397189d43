"""`python -m cbir_site.child MODULE ...` runs a module that must not outlive its supervisor."""

import os
import runpy
import signal
import sys
import threading


def _end_with_supervisor(pipe: int) -> None:
    os.read(pipe, 1)  # returns when the supervisor's end closes, however it died
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_supervisor, args=(os.dup(0),), daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
