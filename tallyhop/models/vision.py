"""A model that describes pictures. Only `--vision-model` makes one."""

import re
from dataclasses import replace

from tallyhop.core.data import digest_of
from tallyhop.core.errors import InputError, ModelError
from tallyhop.core.progress import Progress
from tallyhop.core.settings import Settings
from tallyhop.core.text import sentences
from tallyhop.models.chat import open_chat
from tallyhop.models.requests import Request
from tallyhop.prompts import load_prompts

_REPLY_TOKENS = 160  # with its label, a description is then one passage of the default size
_LONGEST = 900  # characters, where a model has room to think and writes instead


class Vision:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self.name = str(settings.vision_model)
        provider, _, model = self.name.partition(":")
        if provider == "local" or not model:
            raise InputError(
                f"--vision-model takes provider:name, not {self.name!r}. "
                "For a model on this machine, serve it and give openai:NAME with --base-url."
            )
        prompt = load_prompts(settings.prompts)["picture"]
        self.identity = digest_of(self.name, prompt.system, prompt.user)
        self._chat, self._seconds = open_chat(self.name, settings, progress), settings.request_seconds
        self.concurrency = settings.concurrency
        self._request = Request(prompt.system, prompt.fill(), _REPLY_TOKENS + self._chat.backend.thinking_tokens)

    async def describe(self, picture: str) -> str:
        """One paragraph, of whole sentences."""
        reply = await self._chat.complete(replace(self._request, picture=picture), lambda: self._seconds)
        text = " ".join(re.sub(r"(?s)<think>.*?(?:</think>|\Z)", "", reply.text).replace("\0", " ").split())
        if reply.cut_off or len(text) > _LONGEST:
            ends = [end for _, end in sentences(text[:_LONGEST])]
            text = text[: ends[-2] if len(ends) > 1 else _LONGEST]
        if not text:
            raise ModelError(f"{self.name} gave an empty description.")
        return text
