"""Build an int8 ONNX encoder from a BERT, RoBERTa or DeBERTa checkpoint, without torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tallyhop.core.errors import ModelError
from tallyhop.models.deberta import deberta_graph, is_deberta_v3
from tallyhop.models.graph import FUSED, Graph

_FAMILIES = ("bert", "roberta", "xlm-roberta")
_HEADS = ("pooler.", "classifier.", "qa_outputs.")


def convert(checkpoint: Path, target: Path) -> None:
    """Write `encoder.onnx`, the small layers on top of it as `head.npz`, the tokenizer and `about.json`."""
    if not (checkpoint / "config.json").is_file() or not (checkpoint / "model.safetensors").is_file():
        raise ModelError(f"{checkpoint} lacks config.json or model.safetensors. Name a model that has both.")
    config = json.loads((checkpoint / "config.json").read_text("utf-8"))
    is_known = config.get("model_type") in _FAMILIES or is_deberta_v3(config)
    if not is_known or config.get("hidden_act", "gelu") != "gelu":
        raise ModelError(
            f"A model of type {config.get('model_type')!r} cannot be run here. Name a BERT, RoBERTa or DeBERTa v3 "
            "model, "
            "or pass a LangChain Embeddings object from Python."
        )
    weights = {
        name.removeprefix("bert.").removeprefix("roberta.").removeprefix("deberta."): tensor.astype(
            np.float32, copy=False
        )
        for name, tensor in load_file(checkpoint / "model.safetensors").items()
    }
    (target / "encoder.onnx").write_bytes(encoder_graph(weights, config, int8=True).SerializeToString())
    head: dict[str, Any] = {name: tensor for name, tensor in weights.items() if name.startswith(_HEADS)}
    np.savez(target / "head.npz", **head)
    _tokenizer(checkpoint).save(str(target / "tokenizer.json"))
    pooling = checkpoint / "1_Pooling" / "config.json"
    about = {
        "first_position": 2 if "roberta" in config["model_type"] else 0,
        "pools_by_gelu": config.get("pooler_hidden_act") == "gelu",
        "positions": config["max_position_embeddings"],
        "types": config["type_vocab_size"],
        "labels": [label.lower() for _, label in sorted(config.get("id2label", {}).items())],
        "cls_pooling": pooling.is_file() and bool(json.loads(pooling.read_text("utf-8")).get("pooling_mode_cls_token")),
    }
    (target / "about.json").write_text(json.dumps(about), "utf-8")


def _tokenizer(checkpoint: Path) -> Tokenizer:
    if (checkpoint / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    if not (checkpoint / "merges.txt").is_file():
        raise ModelError(f"{checkpoint} has neither tokenizer.json nor merges.txt. Name a model that has one.")
    tokenizer = Tokenizer(models.BPE.from_file(str(checkpoint / "vocab.json"), str(checkpoint / "merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    return tokenizer


def encoder_graph(weights: dict[str, Any], config: dict[str, Any], int8: bool = False) -> Any:
    """The graph from token, type and position ids to the last hidden states, for one text at a time."""
    if is_deberta_v3(config):
        return deberta_graph(weights, config)
    graph, inputs = Graph(weights, config, int8=int8), {"ids": "word", "types": "token_type", "positions": "position"}
    rows = (graph.node("Gather", graph.weight(f"embeddings.{t}_embeddings.weight"), i) for i, t in inputs.items())
    x, heads = graph.norm(graph.node("Sum", *rows), "embeddings"), config["num_attention_heads"]
    for n in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{n}"
        parts = [f"{at}.attention.self.{part}" for part in ("query", "key", "value")]
        bias = graph.constant(np.concatenate([weights[f"{part}.bias"] for part in parts]))
        products = [graph.product(x, part) for part in parts]
        attended = graph.node("MultiHeadAttention", *products, bias, domain=FUSED, num_heads=heads)
        x = graph.feed_forward(graph.add_and_norm(attended, x, f"{at}.attention.output"), at)
    return graph.model(list(inputs), x)
