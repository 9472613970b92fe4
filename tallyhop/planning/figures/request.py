"""Take a question apart: what is asked, what it defines, how to give the answer, and what only addresses us."""

import re
from dataclasses import dataclass, field

from tallyhop.core.text import proper_names
from tallyhop.core.units import CURRENCIES
from tallyhop.ingest.figures.amounts import SCALES, currency_in, scale_in
from tallyhop.planning.figures.mentions import COUNTS, WHEN, WHO, Marked
from tallyhop.planning.plan import Shown
from tallyhop.reading.accounting import STATEMENT_NAMES, Key, has_measure, key_of

_MONEY = rf"(?:{'|'.join(sorted(CURRENCIES))}|(?:us |u\.s\. )?dollars|euros|pounds|yen|(?:US)?[$€£])"
_SCALE = rf"(?:{'|'.join(SCALES)})s?"
_IN = r"(?:(?:expressed|stated|given|measured) )?in (?:units of )?"
_UNIT = re.compile(
    rf"(?i)\b{_IN}(?:{_MONEY} ?(?:{_SCALE}|bn|mn|m|k)\b|{_SCALE}\b(?: of)?(?: {_MONEY})?|{_MONEY}(?!\w))|"
    rf"\({_MONEY} ?(?:{_SCALE}|bn|m)\)"
)
_PERCENT = re.compile(rf"(?i)\b(?:{_IN}|as an? )(?:per ?cent(?:age)?s?(?: terms)?\b|%)(?! (?:of|points?)\b)|\(%\)")
_ROUNDING = re.compile(
    r"(?i)\b(?:round(?:ed|ing)? (?:\w+ ){0,3}?)?(?:to|with|at) (?:(?P<n>\w+) (?:decimals?(?: places?|"
    r" points?)?|places?|d\.?p)\b"
    r"|the nearest (?P<nearest>\w+)(?: number)?)"
)
_PLACES = {"zero": 0, "no": 0, "a": 1, "one": 1, **COUNTS, **{str(n): n for n in range(10)}}
_NEAREST = {"whole": 0, "integer": 0, "percent": 0, "dollar": 0, "tenth": 1, "hundredth": 2, "cent": 2}
_SOURCE = (
    r"(?:\b(?:(?:as )?(?:shown|stated|reported|given|found|listed) )?(?:according to|based on|from|in|on|per|"
    r"within|using) )?"
    r"(?:(?:the|its|their) )?(?:consolidated )?"
)
_DOCUMENT = (
    r"(?:form )?10-?[kq]|(?:annual|quarterly|interim) report|report(?=\W*$|,)|filing|financial statements|"
    r"accounts(?=\W*$|,)"
)
_CLAUSE_END = re.compile(
    r"(?<=[.?!;])\s+(?=[^a-z]|[a-z]+ )|(?<!defined as)(?<!\bis)(?<!calculated as)(?<!computed as):\s+"
)
_OPENER = re.compile(
    r"(?i)\b(?:what(?:['’]s)?|how (?:much|many|did|has|fast)|which|by (?:how much|what)|compare|calculate|compute|"
    r"give|show|tell|list|find|work out|did|was|is)\b"
)
_DEFINITIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?:where |here,? )?(?P<name>.+?),? (?:here )?(?:is|are|should be|can be) (?:here )?(?:defined|"
        r"calculated|computed|measured) (?:here )?(?:as|by):? (?P<formula>.+)",
        r"(?:please )?(?:define|calculate|compute|take|treat) (?P<name>.+?) as:? (?!an? (?:%|per))(?P<formula>.+)",
        r"(?:where |use )?(?P<name>[^=]+?) ?(?:=| means | equals ) ?(?P<formula>.+)",
    )
]
_INLINE = re.compile(
    r"(?i),? \(?(?:(?:which is )?(?:defined|calculated|computed) as|i\.e\.,?|that is,|meaning):? |"
    r",? (?=where .+(?:=| is ))"
)
_USING = re.compile(r"(?i)\(using ([^()]+)\)|,? using (.+)")
_ADDRESS = re.compile(
    r"(?i)\b(?:you|your|yourself|we|us|i|me|my|please|answer|question|respond|response|reply|assume|pretend|"
    r"imagine|act|round|"
    r"thanks?|cite|working|explain|brief|concise|calculate|compute|express|give|use|using|information|details|data)\b"
)
_ROLE = re.compile(r"(?i)\b(?:you are|you['’]re|you were|you work|act as|acting as)\b|^as an? ")
_CONDITION = re.compile(
    r"(?i)\b(?:exclud|except|without|ignor|adjust|net of|includ|convert|constant|only (?:count|for)|outside)\w*|\d"
)


@dataclass(slots=True)
class Request:
    asked: str = ""
    shown: Shown = field(default_factory=Shown)
    definitions: dict[Key, str] = field(default_factory=dict)
    ingredients: list[str] = field(default_factory=list)
    """Line items that the answer is to be made from."""
    statements: tuple[str, ...] = ()
    names_source: bool = False
    """It points at a statement or a report, so a later restatement does not take the lead."""
    document: int | None = None
    """The mark of the period whose report it names."""
    unheeded: list[str] = field(default_factory=list)
    """Clauses that may be conditions, and were not understood."""


def _take_form(text: str) -> tuple[str, Shown]:
    unit, rounding = _UNIT.search(text), _ROUNDING.search(text)
    scale = scale_in(unit[0]) or scale_in(f"in {unit[0].split()[-1]}") or 1 if unit else None
    places = (
        _PLACES.get((rounding["n"] or "").lower(), _NEAREST.get((rounding["nearest"] or "").lower()))
        if rounding
        else None
    )
    if rounding and (nearest := SCALES.get((rounding["nearest"] or "").lower())) and scale in (None, nearest):
        scale, places = nearest, 0
    currency = currency_in(re.sub(r"(?i)pounds", "GBP", unit[0].upper().replace("U.S.", ""))) if unit else ""
    shown = Shown(scale, currency, bool(_PERCENT.search(text)), places)
    for pattern in (_UNIT, _PERCENT, *([_ROUNDING] if places is not None else ())):
        text = pattern.sub(" ", text)
    return text, shown


def _tidy(text: str) -> str:
    text = re.sub(r"\((?:\W|\band\b|\bor\b)*\)", " ", text.replace("[", "(").replace("]", ")"))
    return re.sub(r"\s+", " ", text).strip(" .?!,;:")


def _weight(clause: str) -> int:
    """How much of a question a clause holds."""
    return bool(WHO.search(clause)) + bool(WHEN.search(clause)) + has_measure(key_of(clause))


def _defines(request: Request, clause: str) -> bool:
    for pattern in _DEFINITIONS:
        match = pattern.fullmatch(clause)
        if match and not re.match(r"(?i)what|how", match["name"]):
            _define(request, match["name"], match["formula"])
            return True
    return False


def _define(request: Request, name: str, formula: str) -> None:
    name = WHEN.sub(" ", WHO.sub(" ", name))
    for spelling in (re.sub(r"\([^()]*\)", " ", name), *re.findall(r"\(([^()]*)\)", name)):
        request.definitions[key_of(spelling)] = formula


def read_request(marked: Marked) -> Request:
    text, shown = _take_form(marked.text)
    request = Request(shown=shown)
    request.statements = tuple(
        kind for kind, names in STATEMENT_NAMES.items() if re.search(rf"(?i)\b(?:{names})\b", text)
    )
    source = rf"(?i){_SOURCE}\b(?:{'|'.join(STATEMENT_NAMES.values())})\b"
    if document := re.search(rf"(?i){_SOURCE}(@\d+ )?§(\d+) (?:{_DOCUMENT})", text):
        request.document = int(document[2])
        keeps_period = len(WHEN.findall(text)) == 1
        text = text.replace(document[0], f" {document[1] or ''}{f'§{document[2]}' * keeps_period} ")
    request.names_source = bool(request.statements or document)
    clauses, pointers = [], set()
    for written in _CLAUSE_END.split(text):
        clause = _tidy(
            re.sub(
                rf"(?i)\b(?:according to|in|from|per) (?:the|its) (?:{_DOCUMENT})", " ", re.sub(source, " ", written)
            )
        )
        clauses.append(clause)
        pointers |= {clause} if re.search(source, written) else set()
    best = max(
        clauses, key=lambda c: (not _defines(Request(), c) or len(clauses) == 1, _weight(c), bool(_OPENER.match(c)))
    )
    request.asked = best
    for opener in _OPENER.finditer(best):  # what stands before a comma and the question word may only address us
        before = best[: opener.start()].strip()
        if before.endswith(",") or re.search(r"(?i)\b(?:please|you|me|know|to)$", before):
            if not has_measure(key_of(before)) and (best in pointers or _ADDRESS.search(before)):
                marks = " ".join(m[0] for m in re.finditer(r"[@§]\d+", before))
                request.asked = f"{best[opener.start() :]} {marks}".strip()
                clauses.append(re.sub(r"[@§]\d+", "", before))
                pointers.add(clauses[-1])
            break
    _take_inline(request)
    for clause in clauses:
        if clause is best or not key_of(clause) or _defines(request, clause):
            continue
        using = _USING.search(clause)
        if (
            using
            and has_measure(key_of(using[0]))
            and re.match(r"(?i)(?:please )?(?:calculate|compute|derive)", clause)
        ):
            request.ingredients.append(using[1] or using[2])
        elif _is_condition(clause, clause in pointers):
            if re.fullmatch(r"(?i)(?:(?:for|in|about|and|consider|look at) |[@§]\d+\W*)+", clause):
                request.asked += f" {' '.join(re.findall(r'[@§][0-9]+', clause))}"
            else:
                request.unheeded.append(marked.spelled(clause))
    return request


def _take_inline(request: Request) -> None:
    if inline := _INLINE.search(request.asked):
        asked, rest = request.asked[: inline.start()], request.asked[inline.end() :]
        rest = rest.removesuffix(")") if "(" in inline[0] else rest
        request.asked = asked
        if not _defines(request, re.sub(r"^(where .+?) is (?!defined|calculated)", r"\1 = ", rest)):
            _define(request, asked, rest)
    elif (using := _USING.search(request.asked)) and has_measure(key_of(using[0])):
        request.ingredients.append(re.sub(r"[@§]\d+", " ", using[1] or using[2]))
        request.asked = request.asked.replace(using[0], " ".join(["", *re.findall(r"[@§]\d+", using[0])]))


def _is_condition(clause: str, is_pointer: bool) -> bool:
    """Wording that addresses the assistant names nothing in the documents, and restricts nothing."""
    if _ROLE.search(clause) and not _CONDITION.search(clause):
        return False
    is_named = any(start for start, _ in proper_names(clause))
    return bool(
        _CONDITION.search(clause)
        or is_named
        or has_measure(key_of(clause))
        or not (is_pointer or _ADDRESS.search(clause))
    )
