import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.jobs.local import run_here
from retrieval.collections import access, fetching, pictures, sources, uploads
from retrieval.collections.models import Collection
from retrieval.ingest import ingest
from retrieval.ingest.catalogue.importing import import_catalogue
from retrieval.ingest.catalogue.preview import Preview, preview
from retrieval.ingest.catalogue.reading import COLUMNS, CatalogueRequest, Sheet


class Command(SiteCommand):
    help = "Import a CSV file of id, picture path or URL, title and other fields. A new collection is made."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument("file", metavar="FILE", type=Path, help="paths in it start from its folder")
        parser.add_argument(
            "pictures",
            metavar="PICTURES",
            nargs="*",
            type=Path,
            help="folders or zip files that are elsewhere",
        )
        for role in COLUMNS:
            parser.add_argument(f"--{role}", metavar="COLUMN", help=f"the column that holds the {role}")
        parser.add_argument("--show", metavar="FIELD", nargs="*", help="the fields that assessors see")
        parser.add_argument("--fetch-all", action="store_true", help="fetch every picture now, pooled or not")
        parser.add_argument("--preview", action="store_true", help="only say how the file is understood")
        parser.add_argument(
            "--owner", metavar="USER", help="make this user an owner; without one, only administrators see it"
        )
        parser.add_argument("--json", action="store_true", dest="as_json", help="print the report as JSON")

    def handle(self, *args: Any, collection: str, file: Path, **options: Any) -> None:
        sources.check_paths(paths := [file, *options["pictures"]])
        request = CatalogueRequest(
            paths=[
                str(path.absolute()) for path in [*paths, *([file] if file.suffix.lower() == ".zip" else [])]
            ],
            columns={role: options[role] for role in COLUMNS if options[role] is not None},
            shown=options["show"],
        )
        known = access.existing().filter(name=collection.strip()).first()
        self.explain(preview(known or Collection(pk=0), Sheet(request)))
        if options["preview"]:
            return
        with ingest.collection_to_fill(collection, options["owner"]) as target:
            try:
                report = run_here(import_catalogue(target, request))
            finally:
                uploads.discard(request.upload)
        self.stdout.write(json.dumps(report) if options["as_json"] else report["summary"])
        if options["fetch_all"]:
            fetching.retry(target.images.all())
            run_here(fetching.queue_fetch(target, everything=True))
            self.stderr.write(f"Pictures that could not be fetched: {pictures.failed(target.pk).count():,}")
        if indexing := ingest.follow_with_indexes(Collection.objects.get(pk=target.pk)):
            run_here(indexing)

    def explain(self, found: Preview) -> None:
        columns = ", ".join(f"{role} from “{heading}”" for role, heading in found.columns.items() if heading)
        lines = [
            f"{found.file}: {columns}. Other fields: {', '.join(found.fields) or 'none'}.",
            f"The pictures of {'its' if found.whole else 'the first'} {found.rows:,} rows:",
            *(f"{rows:>8,}  {text}" for text, rows, _ in found.picture_lines),
            *found.warnings,
        ]
        self.stderr.write("\n".join(lines), style_func=str)
