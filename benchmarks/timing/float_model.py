"""The default embedder's weights as an ONNX graph in float, for the peer."""

import json
import shutil
from pathlib import Path

from safetensors.numpy import load_file

from tallyhop.core.settings import DEFAULT_EMBEDDER
from tallyhop.models.bert import encoder_graph
from tallyhop.models.hub import built, fetch


def prepare() -> str:
    def build(target: Path) -> None:
        checkpoint = fetch(DEFAULT_EMBEDDER)
        config = json.loads((checkpoint / "config.json").read_text("utf-8"))
        graph = encoder_graph(load_file(checkpoint / "model.safetensors"), config)
        (target / "encoder.onnx").write_bytes(graph.SerializeToString())
        shutil.copy(checkpoint / "tokenizer.json", target)

    return str(built(DEFAULT_EMBEDDER, "onnx-float-2", build))
