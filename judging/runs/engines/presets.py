"""Requests for well-known engines, to start from. Each searches the words of a typed query."""

from typing import NamedTuple


class Preset(NamedTuple):
    title: str
    url: str
    body: str
    results_path: str
    id_path: str
    header: str
    """An example of its secret header."""


PRESETS = {
    "opensearch": Preset(
        "OpenSearch or Elasticsearch",
        # Otherwise a failed shard gives the status 200, with some of the results missing.
        "http://localhost:9200/products/_search?allow_partial_search_results=false",
        '{\n  "size": {{count}},\n  "query": {"multi_match": {"query": "{{query}}", "fields": ["title"]}}\n}',
        "hits.hits",
        "_id",
        "Authorization: Basic …",
    ),
    "solr": Preset(
        "Solr",
        "http://localhost:8983/solr/products/select?defType=edismax&qf=title&q={{query:lucene}}"
        "&rows={{count}}&wt=json",
        "",
        "response.docs",
        "id",
        "Authorization: Basic …",
    ),
    "meilisearch": Preset(
        "Meilisearch",
        "http://localhost:7700/indexes/products/search",
        '{"q": "{{query:words}}", "limit": {{count}}}',
        "hits",
        "id",
        "Authorization: Bearer …",
    ),
}


def settings_of(preset: str) -> dict[str, str]:
    return {name: getattr(PRESETS[preset], name) for name in ("url", "body", "results_path", "id_path")}
