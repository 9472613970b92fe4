"""Cite: from the numbers of a row's records to the places that are quoted."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tallyhop.catalog.joined import Joined
from tallyhop.core.results import Place
from tallyhop.query.frame import Frames

_MOST_APART = 3  # cells; a record that is cited by more has its neighbouring cells quoted together
_MOST_JOINED = 8  # records; a row with more behind it is a total, or has a subquery's many matches


def of_record(frames: Frames, number: int) -> list[Place]:
    """The cells that the query used. Empty if it used none."""
    frame, index = frames.locate(number)
    places = list(dict.fromkeys(frame.places(index)))
    if len(places) <= _MOST_APART:
        return places
    merged: list[Place] = []
    for place in sorted(places, key=lambda place: place.span):
        last = merged[-1] if merged else None
        is_next = (
            last
            and (last.record_id, last.section) == (place.record_id, place.section)
            and place.span.start <= last.span.end + 1
        )
        if last and is_next:
            merged[-1] = replace(last, span=last.span._replace(end=max(last.span.end, place.span.end)))
        else:
            merged.append(place)
    return merged


def by_name(frames: Frames, number: int) -> list[Place]:
    """In each file that has it."""
    record = frames.record(number)
    return [*(record.places if isinstance(record, Joined) else ()), Place.of(record)]


def _with_copies(frames: Frames, places: Iterable[Place]) -> tuple[Place, ...]:
    """A copy is not counted, but it is cited."""
    copies = {first: own for frame in frames.values() for first, own in frame.copies.items()}
    found: list[Place] = []
    for place in places:
        found += [replace(place, span=place.span._replace(source_id=c)) for c in copies.get(place.span.source_id, ())]
        found.append(place)
    return tuple(dict.fromkeys(found))


def by_file(frames: Frames, numbers: Sequence[int]) -> tuple[Place, ...]:
    """One for each file: the most telling cell of the first of these records that is in it."""
    firsts: dict[object, int] = {}
    for number in frames.for_each_file(numbers):
        record = frames.record(number)
        others = [place.span.source_id for place in record.places] if isinstance(record, Joined) else []
        firsts.setdefault((record.source_id, *others), number)
    found: dict[str, Place] = {}
    for number in firsts.values():
        places = of_record(frames, number) or by_name(frames, number)
        found = {place.span.source_id: place for place in places} | found
    return _with_copies(frames, sorted(found.values(), key=lambda place: place.span))


def of_listed(frames: Frames, numbers: Sequence[int], shared: Sequence[Place] = ()) -> tuple[Place, ...]:
    """A row that is one record, or a few joined ones. The first is the row's own, and is cited last."""
    if not numbers:
        return tuple(shared)
    own, *others = numbers
    if len(others) < _MOST_JOINED:
        before = [place for number in others for place in of_record(frames, number)]
    else:
        before = list(by_file(frames, others))
    places = (*shared, *before, *(of_record(frames, own) or ([] if before else by_name(frames, own))))
    return _with_copies(frames, places)
