import itertools
import struct
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from cbir_common.errors import InputError
from retrieval.collections.keywords import embedded, services
from retrieval.collections.keywords.expressions import select
from tests.builders import make_collection

XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:creator><rdf:Seq><rdf:li>owner</rdf:li></rdf:Seq>
</dc:creator><dc:subject><rdf:Bag><rdf:li>Sjö</rdf:li><rdf:li>R&amp;D</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()
WORLDS = [dict(zip("abc", truth, strict=True)) for truth in itertools.product([False, True], repeat=3)]
EXPRESSIONS = st.recursive(
    st.sampled_from("abc"),
    lambda inner: st.one_of(
        st.builds("not {}".format, inner),
        st.builds("({})".format, inner),
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=8,
)


def saved(format="JPEG", **metadata):
    Image.new("RGB", (8, 8)).save(buffer := BytesIO(), format, **metadata)
    return buffer.getvalue()


def names(collection, expression):
    found = collection.images.filter(pk__in=services.matching(collection, expression))
    return sorted(found.values_list("name", flat=True))


@given(EXPRESSIONS)
def test_expressions_mean_what_they_mean_in_python(expression):
    found = select(
        expression, lambda term: frozenset(n for n, world in enumerate(WORLDS) if world[term.words])
    )
    assert [(n in found.ids) != found.inverted for n in range(8)] == [eval(expression, {}, w) for w in WORLDS]


@pytest.mark.parametrize(
    "expression", ["a AND", "OR a", "(a", "a)", '"a b', "()", "a -b", "a | b", "(" * 500]
)
def test_a_malformed_expression_is_explained(expression):
    with pytest.raises(InputError, match="Keywords: "):
        select(expression, lambda term: frozenset())


@pytest.mark.parametrize("format", ["JPEG", "WEBP"])
def test_xmp_subjects_are_keywords(format):
    assert embedded.keywords(saved(format, xmp=XMP))[:2] == ["Sjö", "R&D"]


def test_iptc_keywords_and_windows_tags_are_read_though_the_xmp_is_broken():
    exif = Image.Exif()
    exif[ExifTags.Base.XPKeywords] = "boat;sea".encode("utf-16-le")
    fields = b"\x1c\x01\x5a\x00\x03\x1b%G\x1c\x02\x19\x00\x04" + "Sjö".encode()
    block = b"Photoshop 3.0\x008BIM\x04\x04\x00\x00" + struct.pack(">I", len(fields)) + fields
    content = saved(exif=exif, xmp=XMP[:-30], extra=b"\xff\xed" + struct.pack(">H", len(block) + 2) + block)
    assert embedded.keywords(content) == ["Sjö", "boat", "sea"]


def test_folders_and_metadata_are_searchable_as_soon_as_images_are_added(owner, tmp_path):
    for name, content in {
        "Trips/old_town/a.jpg": saved(xmp=XMP),
        "Trips/b.jpg": saved(),
        "c.jpg": saved(),
    }.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    collection = make_collection(tmp_path / "in", owner)
    for expression in ("SJÖ", "town", '"old town"', "trips tow*", "“Old Town” OR nothing"):
        assert names(collection, expression) == ["Trips/old_town/a.jpg"], expression
    assert names(collection, "tow OR own") == names(collection, '"town old"') == []
    assert names(collection, "trips NOT sjö") == ["Trips/b.jpg"]
    assert names(collection, "NOT trips") == ["c.jpg"]


@pytest.mark.parametrize(
    "content",
    [
        b'image,keywords\nred/0.jpg,"rose, wild flower"\nblue/1.jpg,rose\nred/2.jpg,\nx.jpg,rose\n',
        b"\xef\xbb\xbfTags\r\n\r\nTag;File Name\r\nRose;red\\0.jpg\r\n"
        b"wild flower;red/0.jpg\r\nrose;blue/1.jpg\r\na;x.jpg",
    ],
)
def test_a_table_adds_keywords_once_and_can_be_taken_back(collection, content):
    for _ in range(2):
        assert services.import_table(collection, BytesIO(content), "tags.csv") == (2, ["x.jpg"])
    assert names(collection, "rose NOT flower") == ["blue/1.jpg"]
    assert collection.keywords.count() == 24 + 3
    services.forget_tables(collection)
    assert collection.keywords.count() == 24


def test_an_ambiguous_file_name_stops_the_whole_table(collection):
    with pytest.raises(InputError, match=r"tags\.csv, line 3: “1\.jpg” could be"):
        services.import_table(
            collection, BytesIO(b"image,keywords\nred/0.jpg,rose\n1.jpg,rose\n"), "tags.csv"
        )
    assert names(collection, "rose") == []
