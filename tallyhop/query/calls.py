"""The arguments of the functions that reach into text."""

from dataclasses import dataclass

from sqlglot import exp

from tallyhop.core.english import MONEY, POWER
from tallyhop.core.errors import InputError
from tallyhop.core.units import DATE, LENGTH, MASS, TIME, dimension_of, unit_called
from tallyhop.query import tree as t
from tallyhop.reading.scan import Ask

DIMENSIONS = {
    "duration": TIME, "length": LENGTH, "weight": MASS, "speed": f"{LENGTH}/{TIME}", "power": POWER, "money": MONEY,
}  # fmt: skip
"""Types of `read` that leave the unit to the records."""
_SIGNATURES = {
    "mentions": "mentions(t, 'phrase')",
    "holds": "holds(t, 'claim')",
    "read": "read(t, 'question', 'type or unit') or read(t, 'question', ['a', 'b'])",
    "about": "about(text, 'topic')",
    "theme": "theme(text), theme(text, 5) or theme(text, ['a', 'b'])",
}
_ARGUMENTS = {"mentions": (1, 1), "holds": (1, 1), "read": (1, 2), "about": (1, 1), "theme": (0, 1)}


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    subject: exp.Column
    """The record's `_id`, or the first column of the text."""
    words: str = ""
    type: str = ""
    choices: tuple[str, ...] = ()
    k: int | None = None

    @property
    def unit(self) -> str:
        return unit_called(self.type) or ""

    def ask(self, noun: str) -> Ask:
        question = self.words if self.words.endswith("?") else ""
        if self.function == "holds" or self.type == "boolean":
            return Ask("claim", self.words, noun, question=question)
        if self.choices:
            return Ask("choice", self.words, noun, choices=self.choices, question=question)
        if self.type in ("", "text", "any", "date"):
            return Ask("text", self.words, noun, (DATE,) if self.type == "date" else (), question=question)
        named = [DIMENSIONS[word] for word in self.type.split(" or ") if word in DIMENSIONS]
        dimensions = (dimension_of(self.unit),) if self.unit else tuple(named)
        return Ask("quantity", self.words, noun, dimensions, self.unit, question=question)


def call_of(node: exp.Expr) -> Call:
    function, given = t.name_of(node), node.expressions[1:]
    wrong = InputError(f"Write {_SIGNATURES[function]}, on a table of the collection and with its words written out.")
    columns = list(node.expressions[0].find_all(exp.Column)) if node.expressions else []
    fewest, most = _ARGUMENTS[function]
    if not columns or not fewest <= len(given) <= most or any(t.TABLE not in each.meta for each in columns):
        raise wrong
    is_text = isinstance(node.expressions[0], exp.Column | exp.ConcatWs | exp.Concat | exp.DPipe) or t.is_text_call(
        node.expressions[0]
    )
    if not is_text or len({each.table for each in columns}) > 1 or (function == "mentions" and len(columns) > 1):
        raise wrong
    if function == "theme" and given and given[0].is_int and int(given[0].name or 0) > 0:
        return Call(function, columns[0], k=int(given[0].name))
    lists = [tuple(each.expressions) if isinstance(each, exp.Array) else (each,) for each in given]
    if not all(own and all(each.is_string and each.name.strip() for each in own) for own in lists):
        raise wrong
    texts = [tuple(each.name for each in own) for own in lists]
    if function in ("theme", "about"):
        return Call(function, columns[0], choices=texts[0] if texts else ())
    if isinstance(given[0], exp.Array):
        raise wrong
    if function != "read" or len(given) == 1:
        return Call(function, columns[0], texts[0][0])
    if isinstance(given[1], exp.Array):
        return Call(function, columns[0], texts[0][0], choices=texts[1])
    return Call(function, columns[0], texts[0][0], _checked_type(texts[1][0]))


def _checked_type(name: str) -> str:
    name = "%" if name.lower() == "percent" else name
    plain = ("text", "number", "date", "boolean", "any")
    if name.lower() in plain or set(name.lower().split(" or ")) <= DIMENSIONS.keys():
        return name.lower()
    if not unit_called(name):
        known = ", ".join([*plain, *DIMENSIONS])
        raise InputError(f"read() knows no type {name!r}. Give a unit such as 'hour' or 'EUR', or one of: {known}.")
    return name
