"""What a provider's error means for the question."""

import re
from collections.abc import Mapping

from langchain_core import exceptions as known

from tallyhop.core.errors import ModelError
from tallyhop.models.requests import Filtered, TooLong, Unanswered

# LangChain knows OpenAI's and Anthropic's words for this, but not llama.cpp's or vLLM's.
_OVERFLOW = re.compile(r"exceed\w*.{0,30}context|maximum context", re.IGNORECASE)
_SECRET = re.compile(r"\b(?:sk|key)-[\w*-]{6,}")
_SPAN = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)?")
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


def status_of(error: Exception) -> int:
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    return status if isinstance(status, int) else 0


def _wait_in(error: Exception) -> float | None:
    """Gemini says how long only in its message."""
    headers: Mapping[str, str] = getattr(getattr(error, "response", None), "headers", None) or {}
    said = re.search(r"(?:retry|try again) in ([\d.hms]+)", str(error), re.IGNORECASE)
    spent = (name for name in ("requests", "tokens") if headers.get(f"x-ratelimit-remaining-{name}", "0") == "0")
    offers = [f"{headers.get('retry-after-ms')}ms", headers.get("retry-after"), said and said[1].rstrip(".")]
    for offer in (*offers, *(headers.get(f"x-ratelimit-reset-{name}") for name in spent)):
        if offer and not _SPAN.sub("", offer):
            return sum(float(amount) * _SECONDS[unit] for amount, unit in _SPAN.findall(offer))
    return None


def classified(name: str, error: Exception) -> ModelError:
    status, wait, text = status_of(error), _wait_in(error), str(error)
    said = _SECRET.sub("[key]", text or type(error).__name__)[:300]
    if status == 401 or isinstance(error, known.ModelAuthenticationError):
        return ModelError(f"{name} refused the API key. Set a valid key in the environment.")
    if status == 403 or isinstance(error, known.ModelPermissionDeniedError):
        return ModelError(f"{name} refused access. Check that the API key may use this model.")
    if status == 402 or (wait is None and re.search("insufficient_quota|credit balance", text)):
        return ModelError(f"The quota for {name} is spent. Add credit, or name another model.")
    if isinstance(error, known.ContextOverflowError) or status == 413 or (status != 429 and _OVERFLOW.search(text)):
        return TooLong(f"{name} takes a shorter prompt. Lower --context-tokens.")
    if isinstance(error, known.ModelRefusalError) or re.search("content_filter|content_policy", text):
        return Filtered(f"{name} declined a prompt")
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    # Ollama gives the status -1 to an error that arrives inside its stream.
    is_passing = status in (-1, 408, 409, 429) or status >= 500 or re.search("Timeout|Connect|Transport", kinds)
    if getattr(error, "is_retryable", False) or is_passing:
        return Unanswered(f"{name} did not answer ({said}). Check the server and --base-url.", wait)
    return ModelError(f"{name} refused the request ({said}). Check the model's name and --base-url.")
