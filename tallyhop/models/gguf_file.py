"""Write a Llama-shaped checkpoint as a GGUF file, for hubs that serve only the publisher's weights."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from tallyhop.core.errors import ModelError
from tallyhop.core.progress import Progress

_ARCHITECTURES = {"llama": (gguf.MODEL_ARCH.LLAMA, "smollm"), "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe")}
_SMALL_MODEL = 1024  # hidden size; a model narrower than this does not survive four bits
_ROWS_AT_ONCE = 4096


def convert(checkpoint: Path, target: Path, progress: Progress) -> None:
    config = json.loads((checkpoint / "config.json").read_text("utf-8"))
    if config["model_type"] not in _ARCHITECTURES:
        raise ModelError(f"A model of type {config['model_type']!r} cannot be converted. Use local:FILE.gguf.")
    architecture, splitter = _ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe(writer, config)
    _add_tokenizer(writer, checkpoint, config, splitter)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = list(_tensors(checkpoint))
    for done, (name, raw) in enumerate(tensors):
        progress("Converting the local model", done, len(tensors))
        if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs the rotary dimensions differently
            raw = raw.reshape(count, 2, -1, raw.shape[1]).swapaxes(1, 2).reshape(raw.shape)
        new_name = str(names.get_name(name, try_suffixes=(".weight",)))
        if raw.ndim == 1:
            writer.add_tensor(new_name, _floats(raw))
            continue
        fine = config["hidden_size"] < _SMALL_MODEL or "embed_tokens" in name
        kind = gguf.GGMLQuantizationType.Q8_0 if fine else gguf.GGMLQuantizationType.Q4_0
        blocks = [
            gguf.quants.quantize(_floats(raw[i : i + _ROWS_AT_ONCE]), kind) for i in range(0, len(raw), _ROWS_AT_ONCE)
        ]
        writer.add_tensor(new_name, np.concatenate(blocks), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    progress("Converting the local model", len(tensors), len(tensors))


def _tensors(checkpoint: Path) -> Iterator[tuple[str, Any]]:
    """Each tensor, mapped from disk. safetensors' own loader cannot give bfloat16 to numpy."""
    for file in sorted(checkpoint.glob("*.safetensors")):
        data = np.memmap(file, np.uint8, "r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        for name, about in json.loads(data[8:start].tobytes()).items():
            if name != "__metadata__":
                first, last = about["data_offsets"]
                dtype = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}[about["dtype"]]
                yield name, data[start + first : start + last].view(dtype).reshape(about["shape"])


def _floats(raw: Any) -> Any:
    raw = np.asarray(raw)
    return (raw.astype(np.uint32) << 16).view(np.float32) if raw.dtype == np.uint16 else raw.astype(np.float32)


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any], splitter: str) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text("utf-8"))
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (
            added["content"],
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED,
        )
    rows = [tokens.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list([text for text, _ in rows])
    writer.add_token_types([kind for _, kind in rows])
    vocabulary = gguf.SpecialVocab(checkpoint, load_merges=True)
    vocabulary.add_special_token["bos"] = False
    # The publisher's template adds today's date and a long preamble to every prompt.
    vocabulary.chat_template = (
        "{% for m in messages %}<|im_start|>{{ m['role'] }}\n{{ m['content'] }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n"
        + ("<think>\n\n</think>\n" if config["model_type"] == "smollm3" else "")
        + "{% endif %}"
    )
    vocabulary.add_to_gguf(writer, quiet=True)
