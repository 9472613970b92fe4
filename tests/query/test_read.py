"""The functions that reach into text."""

import pytest

from tests.support import names
from tests.support.scripted import reading

PUMPS = {
    f"pumps/P-{n}.md": f"# Pump P-{n}\n\nSite: {'north' if n < 4 else 'south'}\nPower: {n} kW\n\n"
    f"The seal {'drips' if n % 2 else 'holds'}. It stands in the yard, beside the old wall."
    for n in range(8)
}


@pytest.fixture
def server(server):
    def judge(sentences):
        at = next(n for n, sentence in enumerate(sentences, 1) if "seal" in sentence)
        return "yes" if "drips" in sentences[at - 1] else "no", at

    server.script["read"] = reading(judge)
    return server


@pytest.mark.parametrize(
    ("sql", "members", "read"),
    [
        ("SELECT count(*) FROM pumps p WHERE holds(p, 'Does it leak?') AND site = 'north'", [1, 3], [0, 1, 2, 3]),
        ("SELECT count(*) FROM pumps p WHERE holds(p, 'Does it leak?') OR power > 1", range(1, 8), [0, 1]),
        ("SELECT _name, holds(pumps, 'Does it leak?') FROM pumps WHERE power >= 6", [6, 7], [6, 7]),
        ("SELECT count(*) FILTER (WHERE power = 5 AND holds(p, 'Does it leak?')) FROM pumps p", [5], [5]),
        ("SELECT count(*) FROM pumps p WHERE holds(p, 'Does it leak?') "
         "IS NOT TRUE AND NOT mentions(p, 'south')", [0, 2], [0, 1, 2, 3]),
        ("SELECT p._name FROM pumps p JOIN files f ON f.path = p._source WHERE "
         "f.path LIKE '%7.md' AND holds(p, 'Does it leak?')", [7], [7]),
    ],
)  # fmt: skip
def test_only_the_records_that_other_conditions_leave_open_are_read(collect, server, sql, members, read):
    answer = collect(PUMPS, vectors=False, **server.options).query(sql)
    sent = " ".join(call.user for call in server.calls)
    assert names(answer) == [f"Pump P-{n}" for n in members]
    assert [n for n in range(8) if f"P-{n}" in sent] == list(read)


def test_a_reading_has_its_unit_its_quote_and_its_coverage(fleet):
    read = "read(m, 'require an oil change every', 'hour')"
    answer = fleet.query(f"SELECT count(*) FROM machines m WHERE {read} = 500")
    assert (answer.status, answer.value, answer.coverage.not_stated) == ("answered", 7, 3)
    assert {(item.value, item.unit) for item in answer.items} == {(500, "hour")}
    assert "every 500 hours" in answer.citations[0].quote
    groups = fleet.query(f"SELECT {read} AS hours, count(*) FROM machines m GROUP BY hours")
    assert ([500, 7] in groups.table.rows, groups.table.columns[0].unit) == (True, "hour")


def test_rows_of_numbers_are_never_read(collect, server):
    docs = collect({"meters.csv": "id,volts\n1,230\n2,110\n"}, **server.options)
    answer = docs.query("SELECT count(*) FROM meters m WHERE holds(m, 'It is broken')")
    assert (answer.status, answer.coverage.not_stated, server.calls) == ("partial", 2, [])


def test_themes_are_found_in_a_column_or_given(collect, encoders):
    texts = [f"My {thing} has not been delivered" for thing in ("parcel", "package", "shipment", "box", "delivery")]
    texts += [f"I forgot my {thing} and cannot log in" for thing in ("password", "passcode", "login", "user name")]
    docs = collect({"tickets.csv": "id,message\n" + "".join(f"T-{n},{text}\n" for n, text in enumerate(texts))})
    found = docs.query("SELECT theme(message, 2), count(*) FROM tickets GROUP BY 1 ORDER BY 2 DESC")
    assert [len(item.members) for item in found.items] == [5, 4]
    given = docs.query(
        "SELECT id, theme(message, ['late delivery', 'forgotten password']) FROM tickets WHERE id <> 'T-1'"
    )
    assert (given.table.rows[0], given.table.rows[-1][0]) == (["T-0", "late delivery"], "T-8")
