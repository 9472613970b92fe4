"""What every back end must do."""

import asyncio
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallyhop.core import filters as f
from tallyhop.core.data import Field, Parsed, Passage, Record, Source, Span
from tallyhop.core.errors import Outdated
from tallyhop.core.loops import BackgroundLoop
from tallyhop.core.settings import Settings
from tallyhop.core.text import query_terms
from tallyhop.store.opening import open_store
from tallyhop.store.protocol import Query


@pytest.fixture
async def store(any_store):
    opened = open_store(any_store, Settings(), create=True)
    yield opened
    await opened.close()


def parsed(path, *texts, fields=()):
    source = Source("docs", path, digest="|".join(texts), length=len("\n".join(texts)))
    entries, at = [], 0
    for n, text in enumerate(texts):
        own = tuple(fields[n]) if fields else ()
        record = Record(f"{source.id}#{n}", source.id, f"r{n}", "g", at, at + len(text), fields=own)
        entries.append((record, [Passage(record.id, record.name, source.id, at, text, f"s{n % 2}", n + 1)]))
        at += len(text) + 1
    return Parsed(source, "\n".join(texts), entries)


async def put(store, *files):
    async with store.writer() as writer:
        for file in files:
            await writer.put(file)


async def texts(view, where=f.EVERYTHING, terms=()):
    return [passage.text async for passage in view.passages(where, terms)]


async def keyword(view, text, where=f.EVERYTHING):
    return [hit.passage.text for hit in await view.search(Query("keyword", text, query_terms(text)), where, 10)]


async def test_what_is_stored_comes_back_whole_and_in_order(store):
    field = Field("Größe (max)", "a, b", 0, 3, ("a", "b"), 2.5, "[mass]", "kilogram")
    long = "x" * 20_000 + " 終 " + "y" * 20_000
    files = [parsed("b.md", "one", long, fields=[[field], []]), parsed("a.md", "zero")]
    await put(store, *files)
    async with store.view() as view:
        assert [r async for r in view.records(f.EVERYTHING)] == [r for file in files[::-1] for r, _ in file.records]
        assert await view.sources() == [files[1].source, files[0].source]
        spans = [Span("docs/b.md", 4, 4 + len(long)), Span("docs/a.md", 1, 3), Span("docs/b.md", 20_005, 20_006)]
        assert await view.cut(spans) == [long, "er", "終"]


async def test_a_reader_sees_the_old_version_or_the_new_and_never_both(store):
    await put(store, parsed("a.md", "old 1", "old 2"))
    async with store.writer() as writer:
        async with store.view() as before:
            await writer.put(parsed("a.md", "new"))
            assert await texts(before) == ["old 1", "old 2"]
        async with store.view() as after:
            assert await texts(after) == ["new"]
            assert after.revision > before.revision


async def test_a_view_that_outlives_a_sync_keeps_its_version_or_says_that_it_could_not(store):
    await put(store, parsed("a.md", "old"))
    seen = None
    try:
        async with store.view() as view:
            await put(store, parsed("a.md", "new"))
            seen = await texts(view)
    except Outdated:
        seen = "told"
    assert seen in (["old"], "told")


async def test_a_write_that_fails_halfway_changes_nothing(store):
    await put(store, parsed("a.md", "old"))
    new = parsed("a.md", *(f"new {n}" for n in range(700)))

    def failing():
        yield from new.records
        raise OSError("cut off")

    async with store.writer() as writer:
        with pytest.raises(OSError, match="cut off"):
            await writer.put(replace(new, records=failing()))
        await writer.put(parsed("b.md", "other"))
    async with store.view() as view:
        assert await texts(view) == ["old", "other"]
        assert not view.warnings


async def test_removal_forgets_content_and_readings_but_a_note_on_a_source_keeps_them(store):
    await put(store, parsed("a.md", "alpha"), parsed("b.md", "beta"))
    await store.remember({"of a": "1"}, "docs/a.md")
    await store.remember({"of b": "2"}, "docs/b.md")
    async with store.writer() as writer:
        await writer.remove("docs/a.md")
        await writer.note(Source("docs", "b.md", problem="locked"))
    async with store.view() as view:
        assert [(s.path, s.problem) for s in await view.sources()] == [("b.md", "locked")]
        assert await keyword(view, "alpha beta") == ["beta"]
    assert await store.recall(["of a", "of b"]) == {"of b": "2"}


async def test_keywords_keep_part_numbers_whole_and_take_no_syntax(store):
    await put(
        store, parsed("a.md", "AB-100 weighs", "AB-100-X weighs", "100-AB is not", "上海仓库发生了火灾", "C++ code")
    )
    async with store.view() as view:
        assert await keyword(view, "AB-100") == ["AB-100 weighs"]
        assert await keyword(view, "火灾") == ["上海仓库发生了火灾"]
        assert await keyword(view, "not") == ["100-AB is not"]
        assert await keyword(view, 'c++ "what?" NEAR( *') == ["C++ code"]
        assert await texts(view, terms=query_terms("weighing x")) == ["AB-100-X weighs"]


async def test_vectors_are_searched_within_the_filter_and_survive_an_edit_elsewhere_in_the_file(store):
    await put(store, parsed("a.md", "north", "east", "up"))
    axes = dict(zip(["north", "east", "up"], np.eye(3, dtype=np.float32), strict=True))
    async with store.view() as view:
        count, lacking = await view.count_unembedded(), await view.unembedded(10)
        await store.put_vectors(lacking, [axes[passage.text] for passage in lacking])
        assert (count, await view.count_unembedded()) == (3, 0)
    await put(store, parsed("a.md", "north", "east", "down"))
    vector = np.array([0.8, 0.6, 0], np.float32)
    async with store.view() as view:
        assert [passage.text for passage in await view.unembedded(10)] == ["down"]
        [best] = await view.search(Query("vector", "", [], vector), f.EVERYTHING, 1)
        assert (best.passage.text, round(best.score, 3)) == ("north", 0.8)
        [within] = await view.search(Query("vector", "", [], vector), f.Equals(f.NAME, ("r1",)), 5)
        assert within.passage.text == "east"
        both = await view.search(Query("hybrid", "down", ["down"], vector), f.EVERYTHING, 2)
        assert {hit.passage.text for hit in both} == {"north", "down"}
    async with store.writer() as writer:
        await writer.drop_vectors()
    async with store.view() as view:
        count, lacking = await view.count_unembedded(), await view.unembedded(10)
        await store.put_vectors(lacking, [np.ones(4, np.float32) / 2] * count)
        assert len(await view.search(Query("vector", "", [], np.ones(4, np.float32) / 2), f.EVERYTHING, 5)) == 3


async def test_a_scope_holds_for_every_way_of_reading(store):
    tag = [[Field("team", team, 0, 1)] for team in ("red", "blue")]
    await put(store, parsed("a.md", "red secret", "blue secret", fields=tag))
    escape = f.Or((f.EVERYTHING, f.Equals("team", ("blue",))))
    async with store.view(f.Equals("team", ("red",))) as view:
        assert await view.count(escape) == 1
        assert await view.group("team", escape) == {"red": 1}
        assert [r.name async for r in view.records(escape)] == ["r0"]
        assert await texts(view, escape) == await keyword(view, "secret", escape) == ["red secret"]


async def test_writers_take_turns(store):
    order = []

    async def sync(name):
        async with store.writer() as writer:
            order.append(name)
            await writer.put(parsed(name, name))
            order.append(name)

    await asyncio.gather(sync("a"), sync("b"))
    assert order in (list("aabb"), list("bbaa"))


TEXTS = ["approved", "not approved", "ab-100", "ab-100-x", "a", "the", "50%", "a*b", "a?b", "x|", "å ä", "上海", "it's"]
NUMBERS = [-1.5, 0.0, 0.1, 1.0, 2.0, 1e15, 3652059.0]  # the last is 31 December 9999
LABELS = ["status", "id", "max_temp", "Größe"]
KEYS = [Field(label, "", 0, 0).key for label in LABELS]
ordered = st.sampled_from([f.number_key(key, "") for key in (*KEYS, f.PAGE, "absent")])
keys = st.sampled_from([*KEYS, *map(f.parts_key, KEYS), f.SECTION, "absent"])
leaves = st.one_of(
    st.builds(f.Equals, keys, st.lists(st.sampled_from([*TEXTS, "s0"]), max_size=3).map(tuple)),
    st.builds(f.Contains, keys, st.sampled_from(["a", "approved", "*", "?", "b-1", "|", "%", "海", " "])),
    st.builds(f.Compare, ordered, st.sampled_from(list(f.COMPARE)), st.sampled_from(NUMBERS)),
    st.builds(f.Exists, keys | ordered),
)
filters = st.recursive(
    leaves,
    lambda inner: (
        st.builds(f.Not, inner)
        | st.builds(lambda kind, of: kind(tuple(of)), st.sampled_from([f.And, f.Or]), st.lists(inner, max_size=3))
    ),
    max_leaves=6,
)


def test_random_filters_agree_with_plain_python(any_store):
    random = np.random.default_rng(0)

    def field(label):
        parts = tuple(str(t) for t in random.choice(TEXTS, random.integers(3)))
        number = float(random.choice(NUMBERS)) if random.random() < 0.6 else None
        return Field(label, str(random.choice(TEXTS)), 0, 1, parts, number)

    fields = [[field(str(label)) for label in random.choice(LABELS, random.integers(5))] for _ in range(60)]
    file = parsed("a.md", *(f"text {n}" for n in range(60)), fields=fields)
    loop, store = BackgroundLoop(), open_store(any_store, Settings(), create=True)
    loop.run(put(store, file))

    async def compare(where, key):
        entries = {record.id: f.record_entries(record) for record, _ in file.records}
        passing = [id_ for id_ in entries if f.matches(where, entries[id_])]
        inside = [p.text for r, [p] in file.records if f.matches(where, f.passage_entries(entries[r.id], p))]
        async with store.view() as view:
            assert [record.id async for record in view.records(where)] == passing
            assert await view.count(where) == len(passing)
            assert await view.group(key, where) == Counter(v for id_ in passing for k, v in entries[id_] if k == key)
            assert await texts(view, where) == inside

    @settings(max_examples=150)
    @given(filters, keys)
    def check(where, key):
        loop.run(compare(where, key))

    try:
        check()
    finally:
        loop.run(store.close())
        loop.close()
