"""Let a chat model plan. It fills in a flat form, which small models manage, and code builds the steps."""

import re
from collections.abc import Container, Mapping
from typing import Literal

from pydantic import BaseModel, ValidationError

from tallyhop.agent import plan as p
from tallyhop.agent.caller import STRING, Caller, NoReply, fitting, object_schema, one_of
from tallyhop.agent.grammar.ground import Grounded, kind_called
from tallyhop.agent.grammar.tokens import Words
from tallyhop.agent.grammar.vocabulary import KindIndex
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.dates import Period, find_dates, period_of
from tallyhop.core.quantities import Quantity, find_quantities
from tallyhop.core.text import clip, content_stems, label_key, phrase_key, singular
from tallyhop.core.tokens import count_tokens
from tallyhop.core.units import dimension_of, unit_named
from tallyhop.store.protocol import Mode
from tallyhop.tools.compute import Op
from tallyhop.tools.metadata import FieldTest
from tallyhop.tools.scan import Ask

_REPLY_TOKENS = 200
_MOST_SEARCHES = 4
_OPS: dict[str, Op] = {
    "count": "count", "list": "list", "share": "share", "sum": "sum", "mean": "mean", "median": "median",
    "highest": "max", "lowest": "min", "group": "group", "compare": "compare", "value": "value",
}  # fmt: skip
_TESTS = ("=", "<", "<=", ">", ">=", "contains", "exists", "mentions", "reads")
_TOOLS = one_of("hybrid", "keyword", "vector")
SEARCHES = {"type": "array", "items": object_schema(question=STRING, tool=_TOOLS)}
_FORM = {
    "answer": one_of(*_OPS, "search", "explain"),
    "kind": STRING,
    "names": {"type": "array", "items": STRING},
    "conditions": {
        "type": "array",
        "items": object_schema(field=STRING, op=one_of(*_TESTS), value=STRING, negate={"type": "boolean"}),
    },
    "any_of": {"type": "boolean"},
    "value": STRING,
    "group_by": STRING,
    "unit": STRING,
    "n": {"type": "integer"},
}
_SCHEMA = object_schema(**_FORM, searches=SEARCHES)


class _Test(BaseModel, coerce_numbers_to_str=True):
    field: str = ""
    op: Literal["=", "<", "<=", ">", ">=", "contains", "exists", "mentions", "reads"]
    value: str = ""
    negate: bool = False


class Search(BaseModel):
    question: str
    tool: Mode = "hybrid"
    retriever: str = ""


class _Form(BaseModel):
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
    pass


async def plan_by_model(run: Run, caller: Caller, grounded: Grounded, problems: list[str]) -> p.Plan:
    """Raises NoReply if the model gave no form, and BadPlan if the form cannot be turned into steps."""
    question = grounded.words.text
    catalog = _catalog_lines(run, question)
    named = [
        f"{record.name} ({kind.name})"
        for n in grounded.names
        for record in n.records[:2]
        if (kind := run.catalog.kind_of(record))
    ]
    grounding = clip(f"Records named in it: {', '.join(named)}", 200) if named else ""
    mend = clip(f"Your last plan was refused. {' '.join(problems)}", 400) if problems else ""

    def fill(room: int) -> Mapping[str, str]:
        room = min(room - count_tokens(question + grounding + mend), 400 if caller.is_small else 3000)
        return {
            "catalog": "\n".join(fitting(catalog, room)),
            "question": question,
            "grounding": grounding,
            "problems": mend,
        }

    try:
        form = _Form.model_validate(await caller.json("plan", fill, _REPLY_TOKENS, _schema(run)))
    except ValidationError as error:
        raise NoReply("its plan did not follow the schema") from error
    return await _Builder(run, form, question).build()


def _schema(run: Run) -> dict[str, object]:
    if not run.retrievers:
        return _SCHEMA
    search = object_schema(question=STRING, tool=_TOOLS, retriever=one_of("", *run.retrievers))
    return object_schema(**_FORM, searches={"type": "array", "items": search})


def _catalog_lines(run: Run, question: str) -> list[str]:
    """The kinds and retrievers, then fields: first those that share words with the question, then the fullest."""
    asked = set(content_stems(question))
    tokens = list(enumerate(Words(question).tokens))
    lines = [
        f"kind {i.kind.name}: {i.kind.count} records, such as {clip('; '.join(i.kind.names[:2]), 80)}"
        for i in run.vocabulary.kinds[:12]
    ]
    lines += [
        f'other source, searched if a search has "retriever": "{name}": {clip(retriever.description, 300)}'
        for name, retriever in run.retrievers.items()
    ]
    fields = []
    for index in run.vocabulary.kinds:
        named = {naming.info.key: naming.score for naming in index.named(tokens)}
        for info in (info for info in index.fields if info.key[0] != "@"):
            hits = [value for value in info.values if asked & set(content_stems(value))][:4]
            shown = [
                clip(value, 30) for value in dict.fromkeys([*hits, *list(info.values)[: 0 if info.ordered else 6]])
            ]
            line = f"{index.kind.name} field {clip(info.name, 60)!r}: {info.type} {info.unit} {', '.join(shown[:7])}"
            fields.append(
                (named.get(info.key, 0) + bool(hits) + info.count / index.kind.count / 2, " ".join(line.split()))
            )
    return lines + [line for _, line in sorted(fields, key=lambda pair: -pair[0])]


def add_searches(
    plan: p.Plan,
    searches: list[Search],
    want: Literal["fact", "name", "sentences", "yes_no"],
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
        plan.add(p.Find(question, search.tool, wanted, among, after, retriever=retriever))


class _Builder:
    def __init__(self, run: Run, form: _Form, question: str) -> None:
        self.run, self.form, self.question, self.plan = run, form, question, p.Plan()
        self.unit = unit_named(form.unit) or ""

    async def build(self) -> p.Plan:
        form, plan = self.form, self.plan
        if form.answer not in _OPS:
            if form.answer not in ("search", "explain"):
                raise BadPlan(f'"{form.answer}" is not a kind of answer.')
            within = await self._select(self._index()) if form.kind and (form.conditions or form.names) else None
            is_yes_no = Words(self.question).low(0) in (
                "is",
                "are",
                "was",
                "were",
                "do",
                "does",
                "did",
                "has",
                "have",
                "can",
            )
            want: Literal["fact", "sentences", "yes_no"] = (
                "sentences"
                if form.answer == "explain"
                else "yes_no"
                if is_yes_no and " or " not in self.question
                else "fact"
            )
            add_searches(plan, form.searches or [Search(question=self.question)], want, within, self.run.retrievers)
            finds = [n for n, step in enumerate(plan.steps) if isinstance(step, p.Find)]
            ends = [n for n in finds if not any(n in p.inputs_of(step) for step in plan.steps)]
            if len(ends) > 1 and want == "fact":
                plan.add(p.Join(tuple((plan.steps[n].question, n) for n in ends)))  # type: ignore[union-attr]
            return plan
        index, op = self._index(), _OPS[form.answer]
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

    def _index(self) -> KindIndex:
        vocabulary, name = self.run.vocabulary, singular(self.form.kind.lower())
        index = (
            kind_called(self.form.kind, vocabulary)
            or kind_called(name, vocabulary)
            or (vocabulary.files if name == p.FILES else None)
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
