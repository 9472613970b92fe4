"""The flat form in which a chat model plans, and the steps that code builds from it."""

import re
from collections.abc import Container
from typing import Literal

from pydantic import BaseModel

from tallyhop.catalog.tables import FILE_KIND
from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.dates import Period, find_dates, period_of
from tallyhop.core.quantities import Quantity, find_quantities
from tallyhop.core.question import Words
from tallyhop.core.text import label_key, phrase_key, singular, wordset
from tallyhop.core.units import dimension_of, unit_named
from tallyhop.finding.steps import Find, Want
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.ground import kind_called
from tallyhop.planning.grammar.vocabulary import KindIndex
from tallyhop.planning.plan import FieldTest, Op
from tallyhop.planning.run import AskRun
from tallyhop.reading.scan import Ask
from tallyhop.store.protocol import Mode

_MOST_SEARCHES = 4
OPS: dict[str, Op] = {
    "count": "count", "list": "list", "share": "share", "sum": "sum", "mean": "mean", "median": "median",
    "highest": "max", "lowest": "min", "group": "group", "compare": "compare", "value": "value",
}  # fmt: skip
_YES_OR_NO = wordset("is are was were do does did has have can")


class _Test(BaseModel, coerce_numbers_to_str=True):
    field: str = ""
    op: Literal["=", "<", "<=", ">", ">=", "contains", "exists", "mentions", "reads"]
    value: str = ""
    negate: bool = False


class Search(BaseModel):
    question: str
    tool: Mode = "hybrid"
    retriever: str = ""


class Form(BaseModel):
    answer: str
    kind: str = ""
    names: list[str] = []
    conditions: list[_Test] = []
    any_of: bool = False
    value: str = ""
    group_by: str = ""
    unit: str = ""
    n: int = 1
    searches: list[Search] = []


class BadPlan(Exception):  # noqa: N818 - it goes back to the model as a problem to mend
    """The form cannot be turned into steps. The message says why."""


def add_searches(
    plan: p.Plan,
    searches: list[Search],
    want: Want,
    within: int | None = None,
    retrievers: Container[str] = (),
) -> None:
    """`#1` in a search stands for the answer to the first."""
    first, searches = len(plan.steps), searches[:_MOST_SEARCHES]
    for n, search in enumerate(searches):
        after = tuple(sorted({first + int(m) - 1 for m in re.findall(r"#(\d)", search.question) if 0 < int(m) <= n}))
        question = search.question
        for number in after:
            question = question.replace(f"#{number - first + 1}", f"{{{number}}}")
        retriever = search.retriever if search.retriever in retrievers else ""
        wanted = want if n == len(searches) - 1 else "fact"
        among = None if after or retriever else within
        plan.add(Find(question, search.tool, wanted, among, after, retriever=retriever))


class Builder:
    def __init__(self, run: AskRun, form: Form, question: str) -> None:
        self.run, self.form, self.question, self.plan = run, form, question, p.Plan()
        self.unit = unit_named(form.unit) or ""

    async def build(self) -> p.Plan:
        form, plan = self.form, self.plan
        if form.answer not in OPS:
            if form.answer not in ("search", "explain"):
                raise BadPlan(f'"{form.answer}" is not a kind of answer.')
            await self._search()
            return plan
        index, op = self._index(), OPS[form.answer]
        chosen = await self._select(index)
        if form.group_by or op == "group":
            labels = plan.add(p.Extract(chosen, self._attribute(index, form.group_by or form.value, numeric=False)))
            if op in ("sum", "mean", "median"):
                plan.add(
                    p.Compute(
                        "group", labels, plan.add(p.Extract(chosen, self._attribute(index, form.value, True))), op
                    )
                )
            else:
                groups = plan.add(p.Compute("group", labels))
                if op in ("max", "min"):
                    plan.add(p.Compute(op, groups, n=max(form.n, 1)))
        elif op in ("count", "list"):
            plan.add(p.Compute(op, chosen))
        elif op == "share":
            plan.add(p.Compute(op, chosen, plan.add(p.Select(index.kind.name))))
        else:
            attribute = self._attribute(index, form.value, numeric=op not in ("compare", "value") or bool(self.unit))
            plan.add(p.Compute(op, plan.add(p.Extract(chosen, attribute)), n=max(form.n, 1)))
        return plan

    async def _search(self) -> None:
        form, plan = self.form, self.plan
        within = await self._select(self._index()) if form.kind and (form.conditions or form.names) else None
        is_yes_no = Words(self.question).low(0) in _YES_OR_NO and " or " not in self.question
        want: Want = "sentences" if form.answer == "explain" else "yes_no" if is_yes_no else "fact"
        add_searches(plan, form.searches or [Search(question=self.question)], want, within, self.run.retrievers)
        used = {number for step in plan.steps for number in p.inputs_of(step)}
        ends = [(step.question, n) for n, step in enumerate(plan.steps) if isinstance(step, Find) and n not in used]
        if len(ends) > 1 and want == "fact":
            plan.add(p.Join(tuple(ends)))

    def _index(self) -> KindIndex:
        vocabulary, name = self.run.vocabulary, singular(self.form.kind.lower())
        index = (
            kind_called(self.form.kind, vocabulary)
            or kind_called(name, vocabulary)
            or (vocabulary.files if name == FILE_KIND else None)
        )
        if index is None:
            raise BadPlan(
                f'There is no kind "{self.form.kind}". The kinds are: '
                f"{', '.join(i.kind.name for i in vocabulary.kinds[:12])}."
            )
        return index

    def _field(self, index: KindIndex, name: str) -> FieldInfo | None:
        return index.kind.fields.get(label_key(name)) if name else None

    def _attribute(self, index: KindIndex, name: str, numeric: bool) -> p.Attribute:
        if info := self._field(index, name):
            return p.Attribute(info.key, "length" if numeric and info.type == "list" else "value", self.unit)
        if not name:
            raise BadPlan("`value` must name a field, or be a question for each record.")
        dimensions = (dimension_of(self.unit),) if self.unit else ()
        ask = Ask(
            "quantity" if numeric else "text",
            name,
            index.kind.name,
            dimensions,
            self.unit,
            question=name * name.endswith("?"),
        )
        return p.Attribute(unit=self.unit, ask=ask)

    async def _select(self, index: KindIndex) -> int:
        tests = tuple(
            p.Negated(self._test(index, t)) if t.negate else self._test(index, t) for t in self.form.conditions
        )
        where: list[p.Condition] = [p.AnyOf(tests)] if self.form.any_of and len(tests) > 1 else list(tests)
        names: list[p.Condition] = []
        for name in self.form.names:
            found = [
                r
                async for r in self.run.view.records(f.all_of(index.kind.filter, f.Equals(f.NAME, (phrase_key(name),))))
            ]
            if not found and not any(phrase_key(name) in phrase_key(known) for known in index.kind.names):
                self.plan.refusal = ("not_found", f'No {index.kind.name} is called "{name}".')
            names.append(
                p.Named(tuple(r.id for r in found), tuple(r.name for r in found)) if found else p.NameHas(name)
            )
        where += names if len(names) < 2 else [p.AnyOf(tuple(names))]
        return self.plan.add(p.Select(index.kind.name, p.AllOf(tuple(where))))

    def _test(self, index: KindIndex, test: _Test) -> p.Condition:
        info, noun = self._field(index, test.field), index.kind.name
        quantity = next((Quantity(q.amount, q.unit) for q in find_quantities(test.value)), None)
        if test.op == "mentions":
            return p.Mentions(test.value)
        if test.op == "reads":
            return p.Reads(
                Ask(
                    "claim",
                    test.value,
                    noun,
                    question=test.value if test.value.endswith("?") else f"Is this true: {test.value}",
                )
            )
        if info is None:
            if test.op not in f.COMPARE or not quantity or len(test.field.split()) < 2:
                raise BadPlan(f'No {noun} has a field "{test.field}". To test the text, use the op reads.')
            ask = Ask(
                "quantity",
                test.field,
                noun,
                (quantity.dimension,),
                quantity.unit,
                question=test.field * test.field.endswith("?"),
            )
            return p.Reads(ask, ((test.op, quantity),))  # type: ignore[arg-type]
        if test.op in ("exists", "contains"):
            return FieldTest(info.key, "exists") if test.op == "exists" else FieldTest(info.key, "~", test.value)
        op: f.Comparison = test.op
        if info.type == "date":
            periods = (
                [Period(*period_of(int(test.value)))]
                if re.fullmatch(r"[1-9]\d{3}", test.value)
                else find_dates(test.value)
            )
            if periods:
                return FieldTest(info.key, op, periods[0])
        elif quantity and (info.type == "number" or (info.type == "list" and op != "=")):
            return FieldTest(info.key, op, quantity, "length" if info.type == "list" else "value")
        elif op == "=":
            truth = {"true": ("yes", "true", "y"), "false": ("no", "false", "n")}
            aliases = next((v for v in truth.values() if test.value.lower() in v and info.type == "boolean"), None)
            return FieldTest(info.key, "is", aliases or (test.value,))
        elif info.type == "version":
            return FieldTest(info.key, op, test.value)
        raise BadPlan(f'{info.label} holds {info.type}, so it cannot be {op} "{test.value}".')
