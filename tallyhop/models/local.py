"""A chat model that runs in this process, on llama.cpp."""

import asyncio
import json
import math
import os
import secrets
import threading
import urllib.request
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tallyhop.core.errors import InputError, ModelError, install_hint
from tallyhop.core.progress import Progress
from tallyhop.models.encoders import usable_cores
from tallyhop.models.hub import built, fetch
from tallyhop.models.mixture import SLOTS, Next, Stepper, Token
from tallyhop.models.requests import Reply, Request, TooLong

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
_PUBLISHED = {DEFAULT_MODEL: ("ggml-org/SmolLM3-3B-GGUF", "*Q4_K_M.gguf")}
_PROMPT_CACHE_MIB = 2048  # a record that was read for one question is not processed again for the next
_TOP_TOKENS = 40  # of each distribution; the rest hold too little to change which token is likeliest
_KEY = secrets.token_hex(16)
_servers: dict[tuple[Path, int, int], Any] = {}
_lock = threading.Lock()


def gguf_of(name: str, progress: Progress) -> Path:
    """A published GGUF file where the hub serves one, else the publisher's weights, converted once."""

    def build(target: Path) -> None:
        if name in _PUBLISHED:
            repository, pattern = _PUBLISHED[name]
            try:
                for file in fetch(repository, [pattern]).glob(pattern):
                    os.link(file.resolve(), target / "model.gguf")
                    return
            except (ModelError, OSError):
                pass
        from tallyhop.models.gguf_file import convert

        convert(fetch(name), target / "model.gguf", progress)

    return built(name, "gguf-1", build) / "model.gguf"


def start_server(file: Path, context_tokens: int, key: str, slots: int = 1) -> Any:
    """llama.cpp opens a loopback port even in process, so it gets a key, and its pages are off."""
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.n_ctx, params.n_parallel = context_tokens * slots, slots
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(usable_cores(), 8)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.offline = True
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.slot_prompt_similarity = 0
    params.verbosity = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise ModelError(f"llama.cpp could not load {file} ({error}). Give a GGUF file of a chat model.") from error


class LocalBackend:
    is_small = True
    calls_tools = False
    thinking_tokens = 0
    counts_whole_prompt = True

    def __init__(self, name: str, context_tokens: int, progress: Progress) -> None:
        if not find_spec("xllamacpp") or not find_spec("gguf"):
            raise InputError(f"To use a local model, {install_hint('local')}.")
        self._model, self._progress = name or DEFAULT_MODEL, progress
        self.context_tokens = context_tokens
        self._context = context_tokens * 5 // 4  # its tokenizer counts a little differently from ours
        self._file = Path(name).expanduser() if name.lower().endswith(".gguf") else None
        if self._file and not self._file.is_file():
            raise InputError(f"There is no model file at {name}. Check the path after local:.")
        self.name = f"local:{self._file.name}:{self._file.stat().st_size}" if self._file else f"local:{self._model}"

    def _server(self, slots: int) -> Any:
        """Call it under the lock."""
        key = (self._file or gguf_of(self._model, self._progress), self._context, slots)
        if key not in _servers:
            _servers[key] = start_server(key[0], self._context, _KEY, slots)
        return _servers[key]

    def _complete(self, body: dict[str, Any]) -> Any:
        with _lock:
            return _checked(self._server(1).handle_chat_completions(body))

    def _messages(self, request: Request) -> list[dict[str, str]]:
        system = f"{request.system} /no_think" if "smollm3" in self.name.lower() else request.system
        # The server reads a chat marker in a document as a real one.
        user = request.user.replace("<|", "<\u200b|")
        return [{"role": "system", "content": system}, {"role": "user", "content": user}]

    def _prompt(self, request: Request) -> str:
        """The messages in the model's chat template, which the server gives only at its port."""
        with _lock:
            address = f"{self._server(SLOTS).listening_address}/apply-template"
        body = json.dumps({"messages": self._messages(request)}).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(address, body, {"Authorization": f"Bearer {_KEY}"})) as reply:
            return str(json.load(reply)["prompt"])

    @asynccontextmanager
    async def slots(self, requests: Sequence[Request]) -> AsyncIterator[Stepper]:
        """Each request stays in a slot of its own, so that a further token costs it one step."""
        prompts = [await asyncio.to_thread(self._prompt, request) for request in requests]

        def step(written: Sequence[int]) -> list[Next]:
            with _lock, ThreadPoolExecutor(SLOTS) as pool:  # the server batches the slots that it gets together
                server = self._server(SLOTS)
                return list(pool.map(lambda slot: _next(server, slot, [prompts[slot], *written]), range(len(prompts))))

        yield lambda written: asyncio.to_thread(step, written)

    async def send(self, request: Request) -> Reply:
        body: dict[str, Any] = {
            "messages": self._messages(request),
            "max_tokens": request.reply_tokens,
            "temperature": 0,
        }
        if request.schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        if "'yes'" in str(request.schema):
            body |= {"logprobs": True, "top_logprobs": 8}
        result = await asyncio.to_thread(self._complete, body)
        choice, usage = result["choices"][0], result["usage"]
        text = (choice["message"]["content"] or "").replace("\u200b", "")
        cached = result.get("timings", {}).get("cache_n", 0)
        cut_off, tokens = choice["finish_reason"] == "length", (choice.get("logprobs") or {}).get("content") or []
        return Reply(text, usage["prompt_tokens"], usage["completion_tokens"], cached, cut_off, _chances(tokens))


def _checked(result: Any) -> Any:
    if "choices" not in result:
        said = str(result.get("error", result))[:300]
        raise (TooLong if "context" in said else ModelError)(f"The local model failed: {said}. Try another file.")
    return result


def _next(server: Any, slot: int, prompt: list[str | int]) -> Next:
    """The chances are the model's own. The server leaves them out if it draws half a character, so it draws a dot."""
    body = {"prompt": prompt, "id_slot": slot, "n_predict": 1, "n_probs": _TOP_TOKENS, "logit_bias": [[".", 1000]]}
    result = _checked(server.handle_completions(body))
    options = result["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    chances = {Token(each["id"], bytes(each["bytes"])): math.exp(each["logprob"]) for each in options}
    return Next(chances, result["usage"]["prompt_tokens"], result["timings"]["cache_n"])


def _chances(tokens: list[Any]) -> dict[str, float] | None:
    """The model's own odds where it chose between yes and no. A small model's hesitation is worth knowing."""
    for token in tokens:
        if token["token"].strip(' "') in ("yes", "no", "not"):
            options = [
                (option["token"].strip(' "').lower(), math.exp(option["logprob"])) for option in token["top_logprobs"]
            ]
            return {word: round(sum(p for said, p in options if said == word), 3) for word in ("yes", "no")}
    return None
