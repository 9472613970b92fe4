import pytest
from langchain_openai import ChatOpenAI

from tallyhop import ModelError
from tallyhop.models.langchain import LangChainBackend
from tallyhop.models.requests import Request


async def test_a_refused_format_that_the_user_set_is_not_sent_for_ever():
    sent = []

    class Refusing(ChatOpenAI):
        async def ainvoke(self, *args, **options):
            sent.append(options)
            raise ValueError("response_format is not supported")

    model = Refusing(api_key="none", extra_body={"response_format": {"type": "json_object"}})
    with pytest.raises(ModelError, match="refused the request"):
        await LangChainBackend("model", lambda: model, 5).send(Request("system", "user", 10))
    assert len(sent) == 1
