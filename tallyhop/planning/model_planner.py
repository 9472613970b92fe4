"""Let a chat model plan. It fills in a flat form, which small models manage, and code builds the steps."""

from collections.abc import Mapping

from pydantic import ValidationError

from tallyhop.core.question import Words
from tallyhop.core.text import clip, content_stems
from tallyhop.core.tokens import count_tokens
from tallyhop.models.caller import STRING, Caller, NoReply, fitting, object_schema, one_of
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.planning.model_form import OPS, Builder, Form
from tallyhop.planning.run import AskRun

_REPLY_TOKENS = 200
_CATALOG_TOKENS = {True: 400, False: 3000}  # by whether the model is small: it reads about 20 tokens a second
_TESTS = ("=", "<", "<=", ">", ">=", "contains", "exists", "mentions", "reads")
_TOOLS = one_of("hybrid", "keyword", "vector")
SEARCHES = {"type": "array", "items": object_schema(question=STRING, tool=_TOOLS)}
_FORM = {
    "answer": one_of(*OPS, "search", "explain"),
    "kind": STRING,
    "names": {"type": "array", "items": STRING},
    "conditions": {
        "type": "array",
        "items": object_schema(field=STRING, op=one_of(*_TESTS), value=STRING, negate={"type": "boolean"}),
    },
    "any_of": {"type": "boolean"},
    "value": STRING,
    "group_by": STRING,
    "unit": STRING,
    "n": {"type": "integer"},
}
_SCHEMA = object_schema(**_FORM, searches=SEARCHES)


async def plan_by_model(run: AskRun, caller: Caller, grounded: Grounded, problems: list[str]) -> p.Plan:
    """Raises NoReply if the model gave no form, and BadPlan if the form cannot be turned into steps."""
    question = grounded.words.text
    catalog = _catalog_lines(run, question)
    named = [
        f"{record.name} ({kind.name})"
        for n in grounded.names
        for record in n.records[:2]
        if (kind := run.catalog.kind_of(record))
    ]
    grounding = clip(f"Records named in it: {', '.join(named)}", 200) if named else ""
    mend = clip(f"Your last plan was refused. {' '.join(problems)}", 400) if problems else ""

    def fill(room: int) -> Mapping[str, str]:
        room = min(room - count_tokens(question + grounding + mend), _CATALOG_TOKENS[caller.is_small])
        return {
            "catalog": "\n".join(fitting(catalog, room)),
            "question": question,
            "grounding": grounding,
            "problems": mend,
        }

    try:
        form = Form.model_validate(await caller.json("plan", fill, _REPLY_TOKENS, _schema(run)))
    except ValidationError as error:
        raise NoReply("its plan did not follow the schema") from error
    return await Builder(run, form, question).build()


def _schema(run: AskRun) -> dict[str, object]:
    if not run.retrievers:
        return _SCHEMA
    search = object_schema(question=STRING, tool=_TOOLS, retriever=one_of("", *run.retrievers))
    return object_schema(**_FORM, searches={"type": "array", "items": search})


def _catalog_lines(run: AskRun, question: str) -> list[str]:
    """The kinds and retrievers, then fields: first those that share words with the question, then the fullest."""
    asked = set(content_stems(question))
    tokens = list(enumerate(Words(question).tokens))
    lines = [
        f"kind {i.kind.name}: {i.kind.count} records, such as {clip('; '.join(i.kind.names[:2]), 80)}"
        for i in run.vocabulary.kinds[:12]
    ]
    lines += [
        f'other source, searched if a search has "retriever": "{name}": {clip(retriever.description, 300)}'
        for name, retriever in run.retrievers.items()
    ]
    fields = []
    for index in run.vocabulary.kinds:
        named = {naming.info.key: naming.score for naming in index.named(tokens)}
        for info in (info for info in index.fields if info.key[0] != "@"):
            hits = [value for value in info.values if asked & set(content_stems(value))][:4]
            shown = [
                clip(value, 30) for value in dict.fromkeys([*hits, *list(info.values)[: 0 if info.ordered else 6]])
            ]
            line = f"{index.kind.name} field {clip(info.name, 60)!r}: {info.type} {info.unit} {', '.join(shown[:7])}"
            fields.append(
                (named.get(info.key, 0) + bool(hits) + info.count / index.kind.count / 2, " ".join(line.split()))
            )
    return lines + [line for _, line in sorted(fields, key=lambda pair: -pair[0])]
