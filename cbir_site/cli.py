"""The `relevue` command."""

import atexit
import gc
import os
import sys
import traceback
from importlib import import_module

from cbir_common.errors import InputError
from cbir_common.extras import with_remedy
from cbir_site import __version__

# These need no database, and loading Django would take longer than they do.
LIGHT_COMMANDS = {
    **{
        name: f"judging.commands.{name}"
        for name in ("compare", "evaluate", "evaluate_regions", "evaluate_vectors", "replay")
    },
    "gate": "relevue.gate_command",
}
# With these, status 1 says that the candidate is worse, so nothing else may end in it.
VERDICT_COMMANDS = ("compare", "gate")

OVERVIEW = """\
usage: relevue COMMAND [options]      (relevue COMMAND --help explains each)

  serve             run the web server and the workers
  worker            run the workers alone
  scheduler         run the scheduler alone, beside your own WSGI server and Celery
  ingest            add folders, zip files or images to a collection
  catalogue         import a CSV file of ids, pictures, titles and other fields
  index             build or extend a collection's indexes
  search            search a collection by pictures or words
  benchmark         score methods on a collection whose folders are its categories
  trigen            fit and try an index for a distance that is not a metric
  evaluate          score TREC runs, as trec_eval does
  evaluate_vectors  rank vectors by cosine, and score them as papers do
  compare           say whether a run file is better or worse than another
  gate              the same for CI, against the labels of a study on a site
  evaluate_regions  score boxes or masks
  replay            try a pooling strategy against complete labels
  keywords          list a collection's keywords, or add them from CSV files
  import_vectors    add vectors that were computed elsewhere
  import_query_vectors  add such vectors for a study's queries
  add_model         make a transformers or timm model a descriptor
  upgrade           bring the database up to this release
  backup, restore   everything, as one archive

`relevue help` lists every command, Django's included."""


def main() -> None:
    # Loading libraries makes many objects and no garbage: looking for it, then and at exit, is time lost.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # OpenBLAS's idle threads spin for 2^26 cycles or more, on cores that the command's processes need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cbir_site.settings")
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    try:
        if name in ("-h", "--help"):
            print(OVERVIEW)
        elif name in ("--version", "version"):
            print(f"Relevue {__version__}")
        elif name in LIGHT_COMMANDS:
            import_module(LIGHT_COMMANDS[name]).main(sys.argv[2:])
        else:
            from django.core.management import execute_from_command_line

            execute_from_command_line(["relevue", *sys.argv[1:]])
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(141)  # the reader, such as `head`, has seen enough
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        print(with_remedy(_explained(error)), file=sys.stderr)
        sys.exit(2 if name in VERDICT_COMMANDS else 1)


def _explained(error: Exception) -> str:
    if isinstance(error, UnicodeEncodeError):
        return f"relevue: {error.object[:200]!a} is not {error.encoding} text."
    if isinstance(error, OSError) and error.filename:
        return f"relevue: {error.filename}: {error.strerror}"
    return f"relevue: {error}" if isinstance(error, InputError | OSError) else traceback.format_exc().rstrip()
