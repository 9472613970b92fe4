"""A measure that the question itself defines: "... Revenue is defined as: price * quantity"."""

import re
from dataclasses import replace

import sqlglot
from sqlglot import exp

from tallyhop.catalog.tables import Column
from tallyhop.core.catalog import Measure
from tallyhop.core.question import Words
from tallyhop.core.text import label_key
from tallyhop.planning import plan as p
from tallyhop.planning.ranked.sample import Sheet, new_sample, stand_in
from tallyhop.planning.ranked.scoring import rank
from tallyhop.planning.settling import SURE, UNSURE_READING, sql_for
from tallyhop.planning.unused import unused_in
from tallyhop.query.tree import sql_name
from tallyhop.search.corpus import Corpus

_DEFINITION = re.compile(
    r"(?:^|(?<=[.?!] )|,? (?:where|if|given that) )(?:here,? )?(?P<name>\w+(?: \w+){0,3}?) "
    r"(?:is (?:defined|calculated|computed) as|means|equals|is|=):? "
    r"(?P<formula>(?:[\w ()]|\.\d)+[-+*/×](?:[-+*/×\w ()]|\.\d)+)[.?]?(?= [A-Z]|$)",
    re.IGNORECASE,
)
_OPERAND = re.compile(r"[^\W\d]\w*(?: \w+)*")


def _formula_over(sheet: Sheet, formula: str) -> str | None:
    """In SQL, if it is arithmetic on this table's numbers."""
    columns = {label_key(name): x.name for x in sheet.attributes if x.sort == "number" for name in (x.name, x.label)}
    operands = [label_key(name) for name in _OPERAND.findall(formula)]
    if not operands or not columns.keys() >= set(operands):
        return None
    sql = _OPERAND.sub(lambda name: sql_name(columns[label_key(name[0])]), formula.replace("×", "*"))
    try:
        return sqlglot.parse_one(f"({sql})", "duckdb").sql("duckdb")
    except sqlglot.ParseError:
        return None


async def plan_defined(corpus: Corpus, question: str, among: p.Among | None) -> p.Plan | None:
    if not (said := _DEFINITION.search(question)) or not (rest := question.replace(said[0], " ").strip(" .?")):
        return None
    sample, name = await new_sample(corpus), said["name"].lower()
    fitting = ((sheet, sql) for sheet in sample.sheets if (sql := _formula_over(sheet, said["formula"])))
    if not (found := next(fitting, None)):
        return None
    sheet, formula = found
    measure = Measure(name=name, sql=formula)
    own = stand_in(sheet, Column(name, "number", measure=measure), measure)
    sheet.attributes = [*(each for each in sheet.attributes if each.label != own.label), own]
    ranking = await rank(corpus, Words(rest), sample=sample)
    using = [x for x in ranking.readings if any(t.attribute is own for t in x.candidate.head.terms)] if ranking else []
    if not ranking or not using:
        return None
    best = using[0].candidate

    def written_out(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column) or node.name != name:
            return node
        inner = sqlglot.parse_one(formula, "duckdb")
        for column in inner.find_all(exp.Column):
            column.set("table", node.args.get("table"))
        return inner.as_(name, quoted=True) if isinstance(node.parent, exp.Select) else inner

    sql = (
        sqlglot.parse_one(sql_for(best, among), "duckdb")
        .transform(written_out)
        .sql("duckdb", normalize_functions="lower")
    )
    doubts = unused_in(replace(ranking, readings=using), best) or ([] if using[0].chance >= SURE else [UNSURE_READING])
    return p.Plan([p.Sql(sql, best.selection.view.sheet.table.kind.name)], doubts)
