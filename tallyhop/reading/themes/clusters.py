"""Group vectors, and name a group by its phrases. Seeded, so the same texts always give the same groups."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tallyhop.core.text import STOPWORDS, stem, words, wordset

Matrix: TypeAlias = NDArray[np.float32]
"""One vector of length one in each row."""

MOST_THEMES = 24  # more are no summary
_SMALLEST_THEME = 3  # records, on average
_RESTARTS, _ROUNDS = 3, 20
_ERRORS = 2  # standard errors of the difference, within which two silhouettes are as good as each other
_SPARE = 8  # groups at the start, above the most that are wanted
_ONE_THREAD = 1 << 18  # multiplications; OpenBLAS starts threads for a larger product
_CANDIDATES = 4  # for each starting centre; the one that covers most is kept
_NEIGHBOURS = 10
_NEIGHBOURHOOD = 40  # records for each neighbour, so that a small set's neighbours stay within a topic
_LONGEST_PHRASE = 3
_NAME_PHRASES = 3
_EMPTY = STOPWORDS | wordset(
    "m ve ll d re don doesn didn isn wasn hasn haven won get got need want like please help know one"
)


@dataclass(frozen=True, slots=True)
class Groups:
    centres: Matrix
    silhouette: float
    """From -1 to 1: how much nearer the texts are to their own group than to the next."""


def cosines(vectors: Matrix, others: Matrix) -> Matrix:
    """Each row with each of the others, in blocks too small for BLAS to share among threads.

    On a busy machine its threads wait for each other, and thousands of small products take ten times as long.
    """
    size = max(_ONE_THREAD // others.size, 1)
    whole = len(vectors) // size * size
    blocks = vectors[:whole].reshape(-1, size, vectors.shape[1]) @ others.T
    return np.concatenate([blocks.reshape(whole, len(others)), vectors[whole:] @ others.T])


def _starts(vectors: Matrix, k: int, random: np.random.Generator) -> Matrix:
    """Greedy k-means++."""
    chosen = [int(random.integers(len(vectors)))]
    distances = np.maximum(1 - cosines(vectors, vectors[chosen])[:, 0], 0).astype(np.float64)
    while len(chosen) < k and distances.sum() > 1e-4:
        tried = random.choice(len(vectors), _CANDIDATES, p=distances / distances.sum())
        after = np.minimum(distances[:, None], np.maximum(1 - cosines(vectors, vectors[tried]), 0))
        best = int(after.sum(axis=0).argmin())
        chosen.append(int(tried[best]))
        distances = after[:, best]
    return vectors[chosen]


def _sums(vectors: Matrix, labels: NDArray[np.intp], k: int) -> Matrix:
    return np.array([vectors[labels == n].sum(axis=0) for n in range(k)])


def _settled(vectors: Matrix, centres: Matrix) -> Matrix:
    labels = np.full(len(vectors), -1)
    for _ in range(_ROUNDS):
        before, labels = labels, cosines(vectors, centres).argmax(axis=1)
        if (before == labels).all():
            break
        sums = _sums(vectors, labels, len(centres))
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = (sums / np.maximum(lengths, 1e-9))[lengths[:, 0] > 0]
    return centres


def _silhouettes(vectors: Matrix, centres: Matrix) -> NDArray[np.float64]:
    """One for each text. By cosine, the mean distance to a group needs only the sum of its vectors."""
    if len(centres) < 2:
        return np.zeros(len(vectors))
    labels, each = cosines(vectors, centres).argmax(axis=1), np.arange(len(vectors))
    sizes = np.bincount(labels, minlength=len(centres))
    totals = sizes - cosines(vectors, _sums(vectors, labels, len(centres)))
    inside = totals[each, labels] / np.maximum(sizes[labels] - 1, 1)
    others = np.where(sizes > 0, totals / np.maximum(sizes, 1), np.inf)
    others[each, labels] = np.inf
    nearest = others.min(axis=1)
    scores = (nearest - inside) / np.maximum(np.maximum(nearest, inside), 1e-9) * (sizes[labels] > 1)
    return np.asarray(scores, np.float64)


def _merged(vectors: Matrix, centres: Matrix) -> Matrix:
    """One centre fewer: the two groups whose union loses least become one."""
    sums = _sums(vectors, cosines(vectors, centres).argmax(axis=1), len(centres))
    products = cosines(sums, sums)
    squares = products.diagonal()
    joined = np.sqrt(np.maximum(squares[:, None] + squares + 2 * products, 0))
    loss = np.sqrt(squares)[:, None] + np.sqrt(squares) - joined + np.diag(np.full(len(sums), np.inf))
    first, second = np.unravel_index(loss.argmin(), loss.shape)
    centres = centres.copy()
    centres[first] = (sums[first] + sums[second]) / max(float(joined[first, second]), 1e-9)
    return np.delete(centres, second, axis=0)


def find_groups(vectors: Matrix, k: int | None = None) -> Groups:
    """k-means by cosine. Unless `k` is given, it gives the fewest groups whose silhouette is as good as any.

    Each run starts with too many groups and merges them pair by pair. Random starts would miss small themes.
    """
    random, most = np.random.default_rng(0), k or max(min(MOST_THEMES, len(vectors) // _SMALLEST_THEME), 2)
    best: dict[int, tuple[float, Matrix]] = {}
    for _ in range(_RESTARTS):
        centres = _starts(vectors, most + _SPARE, random)
        while True:
            centres = _settled(vectors, centres)
            fit = float(cosines(vectors, centres).max(axis=1).sum())
            if len(centres) <= most and fit > best.get(len(centres), (-math.inf,))[0]:
                best[len(centres)] = fit, centres
            if len(centres) <= (k or 2):
                break
            centres = _merged(vectors, centres)
    found = [(_silhouettes(vectors, centres), centres) for _, (_, centres) in sorted(best.items())]
    highest = max((scores for scores, _ in found), key=lambda scores: float(scores.mean()))
    return next(
        Groups(centres, float(scores.mean()))
        for scores, centres in found
        if (highest - scores).mean() <= _ERRORS * (highest - scores).std() / math.sqrt(len(vectors))
    )


def nearness(vectors: Matrix, sample: Matrix, centres: Matrix, topics: Matrix) -> Matrix:
    """How near each text is to each topic, steadied by its neighbours in the sample and by its group."""
    of_sample, n = sample @ topics.T, min(_NEIGHBOURS, len(sample) // _NEIGHBOURHOOD + 2, len(sample))
    neighbours = np.argpartition(-(vectors @ sample.T), n - 1, axis=1)[:, :n]
    labels = cosines(sample, centres).argmax(axis=1)
    of_groups = (
        _sums(of_sample, labels, len(centres)) / np.maximum(np.bincount(labels, minlength=len(centres)), 1)[:, None]
    )
    own = vectors @ topics.T + of_sample[neighbours].mean(axis=1) + of_groups[cosines(vectors, centres).argmax(axis=1)]
    return np.asarray(own / 3, np.float32)


def _phrases(text: str) -> dict[tuple[str, ...], str]:
    """By their stems: the runs of words that start and end with a word of content."""
    parts = words(text)
    runs = (parts[i : i + n] for n in range(1, _LONGEST_PHRASE + 1) for i in range(len(parts) - n + 1))
    return {
        tuple(stem(word) for word in run if word not in STOPWORDS): " ".join(run)
        for run in runs
        if not {run[0], run[-1]} & _EMPTY and all(map(str.isalpha, run)) and min(map(len, run)) > 1
    }


def names_of(groups: Sequence[Sequence[str]]) -> list[str]:
    """For each group of texts, the phrases that it has often and the others seldom."""
    counts: list[Counter[tuple[str, ...]]] = []
    spellings: dict[tuple[str, ...], Counter[str]] = {}
    for texts in groups:
        counts.append(Counter())
        for phrases in map(_phrases, texts):
            counts[-1].update(phrases.keys())
            for key, written in phrases.items():
                spellings.setdefault(key, Counter())[written] += 1
    everywhere = sum(counts, Counter[tuple[str, ...]]())
    names: list[str] = []
    for own in counts:
        scores = {
            key: n * (n / everywhere[key]) * math.sqrt(len(key)) ** 3 * (1 if n > 1 else 0.1) for key, n in own.items()
        }
        chosen: list[tuple[str, ...]] = []
        for key in sorted(scores, key=lambda key: (-scores[key], key)):
            if len(chosen) == _NAME_PHRASES or (chosen and scores[key] * 8 < scores[chosen[0]]):
                break
            chosen += [key] * all(not set(key) & set(other) for other in chosen)
        name = ", ".join(spellings[key].most_common(1)[0][0] for key in chosen) or "no common words"
        names.append(name if name not in names else f"{name} ({len(names) + 1})")
    return names
