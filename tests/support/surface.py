"""The public surface, read from the code, one fact a line. `python -m tests.support.surface` prints it."""

import inspect
import re
from tempfile import TemporaryDirectory

import typer
from pydantic import BaseModel

import tallyhop
from tallyhop.batch import formats, journal
from tallyhop.catalog.preview import Preview
from tallyhop.core.settings import Settings
from tallyhop.evaluation.cases import OTHER_NAMES, Case
from tallyhop.evaluation.results import MEASURE_NAMES
from tallyhop.graphs import conversation
from tallyhop.interfaces import cli
from tallyhop.interfaces.http.app import app_of
from tallyhop.interfaces.toolkit import Passages, toolkit
from tallyhop.planning.turn import Turn
from tallyhop.prompts import VARIABLES
from tallyhop.reports import reading
from tallyhop.reports.render import RENDERERS
from tallyhop.store.sqlite.schema import MIGRATIONS
from tallyhop.store.weaviate import layout
from tests.support import ROOT


def surface():
    with TemporaryDirectory() as store, tallyhop.Collection(store, vectors=False) as docs:
        docs.upload({})
        parts = (python_names(docs), commands(), settings(), routes(docs), tools(docs), json_keys(), files())
        return [line for part in parts for line in part]


def python_names(docs):
    for name in tallyhop.__all__:
        thing = getattr(tallyhop, name)
        if not inspect.isclass(thing):
            yield f"python {name}{_signature(thing)}"
        elif issubclass(thing, Exception):
            yield f"python {name} extends {', '.join(base.__name__ for base in thing.__bases__)}"
        elif issubclass(thing, BaseModel):
            yield f"python {name}"
            yield from _members(thing, set(vars(thing)) - set(dir(BaseModel)) - set(thing.model_computed_fields))
        else:
            yield f"python {name}{_signature(thing)}"
    yield from _members(tallyhop.Collection, set(dir(docs)) - {"resources"})


def _members(owner, names):
    for name in sorted(name for name in names if not name.startswith("_")):
        member = app_of if name == "as_app" else getattr(owner, name, None)  # as_app hands its keywords on
        yield f"python {owner.__name__}.{name}{_signature(member) if callable(member) else ''}"


def _signature(function):
    """Without annotations, whose spelling can change while every call still works."""
    own = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in own[function is app_of :]])
    return re.sub(r"<function .*?>", "...", str(bare)) + " async" * inspect.iscoroutinefunction(function)


def commands():
    root = typer.main.get_command(cli.app)
    inner = {f"column {name}": each for name, each in root.commands["column"].commands.items()}
    for name, command in [("", root), *sorted((root.commands | inner).items())]:
        yield f"command tallyhop {name}".strip()
        for each in command.params:
            is_flag = each.param_type_name == "option"
            words = [f"command tallyhop {name}".strip(), each.opts[0] if is_flag else f"<{each.name}>"]
            words += ["switch" if getattr(each, "is_flag", False) else "value"] * is_flag
            words += ["repeats"] * (each.multiple or each.nargs == -1) + ["required"] * each.required
            yield " ".join(words + [f"= {each.default}"] * bool(each.default))


def settings():
    for name, about in Settings.model_json_schema()["properties"].items():
        yield f"setting {name}: {_type(about)}"
    source = "".join(file.read_text("utf-8") for file in (ROOT / "tallyhop").rglob("*.py"))
    variables = set(re.findall(r'"((?:TALLYHOP|WEAVIATE)_[A-Z_]+)"', source))
    yield from (f"variable {name}" for name in sorted(variables))


def routes(docs):
    schema = docs.as_app().openapi()
    for path, methods in schema["paths"].items():
        for method, about in methods.items():
            route = f"route {method.upper()} {path}"
            given = about["responses"].get("200", {}).get("content", {}).get("application/json", {}).get("schema")
            yield f"{route} gives {_type(given) if given else 'nothing'}"
            for each in about.get("parameters", ()):
                yield f"{route} ?{each['name']}: {_type(each['schema'])}{' required' * each['required']}"
            for form, body in about.get("requestBody", {}).get("content", {}).items():
                yield from _arguments(f"{route} {form} ", schema["components"]["schemas"][_type(body["schema"])])
    yield from _keys("Sources", schema["components"]["schemas"]["Sources"])
    yield from _keys("Failure", schema["components"]["schemas"]["Failure"])


def tools(docs):
    for tool in toolkit(docs.resources, docs.catalog(), 1000, "", ""):
        yield f"tool {tool.name} gives {tool.gives.__name__}"
        yield from _arguments(f"tool {tool.name} ", tool.takes.model_json_schema())


def json_keys():
    public = (getattr(tallyhop, name) for name in tallyhop.__all__)
    schemas = {}
    for model in [*(each for each in public if BaseModel in getattr(each, "__mro__", ())), Preview, Passages]:
        schema = model.model_json_schema(mode="serialization")
        schemas |= schema.get("$defs", {}) | {model.__name__: schema}
    for name in sorted(schemas):
        yield from _keys(name, schemas[name])
    yield from (f"measure {name}" for name in MEASURE_NAMES)


def files():
    yield f"format embedded store {len(MIGRATIONS)}"
    yield f"format Weaviate store {layout.FORMAT}"
    yield f"format batch journal {journal.FORMAT}"
    kept = [*conversation.Kept.__annotations__, *Turn.__annotations__]
    yield f"format thread {conversation.FORMAT}: {', '.join(kept)}"
    yield f"format report spec {reading.VERSION}"
    yield from (f"spec key {part}.{key}" for part, keys in reading.KEYS.items() for key in keys)
    yield from (f"report {ending}" for ending in RENDERERS)
    yield from (f"prompt {name}.txt: {', '.join(sorted(variables))}" for name, variables in VARIABLES.items())
    columns = [name for name in (*Case.model_fields, *OTHER_NAMES) if name not in ("converts", "labels")]
    yield from (f"questions column {name}" for name in columns)
    yield f"batch columns {', '.join(formats.COLUMNS)}"


def _keys(name, schema):
    return (f"json {name}.{key}: {_type(about)}" for key, about in schema["properties"].items())


def _arguments(prefix, schema):
    for key, about in schema["properties"].items():
        default = f" = {about['default']}" if about.get("default") is not None else ""
        yield f"{prefix}{key}: {_type(about)}{default}{' required' * (key in schema.get('required', ()))}"


def _type(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if choices := schema.get("enum") or [_type(each) for each in schema.get("anyOf", ())]:
        return " | ".join(choices)
    inner = schema.get("items") or schema.get("additionalProperties")
    return f"{schema['type']} of ({_type(inner)})" if inner else schema["type"]


if __name__ == "__main__":
    print("\n".join(surface()))
