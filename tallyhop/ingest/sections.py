"""Find runs of like sections: the twenty products of a catalogue, but not its preface or its appendix."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mean, median, pstdev

from tallyhop.core.dates import find_dates
from tallyhop.core.filters import SECTION
from tallyhop.core.text import content_stems, label_key, words, wordset
from tallyhop.ingest.document import Document
from tallyhop.ingest.labels import find_labelled
from tallyhop.ingest.naming import clean_title, shared_word

# Headings that organise a text, rather than name a thing in it.
_APPARATUS = wordset(
    """abstract acknowledgements acknowledgments about annex appendix background bibliography conclusion
    conclusions contents copyright definitions disclaimer discussion faq footnotes foreword general glossary index
    introduction legal methods motivation notes overview preamble preface purpose rationale references results
    scope summary"""
)
_DIVISIONS = wordset("chapter section part article step item note table figure page slide phase level stage option")
_CODE = re.compile(r"\b[A-Z]{1,5}-?\d+[A-Z]*\b|#\d+")
_LEAST_COVER = 0.4  # of the text; below it the sections are a detail of a document that is about something else
_LEAST_RUN = 0.1  # of the text, for each run where there are several
_MOST = 0.6  # "most of the sections"


@dataclass(eq=False, slots=True)
class Section:
    title: str
    level: int
    first: int
    """The index of its heading among the blocks."""
    body_end: int = 0
    end: int = 0
    """The index after its last block, subsections included."""
    parent: "Section | None" = None
    children: "list[Section]" = field(default_factory=list)

    def ancestors(self) -> "list[Section]":
        return [self.parent, *self.parent.ancestors()] if self.parent else []

    def inside(self, others: "set[Section]") -> bool:
        return not others.isdisjoint(self.ancestors())


def outline(document: Document) -> list[Section]:
    sections: list[Section] = []
    open_: list[Section] = []
    total = len(document.blocks)
    for i, block in enumerate(document.blocks):
        if block.kind == "heading":
            if sections:
                sections[-1].body_end = i
            while open_ and open_[-1].level >= block.level:
                open_.pop().end = i
            section = Section(clean_title(block.title), block.level, i, total, total, open_[-1] if open_ else None)
            if section.parent:
                section.parent.children.append(section)
            sections.append(section)
            open_.append(section)
    return sections


class Runs:
    """The runs of one document. Shared labels are the best evidence, then headings, then shared wording."""

    def __init__(self, document: Document, sections: Sequence[Section]) -> None:
        self._document, self._sections = document, sections
        self._titles = Counter(label_key(section.title) for section in sections)

    def find(self, has_header: bool) -> list[list[Section]]:
        """A document with a header of its own describes one thing, so it takes stronger evidence to split."""
        cover = 2 * _LEAST_COVER if has_header else _LEAST_COVER
        by_labels = [run for run in self._by_labels(has_header) if self._cover(run) >= _LEAST_RUN]
        if self._cover([section for run in by_labels for section in run]) >= cover:
            return by_labels
        for level in sorted({section.level for section in self._sections}):
            peers = [s for s in self._sections if s.level == level and s.end > s.first + 1 and self._names_a_thing(s)]
            run = self._by_headings(peers, has_header) or ([] if has_header else self._by_wording(peers))
            if self._cover(run) >= cover:
                return [run]
        return []

    def text(self, section: Section) -> str:
        blocks = self._document.blocks
        return self._document.text[blocks[section.first].end : blocks[section.end - 1].end]

    def _cover(self, run: Sequence[Section]) -> float:
        members = set(run)
        outer = (s for s in run if not s.inside(members))
        return sum(len(s.title) + len(self.text(s)) for s in outer) / len(self._document.text)

    def _names_a_thing(self, section: Section) -> bool:
        parts = words(section.title)
        if not parts or self._titles[label_key(section.title)] > 2 or parts[0] in ("appendix", "annex"):
            return False
        return not (len(parts) <= 3 and parts[0] in _APPARATUS) and parts[-1] != "contents"

    def _signature(self, section: Section) -> set[str]:
        """Its labels, and the titles and labels of subsections that recur through the document."""
        blocks = self._document.blocks[section.first : section.body_end]
        found = {label_key(cell.label) for cell in find_labelled(self._document.text, blocks)} - {SECTION}
        for child in section.children:
            if self._titles[label_key(child.title)] > 2:
                found |= {f"#{label_key(child.title)}", *self._signature(child)}
        return found

    def _by_labels(self, has_header: bool) -> Iterator[list[Section]]:
        left = {s: labels for s in self._sections if self._names_a_thing(s) and (labels := self._signature(s))}
        taken: set[Section] = set()
        while left:
            seed, count = min(Counter(x for xs in left.values() for x in xs).items(), key=lambda kv: (-kv[1], kv[0]))
            if count < 2:
                return
            shared = Counter(label for labels in left.values() if seed in labels for label in labels)
            common = {label for label, n in shared.items() if n > count / 2}
            run = [s for s, labels in left.items() if len(labels & common) * 2 >= len(common)]
            kinds = _split_unlike(run, left, common)
            left = {s: labels for s, labels in left.items() if seed not in labels and s not in run}
            real = sum(not label.startswith("#") for label in common)
            for kind in kinds:
                enough = len(kind) >= 4 and real >= 2 if has_header else len(kind) >= (2 if real >= 3 else 3)
                if enough and not kind[0].inside(taken):
                    taken.update(kind)
                    yield self._with_peers(kind, taken, doubt=real >= 3)

    def _with_peers(self, run: list[Section], taken: set[Section], doubt: bool = False) -> list[Section]:
        """Add the sections that lack the run's mark, but stand among its members and read like them."""
        places = {(s.parent, s.level) for s in run}
        holders = {above for s in taken for above in s.ancestors()}
        peers = [
            s for s in self._sections
            if (s.parent, s.level) in places and s not in taken and s not in holders and self._names_a_thing(s)
        ]  # fmt: skip
        if not peers:
            return run
        likeness = self._likeness([*run, *peers], run)
        typical = median(likeness[s] for s in run)
        between = range(run[0].first, run[-1].first)
        like = [s for s in peers if likeness[s] >= typical * (0.5 if s.first in between and not doubt else 0.9) > 0]
        return sorted([*run, *like], key=lambda s: s.first)

    def _likeness(self, sections: Sequence[Section], run: Sequence[Section]) -> dict[Section, int]:
        """How many of the words that most of the run uses each section has."""
        stems = {s: set(content_stems(self.text(s))) for s in sections}
        spread = Counter(stem for s in run for stem in stems[s])
        usual = {stem for stem, n in spread.items() if n >= _MOST * len(run)}
        return {s: len(stems[s] & usual) for s in sections}

    def _by_headings(self, peers: Sequence[Section], codes_only: bool) -> list[Section]:
        """Headings that each carry a code or a date, or share a word: "Pump P-7", "Project Heron"."""
        shared = set() if codes_only else set(shared_word([s.title for s in peers])) - _DIVISIONS
        marked = [s for s in peers if _CODE.search(s.title) or find_dates(s.title) or shared & set(words(s.title))]
        if len(marked) < max(3, _MOST * len(peers)):
            return []
        return self._with_peers(marked, set(marked))

    def _by_wording(self, peers: Sequence[Section]) -> list[Section]:
        """Sections of like length that keep using the same words, or that each speak of their own heading."""
        if len(peers) < 5 or sum(words(s.title)[0] in _DIVISIONS for s in peers) > len(peers) / 2:
            return []
        lengths = [len(self.text(s)) for s in peers]
        if pstdev(lengths) > 0.5 * mean(lengths):
            return []
        likeness = self._likeness(peers, peers)
        typical = median(likeness.values())
        texts = [self.text(s) for s in peers]
        named = [s for s, text in zip(peers, texts, strict=True) if _speaks_of_itself(s.title, text, texts)]
        if len(named) >= _MOST * len(peers):
            return self._with_peers(named, set(named))
        vocabulary = median(len(set(content_stems(self.text(s)))) for s in peers)
        if typical < 4 or typical < 0.15 * vocabulary or self._is_clauses(peers):
            return []
        return [s for s in peers if likeness[s] >= typical / 2]

    def _is_clauses(self, peers: Sequence[Section]) -> bool:
        """Numbered sections with numbered paragraphs are the clauses of one text, and share its terms."""
        return sum(bool(re.search(r"^\s*\d+\.\d+\.? ", self.text(s), re.MULTILINE)) for s in peers) * 2 >= len(peers)


def _speaks_of_itself(title: str, text: str, all_texts: Sequence[str]) -> bool:
    """Whether a word of the heading is a proper name in its own text, and in few of the others."""
    names = [word for word in re.findall(r"\b[A-Z][\w'’]{2,}", title) if word.lower() not in text]
    return any(
        re.search(rf"\b{re.escape(name)}\b", text) and sum(name in t for t in all_texts) * 3 <= len(all_texts) + 1
        for name in names
    )


def _split_unlike(run: list[Section], labels: dict[Section, set[str]], common: set[str]) -> list[list[Section]]:
    """Two kinds may share some labels. Under different headings, each with labels of its own, they are two."""
    families: dict[Section | None, list[Section]] = {}
    for section in run:
        families.setdefault(section.parent, []).append(section)
    own = [set.intersection(*(labels[s] for s in family)) for family in families.values()]
    if len(own) > 1 and min(map(len, families.values())) >= 3:
        everywhere = set.intersection(*own)
        if all(len(mine - everywhere) >= len(everywhere) for mine in own) and len(everywhere) <= len(common):
            return list(families.values())
    return [run]
