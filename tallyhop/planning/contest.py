"""Set the ranker's best reading beside the grammar's, and say what the chance of each is judged by."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tallyhop.answering.composing import absence
from tallyhop.answering.deriving import Queried
from tallyhop.answering.running import tried
from tallyhop.core import english as en
from tallyhop.core.question import Words
from tallyhop.core.text import phrase_key, words
from tallyhop.finding.steps import Compare, Find
from tallyhop.planning import plan as p
from tallyhop.planning.compiling import compile_step
from tallyhop.planning.ranked.candidates import Candidate
from tallyhop.planning.ranked.cues import union
from tallyhop.planning.ranked.links import Linked
from tallyhop.planning.ranked.query import Rows
from tallyhop.planning.ranked.scoring import Ranking, Reading, Weights, rank
from tallyhop.planning.ranked.ties import Mention
from tallyhop.run import Run

Route: TypeAlias = Literal["fields", "read", "search", "none"]
_READS = re.compile(r"\b(?:holds|read|about|theme)\(")
_NUMERAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class Contest:
    ranking: Ranking
    plan: p.Plan
    """The grammar's."""
    route: Route
    sql: str
    result: Queried | None
    """Of the grammar's plan, where fields alone give it."""
    shared: Reading | None
    """The ranker's reading that has the same result."""

    @property
    def best(self) -> Candidate:
        return self.ranking.readings[0].candidate

    @property
    def is_agreed(self) -> bool:
        return self.shared is self.ranking.readings[0]

    def signs(self) -> dict[str, float]:
        """None of them knows a word or a collection."""
        ranking, plan = self.ranking, self.plan
        best, proposal = ranking.readings[0], ranking.proposal
        candidate, roles = best.candidate, proposal.linked.roles
        sheet, rows = candidate.selection.view.sheet, candidate.result
        is_firm = not plan.doubts and not (self.result and (self.result.doubts or self.result.unsure))
        grammar = f"{self.route} {'firm' if is_firm else 'doubtful'}"
        unused = Counter(roles[i] for i in proposal.unused(candidate))
        unknown = [i for i in proposal.unused(candidate) if roles[i] in ("word", "amount")]
        signs = {
            "always": 1, "odds": _odds(best.chance), "chance": best.chance, "own chance": best.own_chance,
            "runner-up": ranking.readings[1].chance if len(ranking.readings) > 1 else 0, "score": best.score / 10,
            "elsewhere": ranking.elsewhere, "elsewhere odds": _odds(ranking.elsewhere), grammar: 1,
            f"{grammar}, agreed": self.is_agreed, f"{grammar}, prose": sheet.has_prose,
            f"{self.route}, elsewhere": ranking.elsewhere, f"{self.route}, ranker reads": candidate.reads_prose,
            f"{self.route}, odds": _odds(best.chance), "shared": self.shared.chance if self.shared else 0,
            "shared at all": bool(self.shared), "prose": sheet.has_prose, "tables": len(proposal.linked.tables) > 1,
            f"shape {candidate.head.shape}": 1, "filters": len(candidate.selection.filters),
            "joins": len(candidate.joins), "far-fetched": candidate.head.doubt + candidate.selection.doubt,
            "length": len(roles) / 10,
            "empty": not rows or rows[0][0] in (None, 0), "rows": min(len(rows), 3) / 3, "nothing unused": not unused,
            "by place": any(term.how == "row" for term in candidate.head.terms), "loose words": roles.count("word") / 2,
            f"{self.route}, unknown name": any(map(proposal.linked.words.is_proper, unknown)),
            f"{self.route}, unused words": min(unused["word"], 3),
        }  # fmt: skip
        signs |= {f"unused {role}": min(count, 2) for role, count in unused.items()}
        signs |= {f"filter {each.sort.split()[0]}": 1 for each in candidate.selection.filters}
        signs |= {f"{self.route}, {name}": sign for name, sign in self._grammars_signs().items()}
        signs |= {f"unused word {place}": 1 for place in (place_of(candidate, proposal.linked, i) for i in unknown)}
        return {name: float(sign) for name, sign in signs.items()}

    def dropped(self) -> list[Mention]:
        """The whole names of columns that the grammar's query does not have."""
        linked, said = self.ranking.proposal.linked, f" {phrase_key(self.sql)} "
        named = [(each, x) for each, own in linked.columns.items() for x in own if x.fit == "exact all"]
        kept = union(x.tokens for each, x in named if f" {phrase_key(each.name)} " in said)
        kept |= union(x.tokens for own in linked.tables.values() for x in own)
        return [x for _, x in named if not x.tokens & kept]

    def _grammars_signs(self) -> dict[str, float]:
        """How far its query departs from what the words are linked to."""
        linked = self.ranking.proposal.linked
        topics = re.findall(r"\b(?:holds|read)\(\w+, '((?:[^']|'')*)'", self.sql)
        read = {word for topic in topics for word in words(topic)}
        roles = Counter(role for i, role in enumerate(linked.roles) if linked.words.low(i) in read)
        tests = [leaf for test in p.tests_in(self.plan) for leaf in p.leaves(test)]
        return {
            "readings": min(len(set(topics)), 3) / 2,
            "reads a link": min(sum(roles[role] for role in ("value", "amount", "column", "table", "top", "count")), 3)
            / 2,
            "reads words": min(roles["word"] + roles["alike"] + roles["part"], 4) / 2,
            "made-up claim": any(topic.startswith("is a") or topic == "value" for topic in topics),
            "idle test": any(isinstance(leaf, p.FieldTest) and leaf.op == "exists" for leaf in tests),
            "word in names": any(isinstance(leaf, p.NameHas) for leaf in tests),
            "drops a column": bool(self.dropped()),
            "fewer tests": len(tests) < len(self.best.selection.filters),
            "no count": linked.opening == "how many" and not re.search(r"\b(?:count|sum)\(", self.sql),
            "no groups": self.best.head.is_grouped and " GROUP BY " not in self.sql,
        }


def place_of(candidate: Candidate, linked: Linked, i: int) -> str:
    """A word beside a column's name, or a verb before a value, is seldom a condition of its own."""
    used = [linked.roles[n] for n in (i - 1, i + 1) if 0 <= n < len(linked.words) and candidate.tokens >> n & 1]
    is_verb = linked.words.low(i).endswith("ed") or linked.words.low(i) in en.IRREGULAR_VERBS
    if i > linked.aside:
        return "aside"
    if is_verb:
        return "before a value" if {"value", "amount"} & set(linked.roles[i + 1 : i + 4]) else "a verb"
    return "by a column" if "column" in used else "by a value" if "value" in used else "alone"


def _odds(chance: float) -> float:
    return math.log((chance + 0.003) / (1.003 - chance)) / 3


def chance_of(signs: Mapping[str, float], weights: Weights) -> float:
    return 1 / (1 + math.exp(-sum(weights.get(name, 0) * sign for name, sign in signs.items())))


def _plain(cell: object) -> object:
    if isinstance(cell, bool) or cell in ("true", "false"):
        return "yes" if cell in (True, "true") else "no"
    text = ", ".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell)
    return f"{float(text):.6g}" if _NUMERAL.fullmatch(text) else phrase_key(text.removesuffix(" 00:00:00"))


def _columns(rows: Sequence[Sequence[object]]) -> list[Counter[object]]:
    return [Counter(map(_plain, column)) for column in zip(*rows, strict=True)]


def agrees(rows: Rows, result: Queried) -> bool:
    """Whether a query's result has all that a candidate would give."""
    own = result.executed.output.rows
    if len(rows) == 1 == len(rows[0]) and result.value is not None:
        cell = rows[0][0]  # a column may hold millions, where the result is in ones
        scaled = [cell * scale for scale in (1e3, 1e6, 1e9)] if isinstance(cell, float) else []
        return _plain(result.value) in map(_plain, [cell, *scaled])
    return len(rows) == len(own) and all(column in _columns(own) for column in _columns(rows))


async def contest_of(run: Run, question: Words, plan: p.Plan, weights: Weights | None = None) -> Contest | None:
    if (ranking := await rank(run.corpus, question, weights)) is None:
        return None
    if plan.refusal or not plan.steps:
        return Contest(ranking, plan, "none", "", None, None)
    if any(isinstance(step, Find | Compare) for step in plan.steps):
        return Contest(ranking, plan, "search", "", None, None)
    last = plan.steps[-1]
    sql = await compile_step(run.corpus, plan, last.parts[0][1] if isinstance(last, p.Join) else len(plan.steps) - 1)
    if _READS.search(sql):
        return Contest(ranking, plan, "read", sql, None, None)
    result = await tried(run, sql)
    shared = next(
        (
            x
            for x in ranking.readings
            if result and any(agrees(rows, result) for rows in (x.candidate.result, x.candidate.members))
        ),
        None,
    )
    return Contest(ranking, plan, "fields" if result and not absence(result) else "none", sql, result, shared)
