import numpy as np
import onnxruntime
from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic

from tallyhop.models.bert import encoder_graph

WIDTH, TOKENS = 32, 9
CONFIG = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": WIDTH}


def small_bert():
    at, norms = "encoder.layer.0", ("attention.output", "output")
    layers = [f"{at}.attention.self.{part}" for part in ("query", "key", "value")]
    layers += [f"{at}.{part}.dense" for part in (*norms, "intermediate")]
    tables = [f"embeddings.{table}_embeddings" for table in ("word", "token_type", "position")]
    scales = ["embeddings.LayerNorm", *(f"{at}.{part}.LayerNorm" for part in norms)]
    shapes = {f"{name}.weight": (WIDTH, WIDTH) for name in layers + tables}
    shapes |= {f"{name}.weight": WIDTH for name in scales} | {f"{name}.bias": WIDTH for name in layers + scales}
    chance = np.random.default_rng(0)
    weights = {name: chance.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    weights[f"{at}.output.dense.weight"][3] = 0  # a pruned row has no scale of its own
    return weights


def test_the_int8_graph_gives_what_onnxruntimes_own_quantizer_gives(tmp_path):
    weights, theirs = small_bert(), tmp_path / "theirs.onnx"
    quantize_dynamic(
        encoder_graph(weights, CONFIG), theirs, ["MatMul"], per_channel=True, reduce_range=True,
        weight_type=QuantType.QInt8, extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )  # fmt: skip
    feed = dict.fromkeys(("ids", "types", "positions"), np.arange(TOKENS, dtype=np.int64)[None])
    models = (encoder_graph(weights, CONFIG, int8=True).SerializeToString(), theirs)
    ours, expected = (onnxruntime.InferenceSession(model).run(None, feed)[0] for model in models)
    assert ours.shape == (1, TOKENS, WIDTH)
    assert np.array_equal(ours, expected)
