"""The shapes of question about records: count, list, extreme, aggregate, group, compare and look up."""

from dataclasses import replace
from typing import Literal

from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.anchors import field_on_scale
from tallyhop.agent.grammar.attributes import Attributes
from tallyhop.agent.grammar.conditions import RELATED, Conditions, named_records
from tallyhop.agent.grammar.facts import plan_search
from tallyhop.agent.grammar.ground import Grounded, Name, values_in
from tallyhop.agent.grammar.subjects import Subject, asked_phrase, named_in
from tallyhop.agent.plan import AllOf, Attribute, Compute, Condition, Extract, Mentions, Plan, Reads, Refers, Select, leaves
from tallyhop.agent.run import Run
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural, singular
from tallyhop.tools.compute import Op
from tallyhop.tools.metadata import FieldTest
from tallyhop.tools.scan import Ask

Aggregate = Literal["sum", "mean", "median"]
_BORDERS = "of|for|across|among|over|in|on|from|per|by|between|with|that|which|who|where|when|,|:"


class Frames:
    """Each frame marks the words that it explains, and leaves the rest to be read as conditions."""

    def __init__(self, run: Run, grounded: Grounded, subject: Subject, plan: Plan) -> None:
        self.run, self.grounded, self.subject, self.out = run, grounded, subject, plan
        self.words, self.index, self.kind = grounded.words, subject.index, subject.index.kind
        self.all = range(len(self.words))
        self.asked = asked_phrase(grounded)
        self.conditions = Conditions(run, grounded, subject.index, plan)
        self.attributes = Attributes(run, grounded, subject.index, plan, self.conditions.noun)
        self.head = subject.head
        self.names: list[Name] = []

    async def plan(self) -> bool:
        """False if the question is not about records after all."""
        words = self.words
        self.names = await named_in(self.run, self.grounded, self.index)
        await self._find_head()
        is_elliptic = not self.asked and bool(words.find("how many|which|what (?:percentage|share|proportion)")) and not self.names
        asks_for_records = self.head is not None and (self.head in self.asked or is_elliptic)
        if self._names_no_record():
            return True
        is_choice = len(self.names) > 1 and bool(words.find("of|among|between|out of|or", range(self.names[-1].at.start)))
        if asks_for_records and not (is_choice and not words.find(en.MENTION)):
            self.names = []  # a name here is a value or a reference, not the subject
        related = await self._related_record()
        words.use(i for name in self.names for i in name.at)
        for name in self.names:
            words.take("named|titled|called", range(max(name.at.start - 1, 0), name.at.start))
        words.use(i for i, index in self.grounded.kinds if index is self.index and not self._in_value(i))
        if self.head is not None and self.head == self.subject.head and not self._in_value(self.head):
            words.use([self.head])
        self._take_restatements(asks_for_records)
        self.attributes.take_unit(self.all)
        if words.find(en.OPEN) and not words.find(f"{en.COMPARE}|{en.GROUP}"):
            return await self._open()
        if self.head is None and not self.names and related is None and not self._has_fields():
            return False
        return await self._frame(asks_for_records, related)

    async def _frame(self, asks_for_records: bool, related: int | None) -> bool:
        words = self.words
        if related is not None:
            return await self._values(related, "value")
        if share := words.take(en.SHARE):
            return await self._share(share)
        if (done := await self._extreme(asks_for_records)) is not None:
            return done
        aggregate = self._aggregate(asks_for_records)
        if (done := await self._group(aggregate, asks_for_records)) is not None:
            return done
        if aggregate:
            return await self._total(*aggregate)
        if words.take(en.COMPARE) or (len(self.names) > 1 and not asks_for_records) or words.find("^for each|of each"):
            return await self._compare()
        if asks_for_records or (not self.names and words.find("^how many (?:are|were|have|had|do|did|of)")):
            op: Op = "count" if words.take(en.COUNT) else "list"
            words.take(f"{en.LIST}|{en.DISTINCT}")
            return self._finish(Compute(op, await self._select()))
        if not self.names and (done := await self._distinct()) is not None:
            return done
        return await self._look_up()

    def _names_no_record(self) -> bool:
        """ "Invoice 99", where invoices are numbered and none has that number."""
        words, named = self.words, {i for name in self.grounded.names for i in name.at}
        for i, index in self.grounded.kinds:
            is_numbered = sum(alias.lower().startswith(f"{words.low(i)} ") for alias in (*index.kind.names, *index.kind.aliases)) * 2 > len(index.kind.names)
            if is_numbered and any(map(str.isdigit, words.low(i + 1))) and i + 1 not in named and not self.names:
                self.out.refusal = ("not_found", f'No {index.kind.name} is called "{words.say([i, i + 1])}".')
        return self.out.refusal is not None

    def _take_restatements(self, asks_for_records: bool) -> None:
        """Of "X, i.e. Y" the second wording stands. In "supplier contact cards", the last noun is what is counted."""
        words = self.words
        if self.head is None:
            return
        if marker := words.find(r"i\.e|that is to say|in other words"):
            words.use(range(self.head + 1, marker.stop))
        tail = range(self.head + 1, self.asked.stop)
        if asks_for_records and tail and not is_plural(words.low(self.head)) and is_plural(words.low(tail[-1])) and words.find(en.COUNT):
            if words.content(tail) and not self.conditions.anchors.namings(tail):
                self.out.doubts.append(f'I took "{words.say([self.head, *tail])}" to mean {self.kind.plural}.')
                words.use(tail)

    def _in_value(self, i: int) -> bool:
        """The noun may also end a value, as in "Gold Customers"."""
        options = self.index.values.get((self.words[i - 1].stem, self.words[i].stem), {}) if i else {}
        return any(whole and key[0] != "@" for key, held in options.items() for _, whole in held)

    def _has_fields(self) -> bool:
        return not self.subject.assumed or bool(self.words.find("^how many (?:are|were)"))

    async def _find_head(self) -> None:
        """With no word for the kind, a value or a word in names may stand for the records: "the excavators"."""
        if self.head is not None and (self.head in self.asked or not self.asked):
            return
        words = self.words
        named = {i for name in self.names for i in name.at}
        for value in await values_in(words, self.all, self.index, self.run.view):
            last = value.at[-1]
            is_asked = last in self.asked and (is_plural(words.low(last)) or words.find("|".join(en.SUPERLATIVES)))
            is_subject = self.head is None and not self.names and (is_plural(words.low(last)) or words.low(value.at.start - 1) == "the")
            as_field = any(n.score >= 0.75 for n in self.conditions.anchors.namings([last]))
            if (is_asked or is_subject) and last not in named and not as_field:
                anchor = self.conditions.anchors.value(value, self.all, is_head=True)
                if anchor and (anchor.info or (is_plural(words.low(last)) and self.kind.complete and self.kind.count < 2000)):
                    self.head = last
                    self.subject.assumed = False
                    return

    async def _select(self, within: range | None = None, among: int | None = None) -> int:
        where = await self.conditions.read(within or self.all, self.head)
        if self.names:
            where = AllOf((named_records(self.names), where))
        return self.out.add(Select(self.kind.name, where, among))

    def _finish(self, step: Compute) -> bool:
        """A kind that was only assumed stands if fields decide the answer, and is a doubt otherwise."""
        self.out.add(step)
        if not self.subject.assumed:
            return True
        noun = self.words[self.head].text if self.head is not None else "what is asked about"
        tests = [leaf for s in self.out.steps if isinstance(s, Select) for leaf in leaves(s.where)]
        if any(isinstance(leaf, FieldTest) for leaf in tests):
            self.out.notes.append(f'"{noun}" as {self.kind.plural}')
        else:
            self.out.doubts.append(f'The documents do not use "{noun}" for their records; I took it to mean {self.kind.plural}.')
        return self.head is not None or not any(isinstance(leaf, Reads) for leaf in tests)

    def _phrase_after(self, start: int) -> range:
        """The words from `start` to the next preposition, clause or record."""
        words, end = self.words, start
        while words.low(start) in ("of", "the", "up", "on", "a", "their", "its") or (start == self.head and not is_plural(words.low(start)) and words.content([min(start + 1, len(words) - 1)])):
            start = end = start + 1
        while end < len(words) and end != self.head:
            is_border = words.find(f"{_BORDERS}|{'|'.join(en.AUXILIARIES)}", range(end, end + 1))
            is_inside = words.low(end) == "of" and words.low(end + 1) not in en.DETERMINERS and end + 1 != self.head and not words[min(end + 1, len(words) - 1)].used
            if (is_border and not is_inside) or any(end in amount.at for amount in self.grounded.amounts):
                break
            end += 1
        return range(start, end)

    async def _attribute(self, at: range, numeric: bool, scale: en.Scale | None = None) -> Attribute:
        attributes = self.attributes
        return attributes.field(at, numeric) or await attributes.by_meaning(at, numeric) or attributes.to_read(at, numeric, scale)

    async def _share(self, marker: range) -> bool:
        verb = self.words.find("|".join(en.AUXILIARIES), range(self.head or marker.stop, len(self.words)))
        cut = verb.start if verb else (self.head or marker.stop) + 1
        whole = await self._select(range(cut))
        return self._finish(Compute("share", await self._select(range(cut, len(self.words)), whole), whole))

    def _aggregate(self, asks_for_records: bool) -> tuple[Aggregate, range] | None:
        words = self.words
        for op, pattern in en.AGGREGATES.items():
            at = words.find(pattern)
            in_name = at and any(n.score >= 0.95 and len(n.tokens) > 1 and at.start in n.tokens for n in self.conditions.anchors.namings(self.all))
            if at and not (asks_for_records and op == "sum") and not (in_name and len(self.names) == 1):
                words.use(at if not in_name else ())
                while words.take(pattern):
                    pass
                return op, at  # type: ignore[return-value]
        over_a_set = self.head is not None and is_plural(words.low(self.head)) and not asks_for_records
        if over_a_set and (at := words.find("^how (?:many|much)")) and not words.find(en.DISTINCT):
            counted = self.attributes.unit or any(n.info.type == "number" for n in self.conditions.anchors.namings(self.asked))
            return ("sum", at) if counted and not words.find(f"{en.COMPARE}|each(?! of)") else None
        return None

    async def _measured(self, at: range) -> Attribute:
        """What an aggregate is of: the words after it, or else after "how many"."""
        words = self.words
        phrase = self._phrase_after(at.stop)
        if not words.content(phrase) and not self.conditions.anchors.namings(phrase):
            opener = words.find("how (?:many|much|long)")
            phrase = self._phrase_after(opener.stop + bool(self.attributes.unit)) if opener else phrase
        found = self.attributes.field(phrase, numeric=True) or self.attributes.field(self.all, numeric=True, least=0.75)
        return found or await self._attribute(phrase, numeric=True)

    async def _total(self, op: Aggregate, at: range) -> bool:
        attribute = await self._measured(at)
        self.words.take("how (?:many|much|long)")
        if attribute.ask and self.head is None and not self.names:
            return False
        if attribute.ask and self.head is not None and at.start < self.head:  # the rest says more about the value
            self.words.use(i for i in range(at.stop, self.head - 2) if self.words.low(i + 1) != "'s")
        self._take_size()
        return self._finish(Compute(op, self.out.add(Extract(await self._select(), attribute))))

    def _take_size(self) -> int | None:
        """The number in "the three newest" or "the two pumps"."""
        for amount in self.grounded.amounts:
            value, following = amount.value, range(amount.at.stop, amount.at.stop + 4)
            is_size = isinstance(value, Quantity) and not value.unit and not value.ordinal and value.amount in range(2, 101)
            opens = self.words.low(amount.at.start - 1) in ("the", "which", "top", "bottom", "what", "all", "first", "last")
            if is_size and opens and (self.head in following or self.asked.start in (*amount.at, amount.at.start - 1)):
                self.words.use(amount.at)
                return int(value.amount)  # type: ignore[union-attr]
        return None

    async def _group(self, aggregate: tuple[Aggregate, range] | None, asks_for_records: bool) -> bool | None:
        words = self.words
        announced = words.take(en.GROUP)
        counting = words.find(en.COUNT) and (asks_for_records or words.find("count them"))
        if not (announced or counting or aggregate):
            return None
        choices = self.attributes.choices(self.all)
        by, start = None, 0
        while by is None and (marker := words.find(en.GROUP_BY, range(start, len(words)))):
            phrase, start = self._phrase_after(marker.stop), marker.stop
            is_passive = words.low(marker.start) == "by" and not announced and words.low(marker.start - 1).endswith(("ed", "en"))
            if is_passive or not words.free(phrase) or words.low(marker.stop) == "of" or words.is_proper(phrase.start):
                continue
            by = self.attributes.field([*phrase, *self._date_words()] if words.find("year|month", phrase) else phrase)
            if by is None and (announced or words.low(marker[-1]) in ("each", "per") or words.find("count them")):
                by = await self._attribute(phrase, numeric=False)
        if by is None and announced:
            before = range(announced.start)
            by = await self._attribute(before if words.content(before) else self._phrase_after(announced.stop), False)
        if by is None:
            return None
        if choices and by.ask:
            by = replace(by, ask=replace(by.ask, want="choice", choices=choices))
        measured = await self._measured(aggregate[1]) if aggregate else None
        while words.take(f"{en.COUNT}|{en.LIST}|{en.COMPARE}|\\( [^)]* \\)"):
            pass
        chosen = await self._select()
        labels = self.out.add(Extract(chosen, by))
        if aggregate and measured:
            return self._finish(Compute("group", labels, self.out.add(Extract(chosen, measured)), aggregate[0]))
        return self._finish(Compute("group", labels))

    def _date_words(self) -> list[int]:
        return [i for n in self.conditions.anchors.namings(self.all) if n.info.type == "date" for i in n.tokens]

    async def _extreme(self, asks_for_records: bool) -> bool | None:
        words = self.words
        comparing = len(self.names) > 1 and not words.find("than|how much")
        adjectives = en.SUPERLATIVES | (en.COMPARATIVES if comparing else set())
        at = words.find(rf"(?<!at )(?:{'|'.join(adjectives)})(?! \d{{4}})")
        in_name = at and any(at.start in n.tokens and n.score >= 0.9 for n in self.conditions.anchors.namings(self.all))
        is_verb = at and words.low(at.start) in ("last", "first") and words.low(at.start - 1) != "the" and at.stop < len(words) and words.low(at.stop) != ","
        if not at or in_name or (is_verb and not words.find("|".join(en.SUPERLATIVES - {"last", "first"}))) or len(self.names) == 1:
            return None
        if is_verb:
            at = words.find("|".join(en.SUPERLATIVES - {"last", "first"})) or at
        frequent = words.take(en.FREQUENT)
        word, scale = words.low(at.start), en.SCALES[words.low(at.start)]
        words.use(at)
        if words.low(at.stop) in en.PLAIN_ADJECTIVES | en.SUPERLATIVES:
            inner = en.SCALES[words.low(at.stop)]
            scale, at = replace(inner, high=inner.high == scale.high), range(at.start, at.stop + 1)
            words.use(at)
        n = self._take_size() or 1
        after = self._phrase_after(at.stop + (words.low(at.stop).isdigit()))
        counts_records = word in ("most", "fewest", "least") and len(at) == 1 and self.head in range(at.stop, at.stop + 4)
        if frequent or (not asks_for_records and (counts_records or words.find("number of", after) and self.head == after.stop)):
            return await self._top_group(frequent or at, scale.high, n)
        if self.head is None and not self.names and not self.conditions.anchors.namings(after):
            return False
        attribute = await self._ranked_by(after, scale, word)
        high = scale.high != (attribute.key == "age" and word in en.AGE_WORDS)
        outer = range(min(self.head or 0, at.start))
        wanted = None if asks_for_records and self.head is not None and not words.find("of the", outer) else self._outer(outer)
        values = self.out.add(Extract(await self._select(), attribute))
        top = Compute("max" if high else "min", values, n=n)
        if wanted:
            return self._finish(Compute("value", self.out.add(Extract(self.out.add(top), wanted))))
        is_amount = words.low(0) == "what" and not asks_for_records and not self.names and at.start < (self.head or len(words))
        return self._finish(Compute("value", self.out.add(top)) if is_amount and n == 1 and attribute.key and words.low(after.start) else top)

    def _outer(self, within: range) -> Attribute | None:
        """What "the price of the heaviest ..." asks for in the end."""
        if self.words.low(0) == "when":
            info = field_on_scale(self.index, en.SCALES["latest"])
            return self.attributes.field(self._date_words()) or (Attribute(info.key) if info else None)
        return self.attributes.field(within, least=0.75) if self.words.find("of|who|where|how", within) else None

    async def _ranked_by(self, after: range, scale: en.Scale, word: str) -> Attribute:
        words, attributes = self.words, self.attributes
        marker = words.find("(?:going |measured |ranked )?by|in terms of")
        phrases = [after, self._phrase_after(marker.stop)] if marker else [after]
        for phrase in reversed(phrases):
            if found := attributes.field(phrase, numeric=True):
                words.take("date|time", phrase)
                return found
        dated = self._date_words() if scale.nouns.startswith("date") else []
        bounded = any(abs(i - amount.at.start) < 4 for i in dated for amount in self.grounded.amounts)
        if dated and not bounded and (found := attributes.field(dated, numeric=True)):
            return found
        if not words.content(after) or self.head == after.stop:
            if info := field_on_scale(self.index, scale, word):
                return Attribute(info.key, unit=attributes.unit)
            if found := attributes.field(self.all, numeric=True, least=0.75):
                return found
        if found := await attributes.by_meaning(after, numeric=True):
            return found
        rest = range((self.head or 0) + 1, len(words))
        return attributes.to_read(after if self.head is not None and after.stop <= self.head and words.content(after) and self.head != after.stop else rest, True, scale)

    async def _top_group(self, at: range, high: bool, n: int) -> bool:
        """ "Which city has the most shops?" and "the most common colour"."""
        words = self.words
        phrase = self._phrase_after(at.stop if not words.content(self.asked) and words.low(0) != "who" and self.asked.start >= at.start else self.asked.start)
        before = range(at.start)
        by = self.attributes.field([*phrase, *self._date_words()] if words.find("year|month", phrase) else phrase)
        by = by or self.attributes.field(before, least=0.75) or await self._attribute(phrase, numeric=False)
        groups = self.out.add(Compute("group", self.out.add(Extract(await self._select(), by))))
        return self._finish(Compute("max" if high else "min", groups, n=n))

    async def _distinct(self) -> bool | None:
        """ "How many different colours are there?" asks for a field's values, not for records."""
        words = self.words
        different = words.take(en.DISTINCT)
        is_set = different or (self.asked and is_plural(words.low(self.asked[-1])))
        by = self.attributes.field(self._phrase_after(self.asked.start), least=0.75) if is_set else None
        if by is None or self.kind.fields[by.key or ""].type == "number" and not different:
            return None
        counting = words.take(en.COUNT)
        words.take(en.LIST)
        where = await self._select()
        if self.head is None and any(isinstance(leaf, Reads) for leaf in leaves(self.out.steps[where].where)):  # type: ignore[union-attr]
            return False
        groups = self.out.add(Compute("group", self.out.add(Extract(where, by))))
        return self._finish(Compute("distinct" if counting else "list", groups))

    async def _compare(self) -> bool:
        words = self.words
        if self.head is None and not self.names:
            return False
        is_difference = len(self.names) == 2 and bool(words.take("how (?:much|many) (?:more|less|\\w+er)") or "the difference" in words.text)
        op: Op = "same" if words.take("same") else "difference" if is_difference else "compare"
        while words.take(en.COMPARE):
            pass
        how = words.find(f"how (?:{'|'.join(en.HOW)})")
        scale = en.SCALES[en.HOW[words.low(how[-1])]] if how else None
        words.use(how or ())
        if words.find("^for each") and (comma := words.find(",")):
            about, where = range(comma.stop, len(words)), range(comma.start)
        elif self.names or self.head is None:
            about, where = self.all, range(0)
        else:  # "... each of the overdue orders ...": what stands just before the noun narrows the set
            start = next((i + 1 for i in range(self.head - 1, -1, -1) if words.low(i) in STOPWORDS), 0)
            where = range(start, self.head + 1)
            about = range(0)
        said = about or [i for i in self.all if i not in where]
        is_claim = words.low(0) in en.AUXILIARIES and op == "compare"
        marks = words.marks()
        attribute = None if is_claim else self.attributes.field(said)
        if attribute and len(words.content(said)) > 1 and self.names:
            attribute = None
            words.restore(marks)
        if attribute is None and scale and not words.content(said) and (info := field_on_scale(self.index, scale)):
            attribute = Attribute(info.key, unit=self.attributes.unit)
        if attribute is None and not is_claim:
            attribute = await self.attributes.by_meaning(said)
        if attribute is None:
            if not words.content(said) and not scale:
                return self._compare_everything()
            attribute = self.attributes.to_read(said, bool(self.attributes.unit or scale), scale)
            if attribute.ask and (is_claim or not words.find("who|which|where")):
                attribute = replace(attribute, ask=replace(attribute.ask, want="claim" if is_claim else attribute.ask.want), is_open=not is_claim)
        return self._finish(Compute(op, self.out.add(Extract(await self._select(), attribute))))

    def _compare_everything(self) -> bool:
        """With no attribute named, the records' own sentences are the comparison."""
        if not self.names:
            return False
        plan_search(self.grounded, self.out, self.out.add(Select(self.kind.name, named_records(self.names))))
        return True

    async def _related_record(self) -> int | None:
        """ "... of the contract that replaced C-12": a record picked out by a reference to a named one."""
        words = self.words
        links = [n for n in self.conditions.anchors.namings(self.all) if n.info.refers_to == self.kind.name and n.score >= 0.75]
        if len(self.names) != 1 or not links:
            return None
        name = self.names[0]
        start = max((i for i in range(min(name.at.start, links[0].tokens[0])) if words.low(i) == "the"), default=None)
        if start is None or not any(n.score >= 0.45 for n in self.conditions.anchors.namings([*range(start), len(words) - 1]) if n.info.refers_to is None):
            return None
        end = max(name.at.stop, links[0].tokens[-1] + 1)
        anchors = self.conditions.references(range(start, end))
        words.use(range(start, end))
        self.names = []
        return self.out.add(Select(self.kind.name, anchors[0].condition)) if anchors else None

    async def _values(self, of: int, op: Op) -> bool:
        attribute = await self._attribute(self.all, numeric=False)
        if left := self.words.content():
            self.out.doubts.append(f'"{self.words.say(left)}" was not used.')
        return self._finish(Compute(op, self.out.add(Extract(of, attribute))))

    async def _premise(self) -> Condition:
        """Categories that the question takes for granted about a named record."""
        tests: list[Condition] = []
        for value in await values_in(self.words, self.all, self.index, self.run.view):
            anchor = self.conditions.anchors.value(value, [])
            is_whole = anchor and anchor.info and any(whole for _, whole in value.options[anchor.info.key])
            if anchor and anchor.info and is_whole and anchor.info.type == "text" and len(anchor.info.values) * 3 < anchor.info.count:
                if self.words.low(value.at.start).endswith("ed") and value.at.stop == len(self.words) and not self.words.find("not"):
                    tests.append(anchor.condition)
        return AllOf(tuple(tests))

    async def _open(self) -> bool:
        if not self.names or self.kind.count < 2:
            return False
        chosen = self.out.add(Select(self.kind.name, AllOf((named_records(self.names), await self._premise()))))
        plan_search(self.grounded, self.out, chosen)
        return True

    async def _look_up(self) -> bool:
        """One value of a named or described record: from its field if one is meant, else from its text."""
        words, attributes = self.words, self.attributes
        if words.low(0) in en.AUXILIARIES:
            return await self._yes_or_no()
        counted = bool(words.take("how many"))
        how = words.take(f"how (?:{'|'.join(en.HOW)})")
        first = words.low(0)
        dated = self._date_words() if first == "when" else []
        attribute = attributes.field(dated or self.all, counted=counted)
        if attribute is None and (how or first == "when") and not words.content():
            info = field_on_scale(self.index, en.SCALES[en.HOW[words.low(how[-1])] if how else "latest"])
            attribute = Attribute(info.key, unit=attributes.unit) if info else None
        if self.names:
            attribute = attribute or await attributes.by_meaning(self.all)
            chosen = self.out.add(Select(self.kind.name, named_records(self.names)))
            quoted = {i for at in self.grounded.quotes for i in at}
            left = [i for i in words.content() if i not in quoted and not words.find(en.IN_NAME, range(i, i + 1))]
            absent = attribute and not any(r.all(attribute.key or "") for name in self.names for r in name.records)
            if attribute and (not left or absent or (len(left) == 1 and await self._restates(left[0], attribute))):
                return self._finish(Compute("value", self.out.add(Extract(chosen, attribute))))
            if self.kind.count < 2 or not self.kind.complete or self.kind.count > 2000:
                return False
            if (attributes.unit or how) and words.content():
                scale = en.SCALES[en.HOW[words.low(how[-1])]] if how else None
                return self._finish(Compute("value", self.out.add(Extract(chosen, attributes.to_read(self.all, True, scale)))))
            plan_search(self.grounded, self.out, chosen)
            return True
        if attribute is None:
            return False
        unknown = words.say(words.content())
        where = await self.conditions.read(self.all, self.head)
        tests = list(leaves(where))
        if any(isinstance(leaf, Reads) for leaf in tests) or not tests:
            if unknown and len(unknown.split()) <= 2 and self.kind.fields[attribute.key or ""].count * 2 > self.kind.count:
                if not await self.run.searcher.occurs(unknown) or unknown.isdigit():
                    self.out.refusal = ("not_found", f'No {self.kind.name} is called "{unknown}".')
                    return True
            if tests or self.head is None:
                return False
        chosen = self.out.add(Select(self.kind.name, where))
        return self._finish(Compute("value", self.out.add(Extract(chosen, attribute))))

    async def _restates(self, i: int, attribute: Attribute) -> bool:
        label = self.kind.fields[attribute.key or ""].label
        return not self.words.is_proper(i) and (await self.run.searcher.similarity(self.words.low(i), [label]))[0] >= RELATED

    async def _yes_or_no(self) -> bool:
        words = self.words
        if not self.names and not (self.head is not None and words.find("^(?:is|are|were|was) there|any")):
            return False
        if self.kind.count > 2000 and self.names:
            return False
        return self._finish(Compute("any", await self._select()))
