"""Values that are known by their form: a date, or a code that is shaped like the other records' codes."""

import re
from collections import Counter
from collections.abc import Sequence

from tallyhop.core import english as en
from tallyhop.core.dates import find_dates
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, Reading, Sentence

_CODE = re.compile(r"(?<![\w.-])(?=[\w-]*\d)(?=[\w-]*[^\W\d_])\w+(?:-\w+)*")
_FEWEST_ALIKE = 3  # codes of one shape; two may be chance


def read_date(ask: Ask, sentences: Sequence[Sentence]) -> Reading | None:
    """The date in the sentences that have most of the topic's words, if they agree on one."""
    keys = {key: weight for key, weight in wording.topic_keys(ask).items() if key not in ("date", "year")}
    dated = [
        (wording.overlap(keys, sentence.text), sentence, sentence.text[day.start : day.end])
        for sentence in sentences
        for day in find_dates(sentence.text)
    ]
    best = max((share for share, *_ in dated), default=0)
    if best < 0.5:
        return None
    (sentence, text), *others = [(sentence, text) for share, sentence, text in dated if share == best]
    return Reading("stated" if all(other == text for _, other in others) else "unsure", text, sentence.place)


def _shape(code: str) -> str:
    return re.sub(r"\d+", "9", code)


def by_shape(readings: Sequence[Reading], records: Sequence[Sequence[Sentence]]) -> list[Reading]:
    """Where most values that were read are codes of one shape, each record's value is its code of that shape."""
    read = [str(reading.value) for reading in readings if reading.value]
    shapes = Counter(shape for text in read for shape in set(map(_shape, _CODE.findall(text))))
    shape, count = next(iter(shapes.most_common(1)), ("", 0))
    if count < _FEWEST_ALIKE or 2 * count <= len(read):
        return list(readings)
    return [_coded(shape, reading, sentences) for reading, sentences in zip(readings, records, strict=True)]


def _coded(shape: str, reading: Reading, sentences: Sequence[Sentence]) -> Reading:
    found: dict[str, Sentence] = {}
    for sentence in sentences:
        for code in (code for code in _CODE.finditer(sentence.text) if _shape(code[0]) == shape):
            lead = sentence.text[wording.clause_at(sentence.text, code.start())[0] : code.start()]
            if not re.search(f"{en.DENIAL}|{en.FORMER}", lead, re.IGNORECASE):
                found.setdefault(code[0], sentence)
    if not found:
        return Reading("not_stated")
    read = [code for code in found if code in _CODE.findall(str(reading.value))]
    is_sure = len(found) == 1 or (len(read) == 1 and reading.state == "stated")
    best = [*read, *found][0]
    return Reading("stated" if is_sure else "unsure", best, found[best].place)
