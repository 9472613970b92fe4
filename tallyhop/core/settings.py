"""Every setting, with its default. Arguments come first, then `TALLYHOP_*` variables, then `tallyhop.toml`."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tallyhop.core.errors import InputError

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SETTINGS_FILE = "tallyhop.toml"
THREADS = "@threads"  # no source has this id; the notes that keep threads are about it
LONGEST_QUESTION = 4000  # characters


class Settings(BaseModel):
    """All that can be set. An unknown name is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    store: str = Field(".tallyhop", description="A folder, or weaviate://HOST:PORT/NAME.")
    weaviate_collection: str = Field("Tallyhop", description="The collection to use with an open client.")
    weaviate_tls: bool | None = Field(None, description="Default: on for port 443, or with no port.")
    weaviate_grpc_host: str | None = Field(None, description="Default: the HTTP host.")
    weaviate_grpc_port: int | None = Field(None, gt=0, lt=65536, description="Default: 50051, or 443 beside 443.")
    weaviate_tenant: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{1,64}$", description="The tenant to use.")
    weaviate_replication: int = Field(1, ge=1, description="The replication factor of a new collection.")
    weaviate_shards: int | None = Field(None, ge=1, description="The shard count of a new collection.")
    weaviate_text: str | None = Field(None, description="The text property of a collection made by something else.")
    weaviate_record: str | None = Field(None, description="The property that groups its objects into records.")

    records: str = Field("auto", description="What counts as a record: auto, file, rows or heading:N.")
    metadata: Path | None = Field(None, description="A CSV file that adds or overrides the fields of files.")
    chunk_tokens: int = Field(256, ge=32, le=8192, description="The largest passage.")
    chunk_overlap: int = Field(32, ge=0, description="Tokens that a passage may repeat from the one before.")
    vectors: bool = Field(True, description="Whether to embed passages and search by meaning.")

    embedder: str | None = Field(None, description="A Hugging Face name, a folder or `multilingual`.")
    reranker: str = Field("cross-encoder/ms-marco-MiniLM-L6-v2", description="The cross-encoder.")
    judge: str = Field("cross-encoder/nli-deberta-v3-base", description="The cross-encoder that tests claims.")
    speech_model: str = Field("Systran/faster-whisper-small", description="Only as a variable or in the file.")
    reader: str = Field("deepset/roberta-base-squad2", description="The extractive reader.")

    model: str | None = Field(None, description="The chat model: local, local:FILE.gguf or provider:name.")
    vision_model: str | None = Field(None, description="The model that describes pictures: provider:name.")
    base_url: str | None = Field(None, description="The address of the chat and vision models' server.")
    prompts: Path | None = Field(None, description="A folder whose templates replace the built-in prompts.")
    instructions: str = Field("", description="The tone, length and form of a written answer.")
    today: date | None = Field(None, description='The date that words such as "last month" go by.')
    strategy: Literal["agentic", "graph", "standard", "token"] = Field("agentic", description="How to retrieve.")

    context_tokens: int | None = Field(
        None, ge=1000, description="The largest request, with its reply. Default: the model's."
    )
    max_tokens: int = Field(200_000, ge=1, description="Chat model tokens for one question.")
    max_steps: int = Field(24, ge=1, description="Steps for one question.")
    max_seconds: float = Field(600, gt=0, description="Seconds for one question.")
    concurrency: int = Field(4, ge=1, le=64, description="Steps and model calls that run at once.")
    request_seconds: float = Field(120, gt=0, description="The time that one request to a server may take.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if not re.fullmatch(r"auto|file|rows|heading:[1-6]", self.records):
            raise ValueError(f"records is {self.records!r}, but must be auto, file, rows or heading:N (1 to 6)")
        if "chunk_overlap" in self.model_fields_set and self.chunk_overlap > self.chunk_tokens // 2:
            raise ValueError("chunk_overlap must be at most half of chunk_tokens")
        return self

    @property
    def overlap(self) -> int:
        """Small passages get less than the default overlap."""
        return min(self.chunk_overlap, self.chunk_tokens // 2)

    @classmethod
    def load(cls, given: Mapping[str, object]) -> Self:
        """The settings in force. A value of None in `given` means that it was not given."""
        # pydantic-settings refuses a TOML file with a byte order mark, which is how some Windows editors save one.
        variables = {name: os.environ.get(f"TALLYHOP_{name.upper()}") or None for name in cls.model_fields}
        merged = _from_file()
        for layer in (variables, given):
            merged |= {name: value for name, value in layer.items() if value is not None}
        try:
            return cls.model_validate(merged)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                raise InputError(f"There is no setting named {name!r}. See docs/settings.md.") from None
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"A setting is wrong: {name + ': ' if name else ''}{cause}.") from None


def _from_file() -> dict[str, object]:
    try:
        return tomllib.loads(Path(SETTINGS_FILE).read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"{SETTINGS_FILE} cannot be read: {error}. Mend or remove it.") from None


def cache_folder() -> Path:
    """Where converted models and the stores behind `--docs` are kept."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("TALLYHOP_CACHE") or user_cache_path("tallyhop"))
