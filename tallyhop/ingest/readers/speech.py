"""Speech in audio and video, with the `speech` extra. Each stretch is a section named by its time."""

import io
from functools import cache
from importlib.util import find_spec
from typing import Any

from tallyhop.core.errors import ModelError, UnreadableError, install_hint
from tallyhop.core.settings import Settings
from tallyhop.ingest.document import Builder, Descriptions, Document
from tallyhop.models.hub import fetch

_STRETCH_SECONDS = 30


@cache
def _model(name: str) -> Any:
    from faster_whisper import WhisperModel

    files = ("config.json", "model.bin", "tokenizer.json", "vocabulary.*", "preprocessor_config.json")
    return WhisperModel(str(fetch(name, files)), device="cpu", compute_type="int8")


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def read_speech(data: bytes, descriptions: Descriptions) -> Document:
    if not find_spec("faster_whisper"):
        raise UnreadableError(f"it is a recording; to read it, {install_hint('speech')}")
    stretches = {stretch[0].start: stretch for stretch in _stretches(data)}
    out = Builder()
    for second in sorted({*stretches, *descriptions}):
        if stretch := stretches.get(second):
            out.heading(1, f"{clock(stretch[0].start)} to {clock(stretch[-1].end)}")
            out.text(" ".join(segment.text.strip() for segment in stretch), "code")
        if second in descriptions:
            out.heading(1, clock(int(second)))
            out.pictures(descriptions[second])
    return out.done(records="file")


def _stretches(data: bytes) -> list[list[Any]]:
    import av

    with av.open(io.BytesIO(data)) as container:
        if not container.streams.audio:
            return []
    try:
        model = _model(Settings.load({}).speech_model)
    except ModelError as error:
        raise UnreadableError(f"the speech model is missing ({str(error).rstrip('.')})") from error
    stretches: list[list[Any]] = []
    for segment in model.transcribe(io.BytesIO(data), vad_filter=True, temperature=0)[0]:
        if not stretches or segment.end - stretches[-1][0].start > _STRETCH_SECONDS:
            stretches.append([])
        stretches[-1].append(segment)
    return stretches
