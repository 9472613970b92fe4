"""How a store is laid out in one Weaviate collection, and filters in its terms.

Every object is one of: a record, a passage, a sheet of text, a source or a note. Users' field names never become
property names. A text entry goes, behind its key's hash, into one of a fixed set of exact-match properties; each
key with numbers gets a property named by its hash. Dates are day numbers, so the year 9999 is like any other.
"""

import json
import uuid
from collections.abc import Container, Iterable
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

from weaviate.classes.config import Configure, DataType, Property, StopwordsPreset, Tokenization
from weaviate.classes.query import Filter as Where

from tallyhop.core import filters as f
from tallyhop.core.data import Source, digest_of
from tallyhop.core.settings import Settings
from tallyhop.store.encoding import dump_source, load_source

PAGE = 2000  # well under the server's cap of 10,000 results
FORMAT = 2
MARKER = "Tallyhop store"
_SLOTS = 16
_CANDIDATES = 200  # that a vector search keeps; docs/benchmarks.md has the recall
_OWN_SLOTS = {f.ID: 0, f.NAME: 1}  # these have a text for every record, and would slow a grouping that shared theirs
# `Like` cannot escape its wildcards, and exact matching trims white space, so these are stored as stand-ins.
_STAND_INS = {ord(mark): 0xF0000 + ord(mark) for mark in "*?|\n\r\0"}
_ORIGINALS = {stand_in: mark for mark, stand_in in _STAND_INS.items()}
_COMPARISONS = {"=": "equal", "<": "less_than", "<=": "less_or_equal", ">": "greater_than", ">=": "greater_or_equal"}
prop = Where.by_property


@dataclass(slots=True)
class Head:
    """The one pointer. An object holds if it was born at or before `revision`, in a generation not retired."""

    format: int = FORMAT
    revision: int = 0
    retired: list[int] = field(default_factory=list)
    purged: int = 0
    """Views older than this may have lost objects."""
    objects: int = 0
    """How many hold. A replica that shows another number is behind."""
    writing: bool = False
    reserved: int = 0
    """The last generation that a write in progress may use."""
    expected: dict[str, int] = field(default_factory=dict)
    epoch: int = 1
    """Which named vector is in use. A new embedder needs a new index."""
    upgraded: bool = True
    """False while some sources are still as an earlier format stored them. They can be read meanwhile."""

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @property
    def vector(self) -> str:
        return f"v{self.epoch}"

    def holding(self) -> Any:
        """A range walks each value in it, so this names the few generations that do not hold. Notes have 0."""
        return Where.not_(
            Where.any_of([prop("born").greater_than(self.revision), prop("born").contains_any([0, *self.retired])])
        )


@dataclass(frozen=True, slots=True)
class Stored:
    """A source's own object. Its content has another generation, so facts can change while the content stays."""

    born: int
    source: Source
    content: int = 0
    objects: int = 0

    def dump(self) -> str:
        return json.dumps([dump_source(self.source), self.content, self.objects])

    @classmethod
    def load(cls, born: int, data: str) -> "Stored":
        source, content, objects = json.loads(data)
        return cls(born, load_source(source), content, objects)


def id_of(*parts: object) -> uuid.UUID:
    return uuid.UUID(digest_of(*map(str, parts)))


def _exact(name: str, kind: DataType = DataType.TEXT) -> Property:
    return Property(name=name, data_type=kind, tokenization=Tokenization.FIELD, index_searchable=False)


def number_property(name: str) -> Property:
    return Property(name=name, data_type=DataType.NUMBER_ARRAY)


def vector_config(name: str) -> Any:
    return Configure.Vectors.self_provided(
        name=name, vector_index_config=Configure.VectorIndex.hnsw(dynamic_ef_min=_CANDIDATES)
    )


def definition(settings: Settings) -> dict[str, Any]:
    tenants = settings.weaviate_tenant is not None
    return {
        "description": MARKER,
        "properties": [
            *(_exact(name) for name in ("what", "about", "digest")),
            *(Property(name=name, data_type=DataType.INT) for name in ("born", "epoch")),
            # Pages are cut by ranges of `n`. Without this index, each page would walk all its values.
            Property(name="n", data_type=DataType.INT, index_filterable=False, index_range_filters=True),
            *(_exact(name, DataType.TEXT_ARRAY) for name in ("keys", *(f"t{slot}" for slot in range(_SLOTS)))),
            Property(name="terms", data_type=DataType.TEXT, tokenization=Tokenization.WHITESPACE),
            Property(name="data", data_type=DataType.TEXT, index_filterable=False, index_searchable=False),
        ],
        "vector_config": [vector_config(Head().vector)],
        "inverted_index_config": Configure.inverted_index(stopwords_preset=StopwordsPreset.NONE),
        "replication_config": Configure.replication(settings.weaviate_replication),
        "multi_tenancy_config": Configure.multi_tenancy(auto_tenant_activation=True) if tenants else None,
        "sharding_config": Configure.sharding(desired_count=settings.weaviate_shards)
        if settings.weaviate_shards and not tenants
        else None,
    }


@lru_cache(maxsize=4096)
def tag_of(key: str) -> str:
    return digest_of(key)[:12]


def slot_of(key: str) -> str:
    shared = len(_OWN_SLOTS) + int(tag_of(key), 16) % (_SLOTS - len(_OWN_SLOTS))
    return f"t{_OWN_SLOTS.get(key, shared)}"


def _token(key: str, text: str) -> str:
    return f"{tag_of(key)}{text.translate(_STAND_INS)}|"


def text_of(key: str, token: str) -> str | None:
    """The text of a stored entry, if it is one of this key."""
    return token[len(tag_of(key)) : -1].translate(_ORIGINALS) if token.startswith(tag_of(key)) else None


def properties_of(entries: Iterable[f.Entry]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    keys: dict[str, None] = {}
    for key, value in entries:
        keys[tag_of(key)] = None
        if isinstance(value, str):
            found.setdefault(slot_of(key), []).append(_token(key, value))
        else:
            found.setdefault(f"n_{tag_of(key)}", []).append(float(value))
    return found | {"keys": list(keys)}


def translate(where: f.Filter, properties: Container[str]) -> Any:
    """A Weaviate filter; or True or False where it holds of everything or of nothing."""
    match where:
        case f.And(parts) | f.Or(parts):
            deciding = isinstance(where, f.Or)
            inner = [translate(part, properties) for part in parts]
            if any(part is deciding for part in inner):
                return deciding
            inner = [part for part in inner if not isinstance(part, bool)]
            return (Where.any_of if deciding else Where.all_of)(inner) if inner else not deciding
        case f.Not(part):
            negated = translate(part, properties)
            return not negated if isinstance(negated, bool) else Where.not_(negated)
        case f.Exists(key):
            return prop("keys").contains_any([tag_of(key)])
        case f.Equals(key, texts):
            return prop(slot_of(key)).contains_any([_token(key, text) for text in texts]) if texts else False
        case f.Contains(key, text):
            return prop(slot_of(key)).like(f"{tag_of(key)}*{text.translate(_STAND_INS)}*")
        case f.Compare(key, op, number):
            name = f"n_{tag_of(key)}"
            return getattr(prop(name), _COMPARISONS[op])(float(number)) if name in properties else False
