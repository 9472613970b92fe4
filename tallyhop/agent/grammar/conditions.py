"""Read the conditions of a question. Words that no field accounts for become a test on the text."""

import re
from itertools import pairwise

from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.anchors import Anchor, Anchors, Bound
from tallyhop.agent.grammar.connectives import Part, combine, part_of
from tallyhop.agent.grammar.ground import Grounded, Name, Value, values_in
from tallyhop.agent.grammar.relative import relative_in
from tallyhop.agent.grammar.vocabulary import KindIndex
from tallyhop.agent.plan import Condition, Mentions, Named, NameHas, Negated, Plan, Reads, Refers, Select
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.catalog import Kind
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural, label_key, phrase_key, singular, stems
from tallyhop.tools.metadata import FieldTest
from tallyhop.tools.scan import Ask

RELATED = 0.42  # cosine above which a loose word is taken to restate the field or value beside it


class Conditions:
    def __init__(self, run: Run, grounded: Grounded, index: KindIndex, plan: Plan) -> None:
        self.run, self.grounded, self.index, self.plan = run, grounded, index, plan
        self.words = grounded.words
        self.anchors = Anchors(grounded, index)
        called = (singular(self.words.low(i)) for i, named in grounded.kinds if named is index)
        self.noun = next(called, index.kind.name)
        self.names: list[Name] = []
        """The records of this kind that the question names, in full or in part."""

    async def read(self, within: range, head: int | None = None) -> Condition:
        """All conditions in the unused words. `head` is the noun for what is selected."""
        words = self.words
        while words.take(en.ANYWHERE, within):
            pass
        relative = relative_in(self.anchors, self.names, within)
        joined = await self._joins(within, head) or await self._joins_own(within, head)
        joined += self._listed_by(within, head)
        if relative:
            opened = max((i for i in range(relative.at.start) if words.low(i) in en.JOINERS), default=within.start)
            joined.append(part_of(words, relative, range(opened, relative.at.stop)))
        values = await values_in(words, within, self.index, self.run.view)
        bounds = self.anchors.bounds(within)
        joints = set(words.free(within))  # where "or" joins conditions, and is not part of "or more"
        parts = joined
        for clause in self._clauses(within, head, values, bounds):
            parts += await self._clause(clause, head, values, [b for b in bounds if b.at[-1] in clause], parts)
        words.use(within)
        return combine(words, joints, sorted(parts, key=lambda part: part.at.start))

    async def _joins(self, within: range, head: int | None) -> list[Part]:
        """Conditions on another kind, as in "orders from Swedish customers", reached through a reference."""
        words = self.words
        for i, other in self.grounded.kinds:
            if other is self.index or i not in words.free(within) or (head is not None and i < head):
                continue
            links = [(info, False) for info in self.index.fields if info.refers_to == other.kind.name]
            links += [(info, True) for info in other.fields if info.refers_to == self.index.kind.name]
            start = next(
                (n + 1 for n in range(i - 1, within.start - 1, -1) if words[n].used or words.low(n) in STOPWORDS), i
            )
            goes_on = words.low(i + 1) not in en.AUXILIARIES | {"and", "or", "but", ","}
            phrase = range(start, within.stop if goes_on else i + 1)
            label = [at for n in self.anchors.namings(phrase) if i in n.tokens and n.score >= 0.9 for at in n.tokens]
            if len(links) != 1 or (not links[0][1] and set(words.content(phrase)) <= {i, *label}):
                continue
            words.use([i])
            where = await Conditions(self.run, self.grounded, other, self.plan).read(phrase, i)
            info, inverse = links[0]
            clause = range(within.start if head is None else head + 1, phrase.stop)
            if not inverse and info.type != "list":  # "not from X" is from something else, not from somewhere unknown
                inner = part_of(words, Anchor(phrase, where), clause).condition
                return [Part(phrase, Refers(info.key, self.plan.add(Select(other.kind.name, inner))))]
            test = Refers(info.key, self.plan.add(Select(other.kind.name, where)), inverse)
            return [part_of(words, Anchor(phrase, test), clause)]
        return []

    def _listed_by(self, within: range, head: int | None) -> list[Part]:
        """ "The spare parts", where another kind has a field of that name which refers to parts."""
        words = self.words
        if head is None or head - 1 not in words.content(within):
            return []
        for other in (index for index in self.run.vocabulary.kinds if index is not self.index):
            for naming in other.named([(i, words[i]) for i in (head - 1, head)]):
                if naming.info.refers_to == self.index.kind.name and naming.score >= 0.9 and len(naming.tokens) == 2:
                    words.use(naming.tokens)
                    test = Refers(naming.info.key, self.plan.add(Select(other.kind.name)), inverse=True)
                    return [Part(range(head - 1, head), test)]
        return []

    async def _joins_own(self, within: range, head: int | None) -> list[Part]:
        """Conditions on other records of this kind, as in "depend on a task that is overdue"."""
        words = self.words
        for naming in self.anchors.namings(within):
            if naming.info.refers_to != self.index.kind.name or naming.score < 0.75 or head is None:
                continue
            rest = range(max(naming.tokens) + 1, within.stop)
            nouns = {"something", "anything", *en.ANY_RECORD, *self.index.kind.nouns}
            noun = next((i for i in rest[:5] if singular(words.low(i)) in nouns and i != head), None)
            is_named = any(name.at.start in rest for name in self.grounded.names)
            if noun is not None and not is_named and rest.start > head and set(words.content(rest)) - {noun}:
                words.use([*naming.tokens, noun])
                is_inverse = (words.low(rest.start) == "by") != naming.info.key.endswith(" by")
                step = self.plan.add(Select(self.index.kind.name, await self.read(rest, noun)))
                anchor = Anchor(range(rest.start - 1, rest.stop), Refers(naming.info.key, step, is_inverse))
                return [part_of(words, anchor, range(head + 1, rest.stop))]
        return []

    async def _compare_by_meaning(self, bound: Bound, clause: range) -> Anchor | None:
        """In "seat 6 or more" the verb stands for a field. If it is not close to any, the choice is a guess."""
        words, value = self.words, bound.limits[0][1]
        said = [i for i in words.content(clause) if i not in bound.at]
        fields = [
            i for i in self.index.fields if i.type == "number" and not i.unit and not i.holds_years and i.key[0] != "@"
        ]
        if (
            not isinstance(value, Quantity)
            or value.unit
            or not 0 < len(said) <= 2
            or not fields
            or bound.limits[0][0] == "="
        ):
            return None
        scores = await self.run.searcher.similarity(words.say(said), [info.name for info in fields])
        info = fields[scores.index(max(scores))]
        reading = f'"{words.say(said)}" as {info.label}'
        if max(scores) >= RELATED:
            self.plan.notes.append(reading)
        elif max(scores) >= RELATED / 2:
            self.plan.doubts.append(f"No field is called so, so I took {reading}.")
        else:
            return None
        return self.anchors.compared_with(info, bound, tuple(said))

    def _clauses(self, within: range, head: int | None, values: list[Value], bounds: list[Bound]) -> list[range]:
        """Cut at the head, and wherever a new predicate starts. A list of plain words stays in one piece."""
        words = self.words
        wholes = [v.at for v in values if any(whole for held in v.options.values() for _, whole in held)]
        solid = [*wholes, *(b.at for b in bounds), *(n.at for n in self.grounded.names), *self.grounded.quotes]
        cuts = {within.start, within.stop}
        if head is not None and head in within and not any(head in at and head + 1 in at for at in wholes):
            cuts.add(head + 1)
        for i in words.free(within):
            low, following = words.low(i), words.low(i + 1)
            if any(at.start < i < at.stop for at in solid):
                continue
            if low == "with" and any(f"{words.low(i - 1)} > " in key for key in self.index.kind.fields):
                continue  # in "an engine with 90 kW", the noun is part of a field's name
            opened = max(cut for cut in cuts if cut <= i)
            in_phrase = words.low(opened) in ("with", "without", "that", "which", "of", "whose", "from", "in")
            if low == "that" and words.low(i - 1) in en.SAYING:  # what the text says is one claim
                break
            if low in ("and", "or", ","):
                rest = range(i + 1, min(within.stop, i + 6))
                is_predicate = following in en.AUXILIARIES | en.NEGATORS | en.JOINERS | {"also"} or following.endswith(
                    "ed"
                )
                is_field = any(b.at.start in rest for b in bounds) or any(
                    n.score > 0.9 for n in self.anchors.namings(rest[:3])
                )
                if is_predicate or (is_field and low != "or") or words.find(en.MENTION, rest[:2]):
                    cuts.add(i)
            elif (
                low in en.JOINERS
                or (
                    words.find(f"^(?:{en.MENTION})", range(i, within.stop))
                    and words.low(i - 1) not in en.NEGATORS
                    and bool(words.content(range(i + 1, within.stop)))
                )
                or (low in en.AUXILIARIES | en.MAIN_VERBS and in_phrase and words.content(range(opened, i)))
            ):
                cuts.add(i)
        return [range(start, end) for start, end in pairwise(sorted(cuts))]

    async def _clause(
        self, clause: range, head: int | None, values: list[Value], bounds: list[Bound], earlier: list[Part]
    ) -> list[Part]:
        words = self.words
        if found := self._phrase_test(clause):
            return [part_of(words, anchor, clause) for anchor in found]
        anchors = self.references(clause) or self._named_section(clause)
        loose: list[Bound] = []
        compared = {i for bound in bounds if bound.limits[0][0] != "=" for i in bound.at}
        for value in (
            v for v in values if len(v.at) > 1 and set(v.at) <= set(clause) - compared
        ):  # "Tier 2" is no amount
            self._try_value(value, clause, head, anchors, whole_only=True)
        for bound in (bound for bound in bounds if len(words.free(bound.at)) == len(bound.at)):
            if anchor := self.anchors.compare(bound, clause) or await self._compare_by_meaning(bound, clause):
                self._keep(anchor, anchors)
                is_tally = anchor.info and not anchor.info.unit and anchor.info.type in ("number", "list")
                noun = words.low(bound.at.stop)
                if is_tally and (is_plural(noun) or noun in en.ANYBODY or (noun and words.low(bound.at[-1]) == "one")):
                    words.use([bound.at.stop])  # in "500 people" the noun only says what the field counts
            else:
                loose.append(bound)
        if anchor := self.anchors.initial(clause):
            self._keep(anchor, anchors)
        for value in (v for v in values if set(v.at) <= set(clause)):
            self._try_value(value, clause, head, anchors, whole_only=False)
        if anchor := self.anchors.bare_field(clause):
            self._keep(anchor, anchors)
        words.use(i for anchor in anchors for i in anchor.naming)
        loose = [bound for bound in loose if len(words.free(bound.at)) == len(bound.at)]
        left = await self._unexplained(clause, anchors, earlier, {i for bound in loose for i in bound.at})
        if not left and not loose:
            return [part_of(words, anchor, clause) for anchor in anchors]
        is_modifier = head is not None and clause.stop <= head + 1
        if not is_modifier and not loose and len(left) == 1 and anchors and self._is_relation(left[0], anchors):
            return [part_of(words, anchor, clause) for anchor in anchors]
        kept = [anchor for anchor in anchors if is_modifier or not anchor.weak]
        for anchor in (anchor for anchor in anchors if anchor not in kept):
            words.use([*anchor.at, *anchor.naming], used=False)
            loose += [bound for bound in bounds if bound.at == anchor.at]
        return [part_of(words, anchor, clause) for anchor in kept] + self._reading(clause, loose, is_modifier)

    def _keep(self, anchor: Anchor, anchors: list[Anchor]) -> None:
        self.words.use(anchor.at)
        if (isinstance(anchor.condition, FieldTest) and anchor.condition.op == "exists") and (
            any(set(anchor.naming) & set(other.naming) for other in anchors)
        ):
            return
        anchors.append(anchor)

    def _try_value(
        self, value: Value, clause: range, head: int | None, anchors: list[Anchor], whole_only: bool
    ) -> None:
        words = self.words
        if len(words.free(value.at)) < len(value.at) or any(set(value.at) & set(a.naming) for a in anchors):
            return
        anchor = self.anchors.value(value, clause, is_head=head in value.at)
        if anchor is None:
            return
        key = anchor.info.key if anchor.info else f.NAME
        is_whole = key != f.SECTION and any(whole for _, whole in value.options[key])
        as_field = [n for n in self.anchors.namings(clause) if n.score >= 0.45 and set(value.at) <= set(n.tokens)]
        if is_whole:  # only a usual field with exactly this name outranks a whole value
            as_field = [n for n in as_field if n.score >= 1 and n.info.key == label_key(words.say(value.at))]
        if (is_whole or not whole_only) and not (as_field and not anchor.naming):
            self._keep(anchor, anchors)

    def _phrase_test(self, clause: range) -> list[Anchor]:
        """ "mention X", "have X in their name" and "have a section on X"."""
        words = self.words
        for pattern in (en.MENTION, en.HAS_SECTION, en.IN_NAME):
            marker = words.find(pattern, clause)
            if not marker:
                continue
            follows = pattern == en.HAS_SECTION or (
                pattern == en.MENTION and bool(words.content(range(marker.stop, clause.stop)))
            )
            follows |= pattern == en.IN_NAME and len(marker) == 1 and not words.is_glued(marker.start)
            side = words.free(range(marker.stop, clause.stop) if follows else range(clause.start, marker.start))
            found: list[Anchor] = []
            for phrase in self._listed(side):
                text, at = (
                    re.sub(rf"^(?:{'|'.join(en.MEASURES)}) of ", "", words.say(phrase)),
                    range(phrase[0], phrase[-1] + 1),
                )
                tests: dict[str, Condition] = {en.MENTION: Mentions(text), en.IN_NAME: NameHas(text)}
                test = tests.get(pattern, FieldTest(f.SECTION, "~", text))
                found.append(Anchor(at, test))
            others = (i for i in clause if i not in side and i not in marker and words.low(i) not in en.NEGATORS)
            if found and not words.content(others):
                words.use([*marker, *(i for anchor in found for i in anchor.at)])
                return found
        return []

    def _named_section(self, clause: range) -> list[Anchor]:
        """ "Have a warranty section", where some record has a heading with those words."""
        words, info = self.words, self.index.kind.fields.get(f.SECTION)
        marker = words.find(en.SECTION, clause)
        if not marker or not info:
            return []
        opened = [i for i in range(clause.start, marker.start) if words.low(i) in ("a", "an", "no", "the", "any")]
        at = range(opened[-1] + 1 if opened else marker.start, marker.start)
        if not at or not any(phrase_key(words.say(at)) in phrase_key(heading) for heading in info.values):
            return []
        words.use([*at, *marker])
        return [Anchor(at, FieldTest(f.SECTION, "~", words.say(at)))]

    def _listed(self, indexes: list[int]) -> list[list[int]]:
        """The phrases in "A, B or C", each without the function words around it."""
        words = self.words
        quoted = [list(at) for at in self.grounded.quotes if at.start in indexes]
        runs: list[list[int]] = [[]]
        for i in indexes:
            if words.low(i) in ("and", "or", "nor", ","):
                runs.append([])
            elif runs[-1] or words.low(i) not in STOPWORDS | en.NEGATORS:
                runs[-1].append(i)
        for run in runs:
            while run and (words.low(run[-1]) in STOPWORDS or not words[run[-1]].is_word):
                run.pop()
        runs = [run for run in runs if run]
        is_apposed = len(runs) == 2 and words.low(runs[0][-1] + 1) == "," and words.low(runs[1][0] - 1) == ","
        return quoted or (runs[1:] if is_apposed else runs)  # "the standard, ISO 9001" names one thing

    def references(self, clause: range) -> list[Anchor]:
        """A named record beside a field that refers to records. Voice and word order give the direction."""
        words, found = self.words, list[Anchor]()
        in_part = [n for n in self.names if all(set(n.at).isdisjoint(other.at) for other in self.grounded.names)]
        for name in (n for n in self.grounded.names + in_part if set(n.at) <= set(words.free(clause))):
            theirs = self.run.catalog.kind_of(name.records[0])
            if theirs is None:
                continue
            other, is_own = [i for i in clause if i not in name.at], theirs.name == self.index.kind.name
            named = [n for n in self.anchors.namings(other) if n.info.refers_to == theirs.name and n.score >= 0.45]
            unnamed = [info for info in self.index.fields if info.refers_to == theirs.name and not is_own]
            if not named and len(unnamed) != 1:
                found += self._referred_to(name, theirs, other)
                continue
            info, inverse = named[0].info if named else unnamed[0], False
            if named and is_own:
                verb = named[0].tokens[0]
                passive = words.low(verb + 1) == "by"
                record_acts = (name.at.start > verb) != passive
                is_noun = (
                    named[0].score >= 0.85
                    and words.low(verb + 1) in ("of", "to")
                    and not words.low(verb).endswith(("s", "ed"))
                )
                last = named[0].tokens[-1] if len(named[0].tokens) > 1 else verb
                is_noun |= words.low(last + 1) in ("of", "after", "for") and words.low(verb - 1) == "the"
                is_role = bool({"as", "whose"} & {words.low(verb - 1), words.low(verb - 2)})  # "have X as their ..."
                inverse = not is_role and (is_noun or record_acts == info.key.endswith(" by"))
            step = self.plan.add(Select(theirs.name, named_records([name])))
            self._keep(Anchor(name.at, Refers(info.key, step, inverse), named[0].tokens if named else (), info), found)
        return found

    def _referred_to(self, name: Name, theirs: Kind, beside: list[int]) -> list[Anchor]:
        """In "which team owns Billing", it is the named record that has the field."""
        index = self.run.vocabulary.index(theirs.name)
        links = [info for info in index.fields if info.refers_to == self.index.kind.name and index is not self.index]
        named = [n for n in Anchors(self.grounded, index).namings(beside) if n.info in links and n.score >= 0.45]
        if not named and len(links) != 1:
            return []
        step = self.plan.add(Select(theirs.name, named_records([name])))
        kinds = [i for i, called in self.grounded.kinds if called is index and i in beside]
        self.words.use([*name.at, *kinds])
        return [
            Anchor(
                name.at,
                Refers((named[0].info if named else links[0]).key, step, True),
                named[0].tokens if named else (),
            )
        ]

    async def _unexplained(
        self, clause: range, anchors: list[Anchor], earlier: list[Part], amounts: set[int]
    ) -> list[int]:
        """The content words that remain, less those that only restate a field or value that is in use."""
        words, kind = self.words, self.index.kind
        own = {*kind.nouns, *stems(" ".join(kind.nouns))}
        left = [i for i in words.content(clause) if i not in amounts and words.low(i) not in en.NEGATORS]
        left = [
            i
            for i in left
            if not {singular(words.low(i)), words[i].stem} & own
            and words.low(i) not in ("other", "apart", "aside", "leaving", "ignoring", "besides")
        ]
        for anchor in (anchor for anchor in anchors if anchor.at.stop in left and anchor.info):
            is_apposed = words.low(anchor.at.start - 1) == "the" and words.is_proper(anchor.at.start)
            if is_apposed and anchor.at.stop + 1 not in left:  # "in the Biology department"
                words.use([anchor.at.stop])
                left.remove(anchor.at.stop)
        if not left or not anchors or len(left) > 2:
            return left
        # Events are all alike to an embedder: "left" must not pass for "joined".
        labels = [anchor.info.label for anchor in anchors if anchor.info and anchor.info.type != "date"]
        for i in list(left):
            if labels and max(await self.run.searcher.similarity(words.low(i), labels)) >= RELATED:
                self.plan.notes.append(f'"{words[i].text}" as {labels[0]}')
                words.use([i])
                left.remove(i)
        return left

    def _is_relation(self, i: int, anchors: list[Anchor]) -> bool:
        """One verb before a value says how it relates to the record. If no field is named so, that is a guess."""
        following = next((a for a in anchors if a.at.start > i and a.info), None)
        # In "did Ann review", the verb comes after the value.
        acting = (a for a in anchors if a.at.stop == i and self.words.low(a.at.start - 1) in en.AUXILIARIES)
        following = following or next((a for a in acting if self.words.is_proper(a.at.start)), None)
        if following is None or following.info is None or self.words.is_proper(i):
            return False
        if following.weak and not (
            following.info.type == "date"
            or (isinstance(following.condition, FieldTest) and following.condition.op == "is")
        ):
            return False
        reading = f'"{self.words[i].text}" as {following.info.label}'
        rivals = sum(info.type == "date" and self.index.is_usual(info.key) for info in self.index.fields) > 1
        # "opened in 2020" and "made in Sweden" lean on the preposition; "blames Sweden" says something else.
        is_plain = self.words.low(following.at.start - 1) in STOPWORDS
        if following.info.type == "date" or following.info.holds_years:
            is_general = set(following.info.key.split()) <= {"date", "year", "time", *self.index.kind.nouns}
            is_plain = is_general and not rivals and self.words.low(i) in en.HAPPENINGS
        if is_plain:
            self.plan.notes.append(reading)
        else:
            self.plan.doubts.append(f"No field is called so, so I took {reading}.")
        self.words.use([i])
        return True

    def _reading(self, clause: range, loose: list[Bound], is_modifier: bool) -> list[Part]:
        words, noun = self.words, self.noun
        denial = next((i for i in words.free(clause) if words.low(i) in en.NEGATORS), None)
        bound = next((b for b in loose if all(isinstance(v, Quantity) and v.unit for _, v in b.limits)), None)
        skipped = {denial, *(bound.at if bound else ())}
        said = [i for i in words.free(clause) if i not in skipped]
        while said and (
            words.low(said[0]) in en.JOINERS | {"do", "does", "did", "of", "the"} or not words[said[0]].is_word
        ):
            said.pop(0)
        while said and (words.low(said[-1]) in STOPWORDS - {"every"} or not words[said[-1]].is_word):
            said.pop()
        words.use(clause)
        topic = re.sub(en.HEARSAY, "", words.say(said))
        if is_modifier and not bound:
            said = said[max((n + 1 for n, i in enumerate(said) if words.low(i) in en.DETERMINERS), default=0) :]
            topic = words.say(said)
            owner = (
                re.fullmatch(r"(.+)['’]s", words.say(range(said[0], min(said[-1] + 2, clause.stop)))) if said else None
            )
            topic = f"belongs to {owner[1]}" if owner else f"is {'an' if topic[:1] in 'aeiou' else 'a'} {topic} {noun}"
        elif words.low(clause.start) in ("with", "without") and not bound and not re.search(r"\bbeing\b", topic):
            topic = f"has {topic}"
        topic = re.sub(r"\bbeing\b", "were" if is_plural(topic.partition(" ")[0]) else "was", topic)
        if bound:
            limits = tuple((op, Quantity(v.amount, v.unit)) for op, v in bound.limits if isinstance(v, Quantity))
            ask = Ask(
                "quantity",
                topic or en.DIMENSION_NOUNS.get(limits[0][1].dimension, "amount"),
                noun,
                (limits[0][1].dimension,),
                limits[0][1].unit,
            )
            test = Reads(ask, limits)
        else:
            absent = denial is not None and (
                (words.low(denial) in en.ABSENCE and "being" not in words.text)
                or words.low(denial - 1) in ("do", "does")
            )
            test = Reads(Ask("claim", topic, noun), silence_is_no=absent)
        return [Part(clause, test if denial is None else Negated(test))]


def named_records(names: list[Name]) -> Named:
    records = {record.id: record.name for name in names for record in name.records}
    return Named(tuple(records), tuple(records.values()))
