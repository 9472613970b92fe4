"""Plan a question about figures: a step to find each cell, and steps that compute with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from tallyhop.agent import plan as p
from tallyhop.agent.figures import defining
from tallyhop.agent.figures.accounting import has_measure, key_of, measure_named
from tallyhop.agent.figures.expressions import DIRECTED, Parser, Scope, Wanted, without_marks
from tallyhop.agent.figures.mentions import WHEN, WHO, Marked, When, Who, organisations
from tallyhop.agent.figures.request import Request, read_request
from tallyhop.agent.figures.rows import find_cells
from tallyhop.agent.figures.shelf import Opened, Report, Shelf
from tallyhop.agent.grammar.ground import Grounded
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.fiscal import Fiscal
from tallyhop.core.text import proper_names
from tallyhop.ingest.figures.columns import UNDATED
from tallyhop.tools.formula import Formula, Input, Operation, Percent, inputs_in, renumbered

_MOST_OPENED = 60  # reports for one question; each takes about half a second to read the first time
_MOST_CELLS = 200
_MOST_NAMED = 10
_RESTATED_FOR = 5  # years; a report's summary of earlier years goes no further back
_COMPARING = (
    r"\b(?:compar(?:e[ds]?|ison)(?: with| to)?|contrast|versus|vs|side by side|table|tabulate|trend|across|all|"
    r"both|(?:by|per) (?:year|company)|over time|between|with|or)\b"
)
_RANKING = (
    r"\b(?:(high(?:er|est)|larg(?:er|est)|great(?:er|est)|bigg(?:er|est)|more|most)|low(?:er|est)|small(?:er|"
    r"est)|less|least)\b"
)
_YES_OR_NO = r"(?i)(?:did|does|has|have|was|were|is|are)\b(?!.*\bor\b)"
_OPEN = (
    r"(?i)\W*(?:why|explain|describe|summari[sz]e|who|when|where|how (?:does|do|is|are))\b|.*\b(?:drove|drivers?|"
    r"caused?|reasons?|policy|say|said)\b"
)


@dataclass(frozen=True, slots=True)
class _Cell:
    """One figure of the answer, under its row and column."""

    row: str
    column: str
    name: str
    formula: Formula


async def plan_figures(run: Run, grounded: Grounded, shelf: Shelf, marked: Marked) -> p.Plan | None:
    """None unless every word of what is asked has a part in a formula over the reports' tables."""
    request = read_request(marked)
    key = key_of(without_marks(request.asked))
    if not key or re.match(_OPEN, request.asked) or not (marked.who or marked.when or has_measure(key)):
        return None
    if not marked.who and await _is_about_other_records(run, grounded, shelf):
        return None
    everyone = marked.who or organisations(shelf.reports)
    reports = _reports_to_read(everyone, marked)
    if len(reports) > _MOST_OPENED:
        refusal = f"{len(reports):,} reports could hold this figure. Name an organisation, or narrow them with --where."
        return p.Plan(refusal=("unclear", refusal)) if measure_named(key) else None
    planner = _Planner(marked, request, {report: await shelf.open(run, report) for report in reports})
    plan = planner.plan(everyone)
    if plan:
        return plan
    if strangers := _strangers(marked, request):
        is_figure = measure_named(key - key_of(" ".join(strangers))) and all(who.name for who in everyone)
        refusal = f"No report is from {strangers[0]}. There are reports from {_names(everyone)}."
        return p.Plan(refusal=("not_found", refusal)) if is_figure and len(shelf.reports) == run.catalog.files else None
    if not run.caller or len(everyone) > 1 or not marked.when:
        return None
    definition = await defining.by_model(run, run.caller, marked.spelled(request.asked), list(planner.opened.values()))
    request.definitions[key] = definition
    if definition and (plan := planner.plan(everyone)):
        plan.doubts.append(f'The model took the question to ask for "{definition}".')
    return plan


def _names(everyone: Sequence[Who]) -> str:
    names = [who.name or who.reports[0].name for who in everyone]
    return ", ".join(names[:_MOST_NAMED]) + " and others" * (len(names) > _MOST_NAMED)


def _strangers(marked: Marked, request: Request) -> list[str]:
    """Names in a question that names no organisation of ours."""
    names = [
        request.asked[start:end]
        for start, end in proper_names(request.asked)
        if start or "'s" in request.asked[: end + 2]
    ]
    return [] if marked.who else [name for name in names if not has_measure(key_of(name))]


async def _is_about_other_records(run: Run, grounded: Grounded, shelf: Shelf) -> bool:
    """ "Revenue in 2023" beside a table of orders with a revenue column is a question about the orders."""
    tokens = [(i, grounded.words[i]) for i in grounded.words.content()]
    ours = f.Equals(f.FILE, tuple(report.source_id for report in shelf.reports))
    for index in run.vocabulary.kinds:
        is_named = any(index is other for _, other in grounded.kinds) or any(n.score >= 1 for n in index.named(tokens))
        if is_named and not await run.view.count(f.all_of(index.kind.filter, ours)):
            return True
    return False


def _reports_to_read(everyone: Sequence[Who], marked: Marked) -> list[Report]:
    years = [period.year for when in marked.when for period in when.periods]
    reports = [report for who in everyone for report in who.reports]
    if not years:
        return [r for who in everyone for r in who.reports[: 1 if who.reports[0].period else None]]
    return [r for r in reports if not r.period or min(years) - 1 <= r.period.year <= max(years) + _RESTATED_FOR] or [
        who.reports[0] for who in everyone
    ]


class _Planner:
    def __init__(self, marked: Marked, request: Request, opened: dict[Report, Opened]) -> None:
        self.marked, self.request, self.opened = marked, request, opened
        self.parser = Parser(marked, request.definitions, self._has)
        self.notes, self.doubts = list(marked.notes), list(marked.doubts)
        self._known: dict[Wanted, bool] = {}

    def _has(self, wanted: Wanted) -> bool:
        """A label that is known stands for any period, so that a missing year is a gap and not a strange word."""
        if wanted not in self._known:
            measure = measure_named(key_of(wanted.term))
            opened = (self.opened[report] for report in wanted.who.reports if report in self.opened)
            self._known[wanted] = any(
                not (measure and measure.formula and found.doubts)
                for each in opened
                for found in find_cells(each, wanted.term, wanted.period if measure else None)[:1]
            )
        return self._known[wanted]

    def _is_tabled(self, cell: Input) -> bool:
        wanted = self.parser.wanted[cell.step]
        return any(find_cells(self.opened[r], wanted.term, None) for r in wanted.who.reports if r in self.opened)

    def _periods(self, who: Sequence[Who], every: bool) -> tuple[Fiscal, ...]:
        """With no period named: the newest that there is, or all of them for a comparison."""
        opened = [self.opened[report] for each in who for report in each.reports if report in self.opened]
        own = {report.period for each in who for report in each.reports if report.period}
        own = own or {o.report.period_of(cell.column) for o in opened for line in o.lines for cell in line.cells}
        ordered = sorted(own - {UNDATED}, key=lambda period: (period.order, not period.part))
        return tuple(ordered if every else ordered[-1:])

    def plan(self, everyone: Sequence[Who]) -> p.Plan | None:
        text, marked = self.request.asked.lower(), self.marked
        scope = self.parser.scope_of(text, Scope(tuple(everyone)))
        is_table = bool(re.search(rf"{_COMPARING}|\b(?:each|every)\b", text))
        ranking = re.search(_RANKING, text) if re.match(r"(?:in )?(?:which|what (?:year|company))\b", text) else None
        if not scope.when.periods:
            if marked.when:
                return None
            every = len(scope.who) == 1 and bool(
                ranking or re.search(r"\b(?:trend|over time|(?:by|per|each|every) year)\b", text)
            )
            scope = replace(scope, when=When(self._periods(scope.who, every), is_list=every))
            if not every and scope.when.periods:
                self.notes.append(f"the period as {scope.when.periods[0]}, the latest that is reported")
        if ranking:
            text = text.replace(ranking[0], " ", 1)
        if self.request.shown.is_percent:  # a change that is wanted in per cent is a relative one
            text = re.sub(
                r"(?<!% )(?<!percent )(?<!percentage )\b(change|increase|decrease|decline)\b(?!.*(?:margin|rate|% of))",
                r"% \1",
                text,
            )
        cells = self._cells(text, scope, is_split=bool(ranking))
        if not cells:
            return None
        if not marked.who and len(everyone) > 1 and len(cells) > 1:
            cells = [
                c
                for c in cells
                if all(self._has(self.parser.wanted[n]) for n in inputs_in(c.formula)) or is_table or ranking
            ]
            if len({cell.row for cell in cells}) > 1 and not (is_table or ranking):
                return p.Plan(refusal=("unclear", f"Whose figure is meant? There are reports from {_names(everyone)}."))
        if len(cells) == 1 and isinstance(cells[0].formula, Input) and not self._is_tabled(cells[0].formula):
            return None  # the text may say it
        is_ours = marked.who or any(self._has(self.parser.wanted[n]) for c in cells for n in inputs_in(c.formula))
        if not cells or not (is_ours or all(who.name for who in everyone)) or len(cells) > _MOST_CELLS:
            return None
        return self._steps(cells, "" if not ranking else "max" if ranking[1] else "min")

    def _cells(self, text: str, scope: Scope, is_split: bool) -> list[_Cell]:
        """One figure if the words make one. Else a figure for each organisation, period or measure."""
        plain = re.sub(_COMPARING, " ", text)
        by_who: list[tuple[Who, ...]] = [(who,) for who in scope.who]
        by_when = [When((period,)) for period in scope.when.periods]
        splits = [
            ([scope.who], [scope.when]),
            (by_who, [scope.when]),
            ([scope.who], by_when),
            (by_who, by_when),
        ]
        for wording, (whos, whens) in product(([text], [plain], _measures_in(text)), splits):
            if (is_split and len(whos) == len(whens) == len(wording) == 1) or len(whos) * len(whens) > _MOST_CELLS:
                continue
            cells = []
            for words, who, when in product(wording, whos, whens):
                own = WHO.sub(" ", words) if len(whos) > 1 else words
                own = WHEN.sub(" ", own) if len(whens) > 1 else own
                formula = self.parser.parse(own, Scope(who, when))
                if formula is None and len(whos) > 1 and len(wording) == 1 and not measure_named(key_of(own)):
                    formula = self._gap(own, who[0], when, scope)
                if formula is None or not any(True for _ in inputs_in(formula)):
                    break
                what = self._name(formula, words)
                whose = " and ".join(each.name or each.reports[0].name for each in who)
                period = str(when.periods[0]) + f" to {when.periods[-1]}" * (len(when.periods) > 1)
                row = " ".join([whose] * (len(whos) > 1 or len(wording) == 1) + [what] * (len(wording) > 1))
                cells.append(_Cell(row, period, what, formula))
            else:
                return cells
        return []

    def _gap(self, text: str, who: Who, when: When, scope: Scope) -> Formula | None:
        """A line item that only some of the organisations have is a gap for the others."""
        for other in scope.who:
            if isinstance(known := self.parser.parse(text, Scope((other,), when)), Input):
                return self.parser.input(replace(self.parser.wanted[known.step], who=who))
        return None

    def _name(self, formula: Formula, words: str) -> str:
        if isinstance(formula, Input):
            return self.parser.wanted[formula.step].term
        return _what(words)

    def _steps(self, cells: list[_Cell], pick: str) -> p.Plan:
        request, plan = self.request, p.Plan(accounted=True)
        named = self.marked.when[request.document].periods[0] if request.document is not None else None
        placed: dict[p.Figure, int] = {}
        parts, is_test = [], len(cells) == 1 and bool(re.match(_YES_OR_NO, request.asked))
        is_ordered = is_test and bool(re.search(rf"(?i)\b(?:{DIRECTED})\b", request.asked))
        for cell in cells:
            wanted = {n: self.parser.wanted[n] for n in inputs_in(cell.formula)}
            numbers = {}
            for n, each in wanted.items():
                last = max((w.period for w in wanted.values() if w.who == each.who), key=lambda period: period.order)
                own = [report for report in each.who.reports if report in self.opened]
                home = next((r.source_id for r in own if r.period == (named or last)), "")
                step = p.Figure(
                    each.term, each.who.name, each.period, tuple(report.source_id for report in own), home,
                    request.names_source or len(wanted) > 1, request.statements,
                )  # fmt: skip
                numbers[n] = placed[step] = placed[step] if step in placed else plan.add(step)
            formula = renumbered(cell.formula, numbers)
            if request.shown.is_percent and isinstance(formula, Operation):
                formula = Percent(formula)
            name = " ".join(filter(None, [cell.row, cell.column, cell.name * (cell.name not in cell.row)]))
            if is_test and not (is_ordered and _is_difference(formula)):
                plan.doubts.append("This gives the figure; it does not say yes or no.")
            last_step = p.Calculate(name, formula, request.shown, is_ordered and _is_difference(formula))
            parts.append((cell.row, cell.column, plan.add(last_step)))
        if len(parts) > 1:
            plan.add(p.Tabulate(cells[0].name if len({c.name for c in cells}) == 1 else "", tuple(parts), pick))
        used = {key_of(step.term) for step in placed} | set(map(key_of, self.parser.derived))
        for part in (part for text in request.ingredients for part in _measures_in(text) or [text]):
            measure = measure_named(key_of(without_marks(part)))
            if key_of(measure.name if measure else part) not in used:
                self.doubts.append(f'The formula does not use "{part.strip()}".')
        plan.dates = self.notes
        plan.notes = [f'{name} as "{formula}"' for name, formula in self.parser.derived.items()]
        plan.doubts += self.doubts + [f'This was not applied: "{clause}".' for clause in request.unheeded]
        return plan


def _is_difference(formula: Formula) -> bool:
    if isinstance(formula, Percent) and isinstance(formula.of, Operation) and formula.of.operator == "/":
        formula = formula.of.left
    return isinstance(formula, Operation) and formula.operator == "-"


def _measures_in(text: str) -> list[str]:
    """The parts of "revenue, net income and research and development"."""
    pieces = [piece for piece in re.split(r",| and ", re.sub(_COMPARING, ",", without_marks(text))) if key_of(piece)]
    parts: list[str] = []
    for piece in pieces:
        if (
            parts
            and measure_named(key_of(f"{parts[-1]} {piece}"))
            and not (measure_named(key_of(piece)) and key_of(piece) >= key_of(parts[-1]))
        ):
            parts[-1] += f" and {piece}"
        else:
            parts.append(piece)
    return parts if len(parts) > 1 else []


def _what(text: str) -> str:
    """What is asked for, without the words that ask."""
    words = without_marks(text).split()
    counted = [i for i, word in enumerate(words) if key_of(word) or word in "%()"]
    return " ".join(words[counted[0] : counted[-1] + 1]).strip(",") if counted else ""
