import copy
import functools
import os
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tallyhop import Collection, ModelError
from tallyhop.core.settings import Settings, cache_folder
from tallyhop.interfaces import cli
from tallyhop.models import chat
from tallyhop.models.runtime import Network
from tests.support import EXAMPLES, SHARED, servers
from tests.support.scripted import Scripted

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch, converted_models):
    """Every test has its own folder and cache. Converted models are shared, since they take minutes to make."""
    for name in [name for name in os.environ if name.startswith("TALLYHOP_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    (tmp_path / ".cache").mkdir()
    (tmp_path / ".cache" / "models").symlink_to(converted_models)
    monkeypatch.setenv("TALLYHOP_CACHE", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def converted_models():
    folder = cache_folder() / "models"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def encode_each_text_once():
    """An encoder's result depends only on its input, and many tests read the same examples."""

    def remembering(method):
        known = functools.cache(method)
        return lambda *given, **named: copy.deepcopy(known(*given, **named))

    with pytest.MonkeyPatch.context() as patch:
        for name in ("embed", "classify", "spans"):
            patch.setattr(Network, name, remembering(getattr(Network, name)))
        yield


@pytest.fixture(scope="session")
def encoders():
    """The real default models."""
    defaults = Settings()
    try:
        for name in ("sentence-transformers/all-MiniLM-L6-v2", defaults.reranker, defaults.judge, defaults.reader):
            Network(name, 16)
    except ModelError as error:
        pytest.skip(f"the encoders are not available: {error}")


@pytest.fixture
def server(encoders, monkeypatch):
    """A scripted chat model, whose failures are retried at once."""
    monkeypatch.setattr(chat, "_backoff", lambda state: 0)
    with Scripted() as scripted:
        scripted.handle_error = lambda *_: None  # a killed client takes no reply
        yield scripted
        scripted.shutdown()


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared is not here")
    return SHARED


@pytest.fixture
def write(tmp_path):
    """Write files into the folder `docs`, and return it."""

    def write(files):
        for name, content in files.items():
            path = Path(tmp_path, "docs", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "docs"

    return write


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a command in this process. Gives its exit code, stdout and stderr."""

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["tallyhop", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def collect(write):
    """A collection of the given files, with no vectors yet."""
    opened = []

    def collect(files, store="store", **options):
        opened.append(Collection(store, **options))
        opened[-1].ingest(write(files), vectors_now=False)
        return opened[-1]

    yield collect
    for collection in opened:
        collection.close()


@pytest.fixture(scope="session")
def fleet(tmp_path_factory, encoders):
    with Collection(tmp_path_factory.mktemp("fleet")) as collection:
        collection.ingest(EXAMPLES / "fleet")
        yield collection


@pytest.fixture(scope="session")
def weaviate_node(tmp_path_factory):
    if url := os.environ.get("TALLYHOP_TEST_WEAVIATE"):
        yield servers.Node.at(url)
        return
    with servers.cluster(tmp_path_factory.mktemp("weaviate"), 1) as [node]:
        yield node


@pytest.fixture
def weaviate_name(weaviate_node):
    """The name of a collection that is deleted afterwards."""
    name = f"Test{uuid.uuid4().hex}"
    yield name
    with weaviate_node.client() as client:
        client.collections.delete(name)


@pytest.fixture
def weaviate_url(weaviate_node, weaviate_name):
    return weaviate_node.url(weaviate_name)


@pytest.fixture(params=["sqlite", pytest.param("weaviate", marks=pytest.mark.weaviate)])
def any_store(request, tmp_path):
    return str(tmp_path / "store") if request.param == "sqlite" else request.getfixturevalue("weaviate_url")


def pytest_collection_modifyitems(config, items):
    """Where the Weaviate tests run in a namespace of their own, through test_isolated.py, they do not run here."""
    if servers.needs_namespace():
        moved = [item for item in items if item.get_closest_marker("weaviate")]
        config.hook.pytest_deselected(items=moved)
        items[:] = [item for item in items if item not in moved]
