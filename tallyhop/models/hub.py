"""Fetch a model's files from Hugging Face, and keep what is built from them."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from tallyhop.core.data import digest_of
from tallyhop.core.errors import ModelError
from tallyhop.core.settings import cache_folder

WEIGHTS = ("*.json", "model*.safetensors", "merges.txt", "vocab.txt", "chat_template.jinja")


def fetch(name: str, patterns: Sequence[str] = WEIGHTS) -> Path:
    """The folder of a model: `name` itself if it is a folder, else a download, which shows its progress."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    try:
        # A token that happens to be on the machine is not ours to send.
        folder = snapshot_download(name, allow_patterns=list(patterns), ignore_patterns=["onnx/*"], token=False)
    except Exception as error:
        raise ModelError(
            f"The model {name} could not be fetched from Hugging Face ({type(error).__name__}). "
            "Check its name and the network, or give a folder that holds it."
        ) from error
    return Path(str(folder))


def built(name: str, recipe: str, build: Callable[[Path], None]) -> Path:
    """The cached folder that `build` fills, once and atomically. After that no network is needed."""
    from filelock import FileLock

    local = Path(name).expanduser()
    files = sorted(local.glob("*.safetensors")) if local.is_dir() else []
    identity = [str(local.resolve()), *(str(file.stat().st_mtime_ns) for file in files)] if files else [name]
    target = cache_folder() / "models" / f"{local.name}-{digest_of(recipe, *identity)[:12]}"
    if target.is_dir():
        return target
    partial = target.with_name(f"{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                build(partial)
                partial.rename(target)
    except OSError as error:
        raise ModelError(
            f"The model {name} could not be prepared in {target.parent}: {error}. "
            "Free some space there, or set TALLYHOP_CACHE to another folder."
        ) from error
    return target
