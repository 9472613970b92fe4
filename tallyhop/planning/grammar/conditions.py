"""Read the conditions of a question. Words that no field accounts for become a test on the text."""

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural, label_key, singular, stems
from tallyhop.ingest.leads import LEAD
from tallyhop.planning.builder import PlanBuilder
from tallyhop.planning.grammar.anchors import Anchor, Anchors
from tallyhop.planning.grammar.bounds import Bound, bounds_in
from tallyhop.planning.grammar.connectives import Part, combine, part_of
from tallyhop.planning.grammar.ground import Value, values_in
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.particles import end_denial, heed_only, unheeded
from tallyhop.planning.grammar.phrases import named_section, phrase_tests
from tallyhop.planning.grammar.predicates import predicates_in
from tallyhop.planning.grammar.readings import reading_test
from tallyhop.planning.grammar.references import References
from tallyhop.planning.grammar.relative import relative_in
from tallyhop.planning.grammar.vocabulary import PARTLY, KindIndex
from tallyhop.planning.plan import Condition, FieldTest, conjuncts
from tallyhop.search.corpus import Corpus

RELATED = 0.42  # cosine above which a loose word is taken to restate the field or value beside it


class Conditions:
    def __init__(self, corpus: Corpus, parse: Parse, index: KindIndex, plan: PlanBuilder) -> None:
        self.corpus, self.parse, self.index, self.plan = corpus, parse, index, plan
        self.words = parse.words
        self.anchors = Anchors(parse, index)
        called = (singular(self.words.low(i)) for i, named in parse.kinds if named is index)
        self.noun = next(called, index.kind.name)
        self.references = References(corpus, self.anchors, plan, self._read_on)

    async def _read_on(self, index: KindIndex, within: range, head: int) -> Condition:
        return await Conditions(self.corpus, self.parse, index, self.plan).read(within, head)

    async def read(self, within: range, head: int | None = None) -> Condition:
        """All conditions in the unused words. `head` is the noun for what is selected."""
        words = self.words
        while words.take(en.ANYWHERE, within):
            pass
        relative = relative_in(self.anchors, self.references.names, within)
        joined = await self.references.joins(within, head)
        if relative:
            opened = max((i for i in range(relative.at.start) if words.low(i) in en.JOINERS), default=within.start)
            joined += self._parts([relative], range(opened, relative.at.stop))
        values = await values_in(words, within, self.index, self.corpus.view)
        bounds = bounds_in(self.parse, self.index, within)
        joints = set(words.free(within))  # where "or" joins conditions, and is not part of "or more"
        parts = joined
        only = [i for i in joints if words.low(i) in en.SOLELY]
        for clause in predicates_in(self.anchors, within, head, values, bounds):
            parts += await self._clause(clause, head, values, [b for b in bounds if b.at[-1] in clause])
        self.plan.doubts += heed_only(words, parts, sorted(only))
        self.plan.doubts += unheeded(words, within, parts, bounds, is_comparison=len(self.references.names) > 1)
        words.use(within)
        whole = combine(words, joints, sorted(parts, key=lambda part: part.at.start))
        keys = [test.key for test in conjuncts(whole) if isinstance(test, FieldTest) and test.op == "is"]
        for info in (self.index.kind.fields[key] for key in set(keys) if keys.count(key) > 1):
            if info.type == "text" and not info.key.startswith(LEAD):
                self.plan.doubts.append(f"I took two parts of the question as {info.label}, which holds one value.")
        return whole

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
        scores = await self.corpus.searcher.similarity(words.say(said), [info.name for info in fields])
        info = fields[scores.index(max(scores))]
        reading = f'"{words.say(said)}" as {info.label}'
        if max(scores) >= RELATED:
            self.plan.notes.append(reading)
        elif max(scores) >= RELATED / 2:
            self.plan.doubts.append(f"No field is called so, so I took {reading}.")
        else:
            return None
        return self.anchors.compared_with(info, bound, tuple(said))

    async def _clause(self, clause: range, head: int | None, values: list[Value], bounds: list[Bound]) -> list[Part]:
        words = self.words
        if found := phrase_tests(self.parse, self.index.kind, clause):
            return [part_of(words, anchor, clause) for anchor in found]
        anchors = self.references.named(clause) or named_section(words, self.index.kind, clause)
        loose: list[Bound] = []
        compared = {i for bound in bounds if bound.limits[0][0] != "=" for i in bound.at}
        # Values of several words come before amounts, since "Tier 2" is no amount.
        for value in (v for v in values if len(v.at) > 1 and set(v.at) <= set(clause) - compared):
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
        if not (anchors or loose) and (anchor := self.anchors.unheld_value(clause)):
            self._keep(anchor, anchors)
            words.use(anchor.naming)
        anchor = self.anchors.bare_field(clause)
        while anchor:  # further ones count only if they are true or false: "late damaged parcels"
            self._keep(anchor, anchors)
            words.use(anchor.naming)
            anchor = self.anchors.bare_field(clause)
            anchor = anchor if anchor and anchor.info and anchor.info.type == "boolean" else None
        words.use(i for anchor in anchors for i in anchor.naming)
        loose = [bound for bound in loose if len(words.free(bound.at)) == len(bound.at)]
        left = await self._unexplained(clause, anchors, {i for bound in loose for i in bound.at})
        if not left and not loose:
            return self._parts(anchors, clause)
        is_modifier = head is not None and clause.stop <= head + 1
        if not is_modifier and not loose and len(left) == 1 and anchors and self._is_relation(left[0], anchors):
            return self._parts(anchors, clause)
        kept = [anchor for anchor in anchors if is_modifier or not anchor.weak]
        for anchor in (anchor for anchor in anchors if anchor not in kept):
            words.release([*anchor.at, *anchor.naming])
            loose += [bound for bound in bounds if bound.at == anchor.at]
        noun = singular(words.low(head)) if head is not None and self.index.kind.is_unnamed else self.noun
        read = reading_test(words, noun, clause, loose, is_modifier)
        if not read:
            dropped = (bound for bound in loose if bound.limits[0][0] != "=")
            self.plan.doubts += [f'The comparison with "{words.say(bound.at)}" was not used.' for bound in dropped]
        return self._parts(kept, clause) + read

    def _parts(self, anchors: list[Anchor], clause: range) -> list[Part]:
        self.plan.doubts += [anchor.doubt for anchor in anchors if anchor.doubt]
        parts = sorted((part_of(self.words, anchor, clause) for anchor in anchors), key=lambda part: part.at.start)
        self.plan.doubts += end_denial(self.words, parts)
        return parts

    def _keep(self, anchor: Anchor, anchors: list[Anchor]) -> None:
        self.words.use(anchor.at)
        if anchor.is_bare and any(set(anchor.naming) & set(other.naming) for other in anchors):
            return  # the name belongs to a condition that has a value
        anchors.append(anchor)

    def _try_value(
        self, value: Value, clause: range, head: int | None, anchors: list[Anchor], whole_only: bool
    ) -> None:
        words = self.words
        if len(words.free(value.at)) < len(value.at) or any(set(value.at) & set(a.naming) for a in anchors):
            return
        anchor = self.anchors.value(value, clause, head in value.at, anchors)
        if anchor is None:
            return
        key = anchor.info.key if anchor.info else f.NAME
        is_whole = key != f.SECTION and any(whole for _, whole in value.options[key])
        as_field = [n for n in self.anchors.namings(clause) if n.score >= PARTLY and set(value.at) <= set(n.tokens)]
        if is_whole:  # only a usual field with exactly this name outranks a whole value
            as_field = [n for n in as_field if n.score >= 1 and n.info.key == label_key(words.say(value.at))]
        elif as_field and anchor.info and len(value.options[key]) == len(anchor.info.values):
            return  # every "PO number" starts with "PO", so that is only the field's name
        if (is_whole or not whole_only) and not (as_field and not anchor.naming):
            self._keep(anchor, anchors)

    async def _unexplained(self, clause: range, anchors: list[Anchor], amounts: set[int]) -> list[int]:
        """The content words that remain, less those that only restate a field or value that is in use."""
        words, kind = self.words, self.index.kind
        own = {*kind.nouns, *stems(" ".join([*kind.nouns, *self.index.label_nouns]))}
        heeded = en.NEGATORS | (en.SOLELY if any(a.info and a.info.type == "list" for a in anchors) else set())
        left = [i for i in words.content(clause) if i not in amounts and words.low(i) not in heeded]
        if not anchors and self.index.kind.groups and not self.index.kind.has_rows:  # "an offer" is no light verb
            last = [i for i in words.free(clause) if words[i].is_word][-1:]
            left += [i for i in last if words.low(i) in en.LIGHT and words.low(i - 1) in ("a", "an")]
        left = [
            i for i in left if not {singular(words.low(i)), words[i].stem} & own and words.low(i) not in en.EXCEPTING
        ]
        for anchor in (anchor for anchor in anchors if anchor.at.stop in left and anchor.info):
            is_apposed = words.low(anchor.at.start - 1) in ("the", "a", "an") and words.is_proper(anchor.at.start)
            if is_apposed and anchor.at.stop + 1 not in left:  # "in the Biology department"
                words.use([anchor.at.stop])
                left.remove(anchor.at.stop)
        for anchor in (anchor for anchor in anchors if anchor.info and anchor.info.ordered and not anchor.weak):
            if anchor.info and left and words.low(anchor.at.stop) == "to" and left[0] > anchor.at.stop:
                said = words.say(range(anchor.at.stop, clause.stop))  # "costs over $5 to mend"
                self.plan.doubts.append(f'I took "{said}" to be part of {anchor.info.label}.')
                words.use(left)
                left = []
        if not left or not anchors or len(left) > 2:
            return left
        # Events are all alike to an embedder: "left" must not pass for "joined".
        # Nor is a word beside a field that has no value yet a restatement: it would be the condition, dropped.
        labels = [a.info.label for a in anchors if a.info and a.info.type != "date" and not a.is_bare]
        for i in [i for i in left if words.low(i) not in en.OPERATIVE]:
            if labels and max(await self.corpus.searcher.similarity(words.low(i), labels)) >= RELATED:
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
        if following is None or following.info is None or self.words.is_proper(i) or self.words.low(i) in en.OPERATING:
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
