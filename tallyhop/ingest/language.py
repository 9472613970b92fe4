"""Which language a text is in."""

import re

from tallyhop.core.text import CJK, wordset

_ENGLISH = wordset("the and of to is that with for this are was it be by on not from has have")
_SAMPLE = 4000


def language_of(text: str) -> str:
    """A two-letter code. Text with too few words to tell is taken as English."""
    sample = text[: _SAMPLE // 2] + text[len(text) // 2 :][: _SAMPLE // 2] if len(text) > _SAMPLE else text
    letters = sum(map(str.isalpha, sample))
    if len(re.findall(f"[{CJK}]", sample)) > letters / 5:
        return "ja" if re.search("[\u3040-\u30ff]", sample) else "ko" if re.search("[\uac00-\ud7af]", sample) else "zh"
    # Names, labels and codes say little about a language, so only runs of lower-case words count.
    prose = " ".join(run for run in re.findall(r"[^\W\d_]+(?:,? [^\W\d_]+){4,}", sample) if not run.istitle())
    found = prose.lower().split()
    if len(found) < 8 or sum(word in _ENGLISH for word in found) > len(found) / 14:
        return "en"
    from py3langid import classify

    return str(classify(prose)[0])
