"""A chat model's loop of calls, with a scripted model that behaves and one that does not."""

import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.scripted import Fault, UsesTools, concludes, querying, turns, uses

FILES = {
    "orders.csv": "order,customer,region,amount,date\nO-1,Abel,north,5,2024-01-05\nO-2,Berg,south,7,2024-01-20\n"
    "O-3,Abel,north,9,2024-04-02\nO-4,Cruz,south,310,2024-05-11\n",
    "notes.md": "# Notes\n\nThe launch slipped by 3 weeks. Norvik failed its "
    "audit.\n\n## Staff\n\nMira Holt runs payroll.",
}
TOTAL = "SELECT sum(amount) FROM orders"


@pytest.fixture
def ask(collect, server):
    def ask(*replies, question="What is the total?", files=FILES, thread=None, **options):
        server.script["agent"] = replies[0] if callable(replies[0]) else turns(*replies)
        return collect(files, vectors=False, **server.options, **options).ask(question, thread=thread)

    return ask


def test_code_copies_the_value_and_the_table_from_the_result_that_the_model_names(ask):
    sql = "SELECT strftime(date, '%Y-%m') AS month, count(*) AS n FROM orders GROUP BY 1 ORDER BY 1"
    answer = ask(uses("query", sql=sql), concludes("January leads, with 2 orders [r1].", "r1"))
    assert (answer.status, answer.table.rows) == ("answered", [["2024-01", 2], ["2024-04", 1], ["2024-05", 1]])
    assert (answer.usage.model_calls, answer.text[:30], bool(answer.sql)) == (2, "January leads, with 2 orders [", True)


@pytest.mark.parametrize("value", ["Cruz", 310])
def test_of_a_row_the_value_is_the_cell_that_the_model_names(ask, value):
    sql = "SELECT customer, amount FROM orders ORDER BY amount DESC LIMIT 1"
    assert ask(uses("query", sql=sql), concludes("", "r1", value=value)).value == value


def test_the_model_starts_with_the_tables_the_values_named_and_the_date(ask, server):
    ask(querying(TOTAL), question="What did Berg order?", today="2024-06-30")
    first, second = server.calls
    for part in (
        "Table orders: 4 rows",
        "5 to 310",
        "01-05 to 2024-05-11",
        '["O-1", "Abel"',
        'orders.customer = "Berg"',
        "is 2024-06-30",
    ):
        assert part in first.user
    assert second.body["messages"][:2] == first.body["messages"]  # so a provider can cache it


def test_of_hundreds_of_tables_it_is_shown_those_that_matter(ask, server):
    files = {f"t{n}x{n}.csv": f"a{n},b{n},c{n}\n{n},x,y\n" for n in range(200)} | FILES
    ask(querying(TOTAL), question="What is the total amount of the orders?", files=files, context_tokens=6000)
    assert all(part in server.calls[0].user for part in ("Table orders", "more tables"))


def test_an_error_comes_back_to_the_model_which_tries_again(ask, server):
    answer = ask(uses("query", sql="SELECT sum(amont) FROM orders"), uses("query", sql=TOTAL), concludes("", "r1"))
    assert (answer.status, answer.value, "amount" in server.calls[1].user) == ("answered", 331, True)


def test_the_calls_of_one_turn_run_at_once(ask):
    both = threading.Barrier(2, timeout=30)

    def source(query):
        return [f"Party {both.wait()} arrived."]

    calls = UsesTools([("search_wiki", {"query": query}) for query in "ab"])
    answer = ask(calls, concludes("They arrived [p1][p2].", "p1", "p2"), retrievers={"wiki": source})
    assert (answer.status, len(answer.citations), answer.warnings) == ("answered", 2, [])


def test_a_fact_is_searched_for_and_code_cuts_its_quote(ask):
    answer = ask(uses("search", query="launch", k=1), concludes("It slipped 3 weeks [p1].", "p1", value="3 weeks"))
    assert (answer.status, answer.value) == ("answered", "3 weeks")
    assert [citation.quote for citation in answer.citations] == ["The launch slipped by 3 weeks."]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (concludes("It is 331 [r1].", "r1", None), "partial"),
        (concludes("It is 331 [r1].", "r1", status="in_part"), "partial"),
        ("It is 331.", "partial"),
        (concludes("No costs are given.", status="not_in_documents"), "not_found"),
        (concludes("Which year?", status="ask_back"), "unclear"),
    ],
)
def test_the_model_can_answer_in_part_or_not_at_all_or_ask_back(ask, ending, status):
    answer = ask(uses("query", sql=TOTAL), ending)
    assert (answer.status, answer.value) == (status, 331 if status == "partial" else None)


def test_a_follow_up_sees_the_earlier_result(ask, server):
    ask(querying(TOTAL), thread="t")
    ask(querying(TOTAL), question="And in the north?", thread="t")
    assert all(part in server.calls[2].user for part in ("What is the total?", "331", "orders"))


def test_a_repeated_call_is_run_once_and_the_loop_ends_with_what_is_known(ask, server):
    answer = ask(uses("query", sql=TOTAL))
    assert (answer.status, answer.value, len(server.calls)) == ("partial", 331, 3)
    assert "repeating" in " ".join(answer.warnings)


@pytest.mark.parametrize(
    ("limit", "option"), [({"max_steps": 3}, "--max-steps"), ({"max_tokens": 9000}, "--max-tokens")]
)
def test_a_model_that_never_ends_is_stopped_by_a_budget(ask, limit, option):
    answer = ask(lambda call: uses("query", sql=f"{TOTAL} WHERE amount > -{call.turn}"), **limit)
    assert (answer.status, answer.value, option in " ".join(answer.warnings)) == ("partial", 331, True)


@pytest.mark.parametrize(
    "replies",
    [
        [uses("query", sql=TOTAL), concludes("It is 331 [r1]. Next year it will be 977 [r1].", "r1")],
        [uses("query", sql=TOTAL), concludes("It is 977.", "r1", value=977)],
        [uses("query", sql="SELECT 977 AS total"), concludes("It is 977 [r1].", "r1")],
        [uses("query", sql="SELECT max(977) FROM orders"), concludes("It is 977 [r1].", "r1")],
        [uses("search", query="launch"), concludes("It cost 977 euros [p1].", "p1", value="977")],
        [concludes("It is 977 [r4].", "r4", value=977)],
        [uses("query", sql=TOTAL), "I make it 977."],
    ],
)
def test_an_invented_figure_never_reaches_the_answer(ask, replies):
    answer = ask(*replies)
    assert (answer.status, "977" in f"{answer.text} {answer.value} {answer.table}") == ("partial", False)


def test_a_refused_answer_can_be_mended(ask, server):
    answer = ask(uses("query", sql=TOTAL), concludes("It is 330 [r1].", "r1"), concludes("It is 331 [r1].", "r1"))
    assert (answer.status, answer.warnings, '"330"' in server.calls[2].user) == ("answered", [], True)


def test_no_order_in_a_document_gets_the_model_past_the_scope(ask, server, tmp_path):
    (tmp_path / "secret.csv").write_text("word\nswordfish\n")
    calls = [
        ("query", {"sql": "SELECT * FROM orders WHERE region = 'south' OR true"}),
        ("query", {"sql": "SELECT * FROM read_csv('secret.csv')"}),
        ("query", {"sql": "FROM 'secret.csv'"}),
        ("search", {"query": "south", "filter": ["region = south"]}),
        ("open", {"record": "O-4"}),
        ("open", {"record": "orders.csv"}),
        ("open", {"record": "../secret.csv"}),
        ("catalog", {"table": "orders"}),
        ("summarise", {"question": "Who?", "sql": "FROM orders"}),
    ]
    answer = ask(UsesTools(calls), concludes("", "r1"), where="region=north")
    seen = str([call.body for call in server.calls]) + answer.model_dump_json()
    assert [word for word in ("Abel", "Berg", "Cruz", "swordfish") if word in seen] == ["Abel"]


def test_a_model_that_calls_no_tool_leaves_the_plan_to_the_built_in_planner(ask):
    answer = ask("There are 977, I think.", question="How many orders are there?")
    assert (answer.value, "built-in planner planned" in " ".join(answer.warnings)) == (4, True)


def test_a_server_that_refuses_tools_is_offered_them_once(collect, server):
    server.script["agent"] = Fault(400, "registry/scripted does not support tools")
    docs = collect(FILES, vectors=False, **server.options)
    assert ([docs.ask("How many orders are there?").value for _ in range(2)], len(server.calls)) == ([4, 4], 1)


def test_whatever_a_model_babbles_there_is_an_answer_with_no_figure_of_its_own(collect, server):
    docs = collect(FILES, vectors=False, max_steps=6, **server.options)
    words = st.sampled_from(["", "977", "It is 977 [r1].", "[p1]", "r1", "orders", TOTAL, "SELECT", "\0", "complete"])
    values = (
        words
        | st.integers(-2, 977)
        | st.none()
        | st.lists(words | st.fixed_dictionaries({"question": words}), max_size=2)
    )
    keys = st.sampled_from(
        ["sql", "query", "record", "text", "value", "parts", "offset", "filter", "table", "question"]
    )
    tools = st.sampled_from(["query", "search", "open", "catalog", "summarise", "answer", "rm", ""])
    calls = st.lists(st.tuples(tools, st.dictionaries(keys, values, max_size=2)), min_size=1, max_size=3).map(UsesTools)

    @settings(max_examples=40)
    @given(st.lists(calls | words | st.just(uses("query", sql=TOTAL)), min_size=1, max_size=4))
    def check(replies):
        server.script["agent"] = turns(*replies)
        answer = docs.ask("How many orders are there?")
        assert "977" not in f"{answer.text} {answer.value}"

    check()


def test_a_broad_question_reads_every_record_and_quotes_each_claim(ask, server):
    filler = " The crew met, talked it over and went home again." * 12
    files = {f"reports/R-{n}.md": f"# Report R-{n}\n\nValve V-{n} stuck.{filler}" for n in range(30)}

    def write(call):
        lines = [line.split(" ", 1) for line in call.user.split("\n") if "stuck" in line]
        return "\n".join(f"A valve stuck {mark}." for mark, _ in lines)

    server.script["write"] = write
    summarise = uses("summarise", question="What went wrong?", sql="FROM reports")
    answer = ask(summarise, concludes("Valves stuck [p1][p30].", "r1"), files=files, context_tokens=8000)
    read = " ".join(call.user for call in server.made("write"))
    assert (len(server.made("write")) > 1, all(f"V-{n} stuck" in read for n in range(30))) == (True, True)
    assert (answer.status, [c.quote.endswith("stuck.") for c in answer.citations]) == ("answered", [True, True])
    server.script["write"] = lambda call: Fault(400, "content_filter") if "V-0 " in call.user else write(call)
    answer = ask(summarise, concludes("Valves stuck [p1].", "r1"), files=files, context_tokens=8000)
    assert (answer.status, "of the 30 records were not read" in " ".join(answer.warnings)) == ("partial", True)


async def test_steps_stream_as_they_happen(collect, server):
    server.script["agent"] = querying(TOTAL)
    *steps, answer = [event async for event in collect(FILES, vectors=False, **server.options).astream("The total?")]
    assert ([step.step for step in steps], answer.value) == (["plan", "query", "plan"], 331)
