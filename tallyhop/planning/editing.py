"""A follow-up that only narrows or splits the last query is an edit of that query's tree.

"only the ones in Berlin"    SELECT sum(amount) FROM orders    SELECT sum(amount) FROM orders WHERE city = 'Berlin'
"""

import re

import sqlglot
from sqlglot import exp

from tallyhop.catalog.tables import Tables
from tallyhop.core.question import Words
from tallyhop.planning import plan as p
from tallyhop.planning.ranked.candidates import Candidate
from tallyhop.planning.ranked.scoring import rank
from tallyhop.planning.settling import SURE, UNSURE_READING
from tallyhop.planning.turn import Turn
from tallyhop.planning.unused import unused_in
from tallyhop.search.corpus import Corpus

_EDIT = re.compile(
    r"(?:(?:and|but|now|ok),? )*(?:(?P<only>only|just)|(?P<without>exclude|excluding|without|except|leave out|drop)|"
    r"(?:(?:split|break|group)\w* (?:it |that |them )?(?:down )?)?(?P<by>by|per|for each)) "
    r"(?:the ones |those |the |for )?(?:that |which |who )?(?P<rest>.+?)(?: ones)?[.?!]?",
    re.IGNORECASE,
)


async def edited(corpus: Corpus, words: Words, earlier: Turn) -> p.Plan | None:
    """None if it is no such follow-up, or the last query was not of one table's records."""
    said, sql = _EDIT.fullmatch(words.text), earlier.get("sql")
    select = sqlglot.parse_one(sql, "duckdb") if said and sql and earlier["kind"] else None
    if not said or not isinstance(select, exp.Select) or not isinstance(source := select.args["from_"].this, exp.Table):
        return None
    table = corpus.derive(Tables).of_kind(earlier["kind"])
    whole = f"How many {table.kind.plural} {'are there by' if said['by'] else 'are'} {said['rest']}?"
    ranking = await rank(corpus, Words(whole))

    def fits(each: Candidate) -> bool:
        is_shaped = each.head.shape == "group" if said["by"] else each.head.shape == "count" and each.selection.filters
        return bool(is_shaped) and each.selection.view.sheet.table is table and not each.joins

    readings = [each for each in ranking.readings if fits(each.candidate)] if ranking else []
    if not ranking or not readings or source.name.lower() != table.name.lower():
        return None
    best = readings[0].candidate

    def own(text: str) -> exp.Expr:
        tree = sqlglot.parse_one(text, "duckdb")
        for column in (each for each in tree.find_all(exp.Column) if not each.find_ancestor(exp.Subquery)):
            column.set(
                "table" if column.table else "this", exp.to_identifier(source.alias_or_name, quoted=not source.alias)
            )
        return tree

    if said["by"]:
        select = _split(select, own(best.head.shown[0].sql).as_(best.head.shown[0].label, quoted=True))
    elif tests := [own(each.sql) for each in best.selection.filters]:
        select = select.where(
            exp.paren(exp.and_(*tests)).is_(exp.true()).not_() if said["without"] else exp.and_(*tests)
        )
    is_sure = readings[0].chance >= SURE * sum(each.chance for each in readings)
    doubts = unused_in(ranking, best) or ([] if is_sure else [UNSURE_READING])
    step = p.Sql(select.sql("duckdb", normalize_functions="lower"), earlier["kind"])
    return p.Plan([step], doubts, question=earlier["question"])


def _split(select: exp.Select, key: exp.Expr) -> exp.Select:
    """A figure gains the key, in the place of any that it had. A list becomes a count for each key."""
    figures = [each for each in select.expressions if each.find(exp.AggFunc)] or [
        exp.Count(this=exp.Star()).as_("count")
    ]
    for clause in ("qualify", "limit", "having", "distinct"):
        select.set(clause, None)
    return select.select(key, *figures, append=False).group_by("1", append=False).order_by("1", append=False)
