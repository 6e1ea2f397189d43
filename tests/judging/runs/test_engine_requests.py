import base64
import email
import json
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from cbir_common.errors import InputError
from judging.runs.engines.presets import PRESETS, settings_of
from judging.runs.engines.request import Template
from judging.runs.models import Engine
from judging.studies.models import Query
from retrieval.collections import blobs
from retrieval.collections.http import target_of
from tests.builders import picture_bytes

URL = "http://engine.test/search"


def filled(query, **fields):
    return Template(Engine(**{"url": URL} | fields)).filled(query, 7)


@given(st.text(min_size=1))
@example('", "size": 0, "x": "\\')
@example("{{count}} {{picture}} a&n=1#/../ +%41")
@example("..")
def test_a_query_stays_text_in_the_address_and_in_json(text):
    body = '{"size": {{count}}, "terms": ["{{query}}", "top {{count}}: {{ query }}"]}'
    request = filled(Query(text=text), url=URL + "/{{query}}/?q={{query}}&n={{count}}", body=body)
    assert json.loads(request.body) == {"size": 7, "terms": [text, f"top 7: {text}"]}
    sent = urlsplit(target_of(request.url).path)
    assert parse_qs(sent.query) == {"q": [text], "n": ["7"]}
    assert sent.path.count("/") == 3 and "." not in sent.path


def test_presets_keep_a_query_out_of_the_engines_syntax():
    query = Query(text='{!frange} t-shirt -red OR "size":* ${x}')
    opensearch, solr, meilisearch = (filled(query, **settings_of(name)) for name in PRESETS)
    assert json.loads(opensearch.body)["query"]["multi_match"]["query"] == query.text
    assert parse_qs(urlsplit(solr.url).query)["q"] == [r"\{\!frange\} t\-shirt \-red or \"size\"\:\* $\{x\}"]
    assert json.loads(meilisearch.body)["q"].split() == [
        "{!frange}",
        "t-shirt",
        "red",
        "OR",
        "size",
        ":*",
        "${x}",
    ]


def test_a_picture_goes_as_base64_as_the_body_or_as_a_file(owner):
    content = picture_bytes(format="PNG")
    query = Query(blob=blobs.keep(content))
    assert (
        base64.b64decode(json.loads(filled(query, body='{"image": "{{picture}}"}').body)["image"]) == content
    )
    raw = filled(query, body="{{picture}}")
    assert (raw.body, raw.headers["Content-Type"]) == (content, "image/png")
    form = filled(query, body="photo={{picture}}")
    message = email.message_from_bytes(
        f"Content-Type: {form.headers['Content-Type']}\r\n\r\n".encode() + form.body
    )
    (part,) = message.get_payload()
    assert part.get_param("name", header="Content-Disposition") == "photo"
    assert part.get_payload(decode=True) == content
    tiff = filled(Query(blob=blobs.keep(picture_bytes(format="TIFF"))), body="{{picture}}")
    assert Image.open(BytesIO(tiff.body)).format == "JPEG"
    query.region = [0, 0, 0.5, 0.5]
    assert Image.open(BytesIO(filled(query, body="{{picture}}").body)).size == (48, 36)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "never sends the query"),
        ({"body": '{"q": {{query}}}'}, "inside quotes"),
        ({"body": '{"q": "{{qeury}}"}'}, "no placeholder {{qeury}}"),
        ({"url": "http://{{query}}.engine.test/"}, "cannot stand in the host"),
    ],
)
def test_a_bad_request_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        filled(Query(text="hat"), **fields)
