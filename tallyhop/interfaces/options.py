"""The flags that commands share. None means "not given", so that variables and tallyhop.toml can speak."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

_MODELS, _LIMITS, _LAYOUT = "Models", "Limits", "Records and passages"

Docs = Annotated[Path | None, Option(help="Sync this file or folder first.", show_default=False)]
Store = Annotated[str | None, Option(help="A folder (default .tallyhop) or weaviate://HOST:PORT/NAME.")]
Where = Annotated[list[str] | None, Option(help="FIELD OP VALUE, with =, !=, <, <=, >, >= or ~. Repeat for AND.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
NoVectors = Annotated[bool, Option("--no-vectors", help="Use keywords only, and embed no passages.")]
Strategy = Annotated[str | None, Option(help="agentic (default), graph, standard, or token with --model local.")]

Today = Annotated[str | None, Option(metavar="DATE", help='The date that "last month" goes by, as 2025-06-30.')]

Model = Annotated[str | None, Option(help="local, local:FILE.gguf or provider:name.", rich_help_panel=_MODELS)]
VisionModel = Annotated[
    str | None, Option(help="Send pictures to this provider:name, to be described.", rich_help_panel=_MODELS)
]
BaseUrl = Annotated[str | None, Option(help="The chat and vision models' server.", rich_help_panel=_MODELS)]
Embedder = Annotated[str | None, Option(help="A Hugging Face name, a folder or multilingual.", rich_help_panel=_MODELS)]
Instructions = Annotated[str | None, Option(help="Tone, length and form of a written answer.", rich_help_panel=_MODELS)]
Prompts = Annotated[Path | None, Option(help="A folder of prompts to use instead.", rich_help_panel=_MODELS)]

ContextTokens = Annotated[
    int | None, Option(help="The largest request (default: the model's).", rich_help_panel=_LIMITS)
]
MaxTokens = Annotated[int | None, Option(help="Model tokens for a question (default 200000).", rich_help_panel=_LIMITS)]
MaxSteps = Annotated[int | None, Option(help="Steps for a question (default 24).", rich_help_panel=_LIMITS)]
MaxSeconds = Annotated[float | None, Option(help="Seconds for a question (default 600).", rich_help_panel=_LIMITS)]

Records = Annotated[str | None, Option(help="auto, file, rows or heading:N.", rich_help_panel=_LAYOUT)]
Schema = Annotated[Path | None, Option(help="A YAML file that says what the data means.", rich_help_panel=_LAYOUT)]
Metadata = Annotated[Path | None, Option(help="A CSV file of fields for the files.", rich_help_panel=_LAYOUT)]
ChunkTokens = Annotated[int | None, Option(help="The largest passage (default 256).", rich_help_panel=_LAYOUT)]
ChunkOverlap = Annotated[int | None, Option(help="Tokens repeated (default 32).", rich_help_panel=_LAYOUT)]

Flags = dict[str, Any]
_OF_ASK = {
    "docs": Docs, "store": Store, "where": Where, "strategy": Strategy, "no_vectors": NoVectors, "model": Model,
    "vision_model": VisionModel,
    "base_url": BaseUrl, "embedder": Embedder, "instructions": Instructions, "prompts": Prompts,
    "context_tokens": ContextTokens, "max_tokens": MaxTokens, "max_steps": MaxSteps, "max_seconds": MaxSeconds,
    "records": Records, "metadata": Metadata, "schema": Schema, "today": Today,
}  # fmt: skip


def asking(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `ask`. It gets them together, as its first argument."""
    own = list(signature(command).parameters.values())[1:]
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=False if flag is NoVectors else None, annotation=flag)
        for name, flag in _OF_ASK.items()
    ]

    def run(**given: object) -> None:
        command({name: given.pop(name) for name in _OF_ASK}, **given)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    run.__signature__ = signature(command).replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    return run
