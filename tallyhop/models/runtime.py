"""Run an encoder on onnxruntime."""

import json
import os
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from tallyhop.core.text import storable
from tallyhop.models.hub import built, fetch

_RECIPE = "onnx-int8-2"


def _gelu(x: Any) -> Any:
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


class Network:
    """One text a call, on one thread. Nothing is padded, and no result depends on what ran beside it."""

    def __init__(self, name: str, longest: int) -> None:
        def build(target: Any) -> None:
            checkpoint = fetch(name)
            from tallyhop.models.bert import convert

            convert(checkpoint, target)

        folder = built(name, _RECIPE, build)
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(folder / "encoder.onnx", options, ["CPUExecutionProvider"])
        self.about = json.loads((folder / "about.json").read_text("utf-8"))
        with np.load(folder / "head.npz") as head:
            self.head = dict(head)
        self._tokenizer: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(longest, self.about["positions"] - self.about["first_position"]))

    def run(self, *texts: str) -> tuple[Any, Any]:
        """The tokens of a text or a pair, and a hidden state for each."""
        tokens = self._tokenizer.encode(*map(storable, texts))
        ids = np.array([tokens.ids], np.int64)
        feed = {
            "ids": ids,
            "types": np.array([tokens.type_ids], np.int64) if self.about["types"] > 1 else np.zeros_like(ids),
            "positions": np.arange(ids.shape[1], dtype=np.int64)[None] + self.about["first_position"],
        }
        return tokens, self._session.run(None, feed)[0][0]

    def layer(self, name: str, x: Any) -> Any:
        return x @ self.head[f"{name}.weight"].T + self.head[f"{name}.bias"]

    def embed(self, text: str) -> Any:
        states = self.run(text)[1]
        vector = states[0] if self.about["cls_pooling"] else states.mean(axis=0)
        return vector / np.linalg.norm(vector)

    def classify(self, first: str, second: str) -> Any:
        bert = "classifier.weight" in self.head
        dense = self.layer("pooler.dense" if bert else "classifier.dense", self.run(first, second)[1][0])
        pooled = _gelu(dense) if self.about.get("pools_by_gelu") else np.tanh(dense)
        return self.layer("classifier" if bert else "classifier.out_proj", pooled)

    def spans(self, question: str, context: str, longest: int, most: int) -> list[tuple[int, int, float]]:
        """The likeliest answers in the context, each with its log-odds against there being none."""
        tokens, states = self.run(question, context)
        starts, ends = self.layer("qa_outputs", states).T
        inside = np.array([i for i, part in enumerate(tokens.sequence_ids) if part == 1], np.int64)
        scores = starts[inside, None] + ends[None, inside] - starts[0] - ends[0]
        length = inside[None, :] - inside[:, None]
        scores[(length < 0) | (length >= longest)] = -np.inf
        offsets = tokens.offsets
        best = (divmod(int(flat), len(inside)) for flat in np.argsort(-scores, axis=None)[:most])
        found = ((offsets[inside[i]][0], offsets[inside[j]][1], float(scores[i, j])) for i, j in best)
        return [span for span in found if span[0] < span[1] and span[2] > -np.inf]
