import pytest

from tallyhop import ModelError
from tallyhop.core.settings import DEFAULT_EMBEDDER, Settings
from tallyhop.models.encoders import Judge, OnnxEmbedder, Reader, Reranker


async def test_the_converted_models_do_their_jobs(encoders):
    defaults = Settings()
    cat, kitten, tax = await OnnxEmbedder(DEFAULT_EMBEDDER).passages(["a cat sleeps", "the kitten naps", "tax law"])
    assert cat @ kitten > 0.5 > 0.2 > cat @ tax
    right, wrong = await Reranker(defaults.reranker).score("who runs payroll", ["Mira runs payroll.", "It rained."])
    assert right > 0 > wrong
    [[best, *_]] = await Reader(defaults.reader).read([("Who runs payroll?", "These days Mira runs payroll.")])
    assert (best.start, best.end) == (11, 15)
    yes, no = await Judge(defaults.judge).infer(
        [("A dog barks.", "An animal makes a noise."), ("A dog barks.", "All is silent.")]
    )
    assert min(yes.supports, no.denies) > 0.8


async def test_a_model_made_for_another_job_is_refused(encoders):
    with pytest.raises(ModelError, match="not trained as a reader"):
        await Reader(DEFAULT_EMBEDDER).read([("Who?", "Mira.")])
