"""Whatever is asked, and through whichever interface, nothing outside a scope shows."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallyhop import Collection, InputError
from tallyhop.interfaces.suggestions import suggest
from tests.support import ORDERS

WORDS = {
    "red": ("Quillon", "Zarvex", "Plimbo"),
    "blue": ("Mordwin", "Tessaly", "Okrane"),
    "green": ("Fenrick", "Yalto", "Brisco"),
}
"""Each team's own words, which occur only in its own records."""


def files():
    """Teams share a table and a long document, and each has a file of its own that names a shared place."""
    rows = [f"T-{word},{team},{n + 1},{word}" for team, own in WORDS.items() for n, word in enumerate(own[:2])]
    chapters = [
        f"## Pump {own[n]}\n\nTeam: {team}\nWeight: {n + 1}0 kg\n\nIt is serviced by {own[2]} at Harbour Yard.\n"
        for n in range(2)
        for team, own in WORDS.items()
    ]
    memos = {
        f"memos/{own[2]}.md": f"---\nteam: {team}\nkey {own[1]}: yes\n---\n# {own[2]}\n\n{own[0]} runs Harbour Yard."
        for team, own in WORDS.items()
    }
    return {"tickets.csv": "\n".join(["ticket,team,hours,owner", *rows]), "pumps.md": "\n".join(chapters), **memos}


QUESTIONS = [
    "List the tickets", "How many files are there?", "Which files are there?", "Break the tickets down by owner",
    "Which pumps have the team {team}?", "Which tickets do not have the team {team}?", "Who runs Harbour Yard?",
    "Which pump has the highest weight?", "What is the weight of Pump {word}?", "Which memos mention {word}?",
    "Who is the owner of T-{word}?", "Who services the pump of the person who runs Harbour Yard?", "List the {word}s",
    "Which of those have the team {team}?", "And the heaviest?", "Which pumps are serviced at Harbour Yard?",
]  # fmt: skip
SCOPES = [["team=red"], ["team=blue"], ["team!=red"], ["team!=red", "team~ree"]]
INSIDE = [{"red"}, {"blue"}, {"blue", "green"}, {"green"}]
asked = st.builds(
    lambda question, team, n: question.format(team=team, word=WORDS[team][n]),
    st.sampled_from(QUESTIONS),
    st.sampled_from(list(WORDS)),
    st.integers(0, 2),
)


def test_no_question_thread_search_excerpt_or_listing_leaks_across_a_scope(any_store, collect, encoders):
    whole = collect(files(), any_store)
    scoped = [collect({}, any_store, where=where) for where in SCOPES]
    threads, sources = count(), whole.sources()

    def check(at, shown, given=""):
        """A word that the caller typed may be echoed."""
        outside = [word for team in WORDS.keys() - INSIDE[at] for word in WORDS[team] if word not in given]
        assert [word for word in outside if word.lower() in repr(shown).lower()] == []

    for at, docs in enumerate(scoped):
        catalog = docs.catalog()
        check(at, [catalog, docs.sources(), suggest(catalog), [tool.description for tool in docs.as_tools()]])
        assert docs.ask("How many tickets are there?").value == 2 * len(INSIDE[at])

    @settings(max_examples=25)
    @given(st.integers(0, len(SCOPES) - 1), asked, asked, st.sampled_from(["keyword", "vector", "hybrid"]))
    def questions(at, first, second, mode):
        thread = f"thread {next(threads)}"
        whole.ask(first, thread=thread)  # fills the caches, and a thread of the same name
        answers = [scoped[at].ask(question, thread=thread) for question in (second, first)]
        check(at, answers, first + second)
        check(at, [[*answer.citations, *answer.evidence, *answer.items] for answer in answers])
        check(at, scoped[at].search(first, mode, 50))
        for citation in answers[1].citations[:2]:
            excerpt = scoped[at].excerpt(citation.source, citation.start, citation.end)
            assert excerpt.quote == citation.quote
            check(at, excerpt)

    @settings(max_examples=60)
    @given(st.integers(0, len(SCOPES) - 1), st.sampled_from(sources), st.integers(0, 500), st.integers(0, 12))
    def excerpts(at, source, start, length):
        with suppress(InputError):
            check(at, scoped[at].excerpt(source.id, start, start + length))

    questions()
    excerpts()


@pytest.mark.weaviate
async def test_tenants_share_neither_records_nor_threads(weaviate_node, weaviate_name):
    async with (
        Collection(weaviate_node.url(weaviate_name, tenant="a")) as a,
        Collection(weaviate_node.url(weaviate_name, tenant="b")) as b,
    ):
        await a.aupload({"orders.csv": ORDERS["orders.csv"].encode()}, vectors_now=False)
        await b.aupload({"orders.csv": b"order,region,amount\nB-1,east,1\nB-2,west,2\n"}, vectors_now=False)
        await a.aask("Which orders have the region north?", thread="t")
        shown = await asyncio.gather(b.aask("Which of those has the highest amount?", thread="t"), b.acatalog())
    assert "north" not in repr(shown)


def test_a_scope_cannot_remove_or_replace_a_source(collect):
    docs = collect(ORDERS, where="region=north")
    for change in (lambda: docs.remove("orders.csv"), lambda: docs.upload({"orders.csv": b"x"})):
        with pytest.raises(InputError, match="cannot have a scope"):
            change()
