"""What format 2 stores that format 1 did not, worked out from the text that a source has in the store."""

from dataclasses import replace

from tallyhop.core.data import Field, Header, Record

_CUT_AT = 1000  # characters; format 1 kept no more of a value


def with_whole_values(record: Record, text: str) -> Record:
    """The record itself, if none of its values was cut."""
    if all(len(field.text) != _CUT_AT for field in record.fields):
        return record
    return replace(record, fields=tuple(_whole(field, text) for field in record.fields))


def _whole(field: Field, text: str) -> Field:
    if len(field.text) != _CUT_AT:
        return field
    line = " ".join(text[field.start : field.end].split())
    _, found, rest = line.partition(field.text)
    if text.startswith("|", field.start):  # the span of a table's cell is its whole row
        rest = rest.partition(" |")[0]
    return replace(field, text=found + rest) if found else field


class HeaderFinder:
    """Sees a source's records in order. A row of a sheet is stored as `column: value` lines."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._found: dict[tuple[str, str], Header] = {}

    def see(self, record: Record, title: str) -> None:
        if not record.group.startswith("rows"):
            return
        lines = {
            (field.start, field.end): self._text[field.start : field.end].partition(": ")[0]
            for field in reversed(record.fields)
            if field.key[0] != "@" and self._text.startswith(field.name, field.start)
        }
        if not lines:
            return
        spans = sorted(lines)
        known = self._found.get((record.group, title)) or Header(title, (), *spans[0])
        columns = list(known.columns)
        at = 0
        for span in spans:  # a column that earlier rows left empty goes in after its neighbour
            if lines[span] not in columns:
                columns.insert(at, lines[span])
            at = columns.index(lines[span]) + 1
        self._found[record.group, title] = known._replace(columns=tuple(columns), end=spans[-1][1])

    @property
    def headers(self) -> tuple[Header, ...]:
        return tuple(self._found.values())
