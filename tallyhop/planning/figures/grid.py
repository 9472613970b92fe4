"""Lay out the figures that a question asks for by organisation, period and measure, and give each its steps."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from tallyhop.core.fiscal import Fiscal
from tallyhop.core.formula import Formula, Input, Operation, Percent, inputs_in, renumbered
from tallyhop.ingest.figures.columns import UNDATED
from tallyhop.planning import plan as p
from tallyhop.planning.builder import PlanBuilder
from tallyhop.planning.figures.expressions import DIRECTED, Parser, Scope, Wanted, trimmed, without_marks
from tallyhop.planning.figures.mentions import WHEN, WHO, Marked, When, Who
from tallyhop.planning.figures.request import Request
from tallyhop.planning.figures.rows import find_cells
from tallyhop.reading.accounting import key_of, measure_named
from tallyhop.reading.reports import Opened, Report

_MOST_CELLS = 200
_MOST_NAMED = 10
_COMPARING = (
    r"\b(?:compar(?:e[ds]?|ison)(?: with| to)?|contrast|versus|vs|side by side|table|tabulate|trend|across|all|"
    r"both|(?:by|per) (?:year|company)|over time|between|with|or)\b"
)
_RANKING = (
    r"\b(?:(high(?:er|est)|larg(?:er|est)|great(?:er|est)|bigg(?:er|est)|more|most)|low(?:er|est)|small(?:er|"
    r"est)|less|least)\b"
)
_YES_OR_NO = r"(?i)(?:did|does|has|have|was|were|is|are)\b(?!.*\bor\b)"


@dataclass(frozen=True, slots=True)
class _Cell:
    """One figure of the answer, under its row and column."""

    row: str
    column: str
    name: str
    formula: Formula


def names_of(everyone: Sequence[Who]) -> str:
    names = [who.name or who.reports[0].name for who in everyone]
    return ", ".join(names[:_MOST_NAMED]) + " and others" * (len(names) > _MOST_NAMED)


class Grid:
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
                return p.Plan(
                    refusal=("unclear", f"Whose figure is meant? There are reports from {names_of(everyone)}.")
                )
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
        return trimmed(without_marks(words), also="%()")

    def _steps(self, cells: list[_Cell], pick: str) -> p.Plan:
        request, plan = self.request, PlanBuilder()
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
        plan.notes = [f'{name} as "{formula}"' for name, formula in self.parser.derived.items()]
        plan.doubts += self.doubts + [f'This was not applied: "{clause}".' for clause in request.unheeded]
        return replace(plan.built(), dates=self.notes)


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
