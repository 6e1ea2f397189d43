"""The pictures that “Try it” shows. Those that the site lacks are fetched for the page, and not kept."""

import base64
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any

from cbir_common.errors import InputError
from retrieval.collections import hosts, http

SIDE = 240
SECONDS = 5
AT_ONCE = 6


def with_pictures(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each result with the `source` of its picture, or the `problem` with it."""
    from retrieval.engine import picture

    listed = hosts.listed()

    def download(result: dict[str, Any]) -> bytes | InputError:
        image = result["image"]
        if not (address := result["picture"] or (image and not image.blob_id and image.address)):
            return b""
        try:
            with http.Client(listed, SECONDS) as client:
                return client.download(address)
        except InputError as error:
            return error

    def shown(result: dict[str, Any], content: bytes | InputError) -> dict[str, str]:
        if isinstance(content, InputError):
            return {"problem": f"A picture could not be fetched. {content}"}
        if not content:
            return {"source": result["image"].thumbnail_url} if result["image"] else {}
        try:
            picture.decode(BytesIO(content), SIDE).save(small := BytesIO(), "JPEG", quality=80)
        except InputError as error:
            return {"problem": f"A picture cannot be shown: {error}"}
        return {"source": f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"}

    with ThreadPoolExecutor(AT_ONCE) as threads:
        contents = threads.map(download, results)
        return [result | shown(result, content) for result, content in zip(results, contents, strict=True)]
