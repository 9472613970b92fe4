import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyhop.core.data import Source
from tallyhop.core.errors import UnreadableError
from tallyhop.core.tokens import count_tokens
from tallyhop.ingest import readers
from tallyhop.ingest.chunking import chunk
from tallyhop.ingest.records import STANDBY, Layout, parse


def records_of(name, content, how="auto"):
    document = readers.read(name, content if isinstance(content, bytes) else content.encode())
    entries = list(parse(Source("docs", name), document, Layout(how)).records)
    for _, passages in entries:
        assert all(document.text[p.start : p.span.end] == p.text for p in passages)
    return {
        r.name: {f.name: f for f in r.fields if f.name[0] != "@"}
        for r, _ in entries
        if r.group and not r.group.startswith(STANDBY)
    }


def texts(fields):
    return {name: field.text for name, field in fields.items()}


def boat(level, name, length):
    return (
        f"{'#' * level} {name}\n\n*Small yawl, wooden*\n\n**Length** {length} m\n\n**Berths:** 2\n\n**Port** Hull\n\n"
    )


def test_like_sections_are_records_at_any_level_and_the_text_around_them_is_not():
    text = "# Boats\n\n## Preface\n\nWelcome.\n\n" + boat(2, "Tern", 6) + "## Older boats\n\n"
    found = records_of("a.md", text + boat(3, "Skua", 7) + boat(3, "Auk", 8) + "## Appendix\n\nThe end.\n")
    assert list(found) == ["Tern", "Skua", "Auk"]
    assert (found["Auk"]["Length"].number, found["Auk"]["descriptor 2"].text) == (8, "yawl")


def test_an_essay_is_one_record_unless_told_otherwise():
    text = "# On tides\n\n" + "".join(
        f"## {t}\n\n{'Some words. ' * n}\n\n" for n, t in enumerate(["Why", "The moon", "Springs"], 1)
    )
    assert list(records_of("a.md", text)) == ["On tides"]
    assert list(records_of("a.md", text, "heading:2")) == ["Why", "The moon", "Springs"]


def test_numbered_lines_in_plain_text_are_headings():
    text = "".join(f"{n}. Pump P-{n}\n\nIt lifts water.\n\n" for n in range(1, 5))
    assert list(records_of("a.txt", text)) == [f"Pump P-{n}" for n in range(1, 5)]


def test_fields_come_from_front_matter_lines_small_tables_and_short_sections():
    text = (
        "---\ntitle: Mill\nversion: 3.10\ntags: [a, b]\narea:\n  total: 5 ha\n---\n\nOwner: Ann\n\n"
        "| Field | Value |\n|---|---|\n| Built | 1901 |\n\n## State\n\nRuined.\n\n## Story\n\n" + "Long ago. " * 30
    )
    expected = {
        "title": "Mill",
        "version": "3.10",
        "tags": "a; b",
        "area > total": "5 ha",
        "Owner": "Ann",
        "Built": "1901",
        "State": "Ruined",
    }
    assert texts(records_of("a.md", text)["Mill"]) == expected


def test_a_header_block_names_its_file_and_an_example_below_does_not_change_it():
    text = (
        "RFC: 12\nTitle: Gates\nAuthor: Ann <a@example.org>\n  Bo "
        "<b@example.org>\n\nUse\n===\n\n.. include:: other.rst\n\nAuthor: You\n"
    )
    assert records_of("rfc-0012.rst", text)["RFC 12: Gates"]["Author"].parts == ("Ann", "Bo")


def test_a_markdown_table_is_rows():
    text = (
        "# Parts\n\n| Part | Qty | Bin |\n|---|---|---|\n| Bolt | 1 | a |"
        "\n| Nut | 2 | b |\n| Pin | 3 | c |\n| Total | 6 | |\n"
    )
    assert {name: fields["Qty"].number for name, fields in records_of("a.md", text).items()} == {
        "Bolt": 1,
        "Nut": 2,
        "Pin": 3,
    }


CLEAN = "name,city,pay\nJäger,Köln,1200.5\nÅberg,Malmö,3\nLee,York,4\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", ";").replace("1200.5", "1.200,5").encode(),
        ("Staff list,,\n,,\n" + CLEAN.replace("Lee", "\nLee") + "Total,,1207.5\n").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    found = records_of("a.csv", saved)
    assert [(name, f["city"].text, f["pay"].number) for name, f in found.items()] == [
        ("Jäger", "Köln", 1200.5), ("Åberg", "Malmö", 3), ("Lee", "York", 4),
    ]  # fmt: skip


def test_json_lines_keep_nesting_lists_and_numbers_as_written():
    found = records_of(
        "a.jsonl", '{"id": "x1", "title": "One", "v": 3.10, "tags": ["a", "b"], "size": {"w": 2}, "no": null}\n'
    )
    assert texts(found["One"]) == {"id": "x1", "title": "One", "v": "3.10", "tags": "a; b", "size > w": "2"}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.md", b" \n", "empty"),
        ("a.txt", bytes(range(256)) * 3, "not text"),
        ("a.exe", b"MZ", "no reader for .exe"),
        ("a.jsonl", b'{"a": 1}\n{oops\n', "line 2 is not JSON"),
        ("a.csv", b"a,b,c\n1,2,3\n1,2,3,4\n", "line 3 has 4 values"),
        ("a.csv", b'a,b,c\n1,2,3\n1,2,"x\n4,5,6\n7,8,9"\n', "quotation mark on line 3"),
        ("a.csv", b'a,b,c\n1,2,3\n1,2,"cut\noff', "quotation mark on line 3"),
    ],
)
def test_a_file_that_cannot_be_read_rightly_is_refused_with_the_cause(name, content, reason):
    with pytest.raises(UnreadableError, match=reason):
        records_of(name, content)


PIECES = [
    "The pump runs. ",
    "The pump runs. ",
    "倉庫は閉まります。",
    "\n\n",
    "\n",
    "word ",
    "...",
    ",,",
    "x" * 90,
    "🙂",
    "<|endoftext|>",
]


@given(st.lists(st.sampled_from(PIECES), max_size=120).map("".join), st.integers(32, 80), st.integers(0, 16))
def test_chunks_fit_and_cover_even_repetitive_text(text, tokens, overlap):
    spans = chunk(text, tokens, overlap)
    covered = {i for start, end in spans for i in range(start, end)}
    assert all(i in covered or letter.isspace() for i, letter in enumerate(text))
    assert all(count_tokens(text[start:end]) <= tokens for start, end in spans)
    assert spans == sorted(set(spans))


def test_a_chunk_starts_with_the_end_of_the_one_before():
    (_, first_end), (second_start, _), *_ = chunk("The pump runs. " * 40, 40, 8)
    assert second_start < first_end


LABELS = st.sampled_from(["Owner", "Due date", "Größe", "Part-no", "Cost centre"])
VALUES = st.text(st.sampled_from("abÅ19 ,./-()€"), min_size=1, max_size=30).map(
    lambda text: " ".join(f"x{text}x".split())
)


@given(
    st.dictionaries(LABELS, VALUES, min_size=1),
    st.sampled_from(["{}: {}", "**{}:** {}", "- **{}**: {}", "- {}: {}"]),
    st.sampled_from(["\n", "\n\n", "\r\n"]),
)
def test_any_labelled_lines_are_read_back_with_their_spans(given_fields, form, gap):
    text = "# Title\n\n" + gap.join(form.format(*pair) for pair in given_fields.items())
    found = {name: field for name, field in records_of("a.md", text)["Title"].items() if " > " not in name}
    assert texts(found) == given_fields
    stored = text.replace("\r", "")
    assert all(stored[field.start : field.end] == form.format(name, field.text) for name, field in found.items())
