"""Lay an outline and its answers out as a document."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from tallyhop.batch.setup import Setup
from tallyhop.batch.staleness import Corpus
from tallyhop.core.answer import Answer
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.text import plural
from tallyhop.reports.document import Block, Cell, Document, Figure, Heading, Paragraph, Section, Table, clean
from tallyhop.reports.findings import Finding, Sources
from tallyhop.reports.outline import Chapter, Grid, Outline, Part
from tallyhop.reports.spec import Ask

_MOST_FIGURES = 4  # that are picked where the spec names none: one row of them
_MOST_SKIPPED = 20


@dataclass(frozen=True, slots=True)
class Provenance:
    """What a report was made from."""

    spec: str
    setup: Setup
    corpus: Corpus
    catalog: CatalogSummary
    time: datetime


class Layout:
    def __init__(self, outline: Outline, answers: dict[str, Answer], made: Provenance) -> None:
        self._outline, self._made = outline, made
        self._answers = ChainMap(dict(_doubted(outline, answers)), answers)
        self._sources = Sources()

    def document(self) -> Document:
        outline, made = self._outline, self._made
        figures = [
            Figure(clean(ask.label or ask.question), self._finding(ask.question).cell()) for ask in self._figures()
        ]
        sections = [*map(self._section, outline.chapters), self._gaps()]
        files = f"{made.catalog.files:,} {'file' if made.catalog.files == 1 else 'files'}"
        subtitle = f"{made.time.day} {made.time:%B %Y} · from {files} · numbers in brackets refer to the sources"
        return Document(
            clean(outline.title), subtitle, _paragraphs(outline.text), figures, sections, self._sources.quotes,
            self._about(),
        )  # fmt: skip

    def statements(self) -> list[Cell]:
        """Each certain finding in a line, for a model to sum up."""
        asks = [*self._outline.figures, *(x for c in self._outline.chapters for part in c.parts for x in part.asks)]
        cells = {clean(ask.label or ask.question): self._finding(ask.question).cell() for ask in asks}
        return [Cell(f"{title} {cell.text}", cell.refs) for title, cell in cells.items() if not cell.is_doubt]

    def _finding(self, question: str) -> Finding:
        answer = self._answers[question]
        kinds = {kind for c in answer.citations for kind in self._made.corpus.kinds.get(c.source, ())}
        noun = clean(kinds.pop()) if len(kinds) == 1 else "record"
        return Finding(answer, self._sources, (noun, plural(noun)))

    def _figures(self) -> list[Ask]:
        """Those of the spec, or else the first answers that are numbers."""
        parts = [part for chapter in self._outline.chapters for part in chapter.parts if not part.is_repeat]
        numbers = [ask for part in parts for ask in part.asks if self._finding(ask.question).is_figure]
        return self._outline.figures or numbers[:_MOST_FIGURES]

    def _section(self, chapter: Chapter) -> Section:
        blocks: list[Block] = [*_paragraphs(chapter.text)]
        for part in chapter.parts:
            if part.heading:
                blocks.append(Heading(clean(part.heading), new_page=part.new_page))
            blocks += [*_paragraphs(part.text), *self._asks(part), *self._grid(part.grid)]
        return Section(clean(chapter.title), blocks, chapter.new_page)

    def _asks(self, part: Part) -> list[Block]:
        """Short answers that have labels, or that repeat, stand together in one table."""

        def is_row(ask: Ask) -> bool:
            return bool(ask.label or part.is_repeat) and self._finding(ask.question).is_short

        blocks: list[Block] = []
        for are_rows, asks in groupby(part.asks, key=is_row):
            titled = [(clean(ask.label or ask.question), self._finding(ask.question), ask.chart) for ask in asks]
            if are_rows:
                blocks.append(Table([], [[Cell(title), finding.cell()] for title, finding, _ in titled]))
                continue
            for title, finding, chart in titled:
                blocks += [Heading(title, 4 if part.heading else 3), *finding.blocks(title, chart)]
        return blocks

    def _grid(self, grid: Grid | None) -> list[Block]:
        if grid is None:
            return []
        rows = [[Cell(clean(name)), *(self._finding(question).cell() for question in row)] for name, row in grid.rows]
        return [Table([clean(heading) for heading in grid.headings], rows)] if rows else [*_paragraphs("None.")]

    def _gaps(self) -> Section:
        parts = [(chapter, part) for chapter in self._outline.chapters for part in chapter.parts]
        asks = [*self._outline.figures, *(ask for _, part in parts for ask in part.asks)]
        gaps = list(
            {(ask.label if ask.sql else ask.question): self._finding(ask.question).gap() for ask in asks}.items()
        )
        for chapter, part in parts:
            gaps += self._gaps_of_grid(part.heading or chapter.title, part.grid) if part.grid else []
        rows = [[Cell(clean(subject)), Cell(clean(gap))] for subject, gap in gaps if gap]
        blocks: list[Block] = [Table(["Question", "What is open"], rows)] if rows else []
        if skipped := self._made.catalog.skipped:
            files = [[Cell(clean(each.source)), Cell(clean(each.reason))] for each in skipped[:_MOST_SKIPPED]]
            blocks.append(Table([f"Files that could not be read ({len(skipped):,})", "Reason"], files))
        return Section("What could not be established", blocks or [*_paragraphs("Every question was answered.")])

    def _gaps_of_grid(self, title: str, grid: Grid) -> Iterator[tuple[str, str]]:
        """For each column, the rows that are open for the same reason stand together."""
        for column, heading in enumerate(grid.headings[1:]):
            names: dict[str, list[str]] = {}
            for name, questions in grid.rows:
                if gap := self._finding(questions[column]).gap():
                    names.setdefault(gap, []).append(name)
            yield from ((f"{title}: {heading}", f"{', '.join(own)}. {gap}") for gap, own in names.items())

    def _about(self) -> Section:
        made, setup = self._made, self._made.setup
        usages = [self._answers[question].usage for question in dict.fromkeys(self._outline.questions())]
        tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
        facts = {
            "Made": f"{made.time:%Y-%m-%d %H:%M %Z}, by Tallyhop {setup.version}",
            "Spec": made.spec,
            "Corpus version": made.corpus.version,
            "Corpus": f"files: {made.catalog.files:,}; records: {made.catalog.records:,}",
            "Models": "; ".join(f"{role}: {name}" for role, name in setup.models.items()),
            "Settings": "; ".join(f"{name}: {value}" for name, value in setup.settings.items()),
            "Work": f"questions: {len(usages):,}; chat model tokens: {tokens:,}",
        }
        return Section("About this report", [Table([], [[Cell(k), Cell(clean(v))] for k, v in facts.items()])])


def _doubted(outline: Outline, answers: Mapping[str, Answer]) -> Iterator[tuple[str, Answer]]:
    """A cell that quotes only the records of other rows may hold a neighbour's value, so it is not certain."""
    for grid in filter(None, (part.grid for chapter in outline.chapters for part in chapter.parts)):
        names = {name for name, _ in grid.rows}
        for name, question in ((name, question) for name, row in grid.rows for question in row):
            answer = answers[question]
            is_foreign = [c.record != name and c.record in names and name not in c.quote for c in answer.citations]
            if answer.status in ("answered", "partial") and is_foreign and all(is_foreign):
                doubt = {"status": "partial", "warnings": ["The quote is from another row's record."]}
                yield question, answer.model_copy(update=doubt)


def _paragraphs(text: str) -> list[Paragraph]:
    return [Paragraph([Cell(clean(part))]) for part in text.split("\n\n") if part.strip()]
