"""Install Tallyhop into clean environments, as a stranger would, and use each from outside the checkout.

`wheel` and `git` are the base package; `git` takes the last commit. The others are an extra alone, or all together.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMPORTS = {
    "serve": "tallyhop.interfaces.http.app, uvicorn, python_multipart",
    "mcp": "tallyhop.interfaces.mcp, uvicorn",
    "local": "tallyhop.models.gguf_file, xllamacpp",
    "ocr": "rapidocr.main",
    "speech": "faster_whisper",
    "providers": "langchain.chat_models",
    "anthropic": "langchain.chat_models, langchain_anthropic",
    "ollama": "langchain.chat_models, langchain_ollama",
}
"""What each extra is there to make importable."""
PROMPTS = "from tallyhop.prompts import load_prompts; assert load_prompts(None)"
PAGE = """
from fastapi.testclient import TestClient
from tallyhop import Collection
with Collection("store", vectors=False) as docs:
    docs.upload({"note.txt": b"A note."})
    assert "<title>" in TestClient(docs.as_app(), "http://127.0.0.1").get("/").text
"""


def run(*command: object, folder: Path) -> str:
    """Nothing of the checkout or of its caches may be seen, and no model is fetched."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("TALLYHOP_", "PYTHONPATH"))}
    env |= {"TALLYHOP_CACHE": str(folder / "cache"), "HF_HOME": str(folder / "hub"), "HF_HUB_OFFLINE": "1"}
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def check(requirement: str, extras: list[str], folder: Path, uv: Path) -> None:
    programs = folder / "env" / "bin"
    python = programs / "python"
    run(uv, "venv", "--python", sys.executable, folder / "env", folder=folder)
    run(uv, "pip", "install", "--python", python, requirement, folder=folder)
    for extra in extras:
        run(python, "-c", f"import tallyhop, {IMPORTS[extra]}", folder=folder)
    if "serve" in extras:
        run(python, "-c", PAGE, folder=folder)
    if len(extras) != 1:
        run(python, "-c", PROMPTS, folder=folder)
        first = json.loads(run(programs / "tallyhop", "demo", "--json", folder=folder).splitlines()[0])
        if (first["status"], first["value"]) != ("answered", 2):
            raise SystemExit(f"The demo's first answer is wrong: {first['text']}")


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [name for name in project["optional-dependencies"] if name != "dev"]
    if unchecked := set(extras) - set(IMPORTS):
        raise SystemExit(f"Add {', '.join(sorted(unchecked))} to IMPORTS in {__file__}.")
    cases = {"wheel": [], "git": [], **{extra: [extra] for extra in extras}, "all": extras}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    names = parser.parse_args().cases
    if unknown := set(names) - set(cases):
        parser.error(f"there is no case named {', '.join(sorted(unknown))}")
    uv = Path(sys.executable).with_name("uv")
    if not uv.is_file():
        raise SystemExit(f"There is no {uv}. Run `make installs`, which adds it.")
    with tempfile.TemporaryDirectory() as built:
        run(uv, "build", "--python", sys.executable, "--out-dir", built, ROOT, folder=Path(built))  # by way of an sdist
        [wheel] = Path(built).glob("*.whl")
        for name in names:
            source = f"git+{ROOT.as_uri()}" if name == "git" else wheel.as_uri()
            with tempfile.TemporaryDirectory() as folder:
                check(f"tallyhop[{','.join(cases[name])}] @ {source}", cases[name], Path(folder), uv)
            print(f"{name}: installs and runs", flush=True)


if __name__ == "__main__":
    main()
