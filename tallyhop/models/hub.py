"""Fetch a model's files from Hugging Face, and keep what is built from them."""

import math
import os
import shutil
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from tallyhop.core.data import digest_of
from tallyhop.core.errors import ModelError
from tallyhop.core.settings import cache_folder

WEIGHTS = ("*.json", "model*.safetensors", "merges.txt", "vocab.txt", "chat_template.jinja")
REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-base": "6c749ce3425cd33b46d187e45b92bbf96ee12ec7",
    "deepset/roberta-base-squad2": "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
}
"""The default models as they were measured, and as the readers' weights were fitted on."""
RETRY_SECONDS = 300  # a hub that is out of reach is not waited for again by each model and each question
_REPLY_SECONDS = 5  # the hub's client would wait for ever where a firewall drops its packets
_silent_since: dict[str, float] = {}


def fetch(name: str, patterns: Sequence[str] = WEIGHTS) -> Path:
    """The folder of a model: `name` itself if it is a folder, else a download, which shows its progress."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    is_offline = not _hub_replies()
    download = partial(
        snapshot_download,
        name,
        allow_patterns=list(patterns),
        ignore_patterns=["onnx/*"],
        token=False,  # a token that happens to be on the machine is not ours to send
        local_files_only=is_offline,
    )
    try:
        try:
            folder = download(revision=REVISIONS.get(name))
        except (HfHubHTTPError, LocalEntryNotFoundError):
            if name not in REVISIONS:
                raise
            folder = download()  # many mirrors keep only a model's newest revision
            warnings.warn(f"The pinned revision of {name} is not to be had, so its newest is used.", stacklevel=2)
    except Exception as error:
        if is_offline:
            raise ModelError(
                f"The model {name} could not be fetched, since Hugging Face is out of reach. "
                "Check the network and HF_HUB_OFFLINE, or give a folder that holds it."
            ) from error
        raise ModelError(
            f"The model {name} could not be fetched from Hugging Face ({type(error).__name__}). "
            "Check its name and the network, or give a folder that holds it."
        ) from error
    return Path(str(folder))


def _hub_replies() -> bool:
    """Any reply will do. Whether the hub has a model shows when it is asked for."""
    from huggingface_hub import constants, get_session

    if time.monotonic() - _silent_since.get(constants.ENDPOINT, -math.inf) < RETRY_SECONDS:
        return False
    try:
        get_session().head(constants.ENDPOINT, timeout=_REPLY_SECONDS, follow_redirects=False)
    except Exception:  # the client's versions use different HTTP libraries, whose errors share no base
        _silent_since[constants.ENDPOINT] = time.monotonic()
        return False
    return True


def built(name: str, recipe: str, build: Callable[[Path], None]) -> Path:
    """The cached folder that `build` fills, once and atomically. After that no network is needed."""
    from filelock import FileLock

    local = Path(name).expanduser()
    files = sorted(local.glob("*.safetensors")) if local.is_dir() else []
    identity = [str(local.resolve()), *(str(file.stat().st_mtime_ns) for file in files)] if files else [name]
    target = cache_folder() / "models" / f"{local.name}-{digest_of(recipe, *identity)[:12]}"
    if target.is_dir():
        return target
    unfinished = target.with_name(f"{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                build(unfinished)
                unfinished.rename(target)
    except OSError as error:
        raise ModelError(
            f"The model {name} could not be prepared in {target.parent}: {error}. "
            "Free some space there, or set TALLYHOP_CACHE to another folder."
        ) from error
    return target
