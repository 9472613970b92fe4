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


async def test_the_judge_tells_a_condition_from_a_likeness(encoders):
    claim = "The files must be returned when the agreement ends."
    texts = [
        "On termination of this agreement, the recipient shall hand back all files.",
        "On written request, the recipient shall hand back all files.",
        "The recipient may keep the files for ever.",
    ]
    borne, silent, denied = await Judge(Settings().judge).infer([(text, claim) for text in texts])
    assert (borne.supports > 0.9, silent.supports < 0.1, denied.denies > 0.9) == (True, True, True)
