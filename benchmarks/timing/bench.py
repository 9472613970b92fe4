"""Run each measurement in a process of its own, and keep the stores that several rows share.

This process imports nothing heavy, since a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import uuid
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

from timing import data
from timing.cost import Cost

_BENCHMARKS = Path(__file__).resolve().parents[1]
_PER_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024  # the unit of ru_maxrss


@dataclass(frozen=True, slots=True)
class Ingested:
    store: str
    cost: Cost


class Bench:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self._on_server: list[str] = []
        self._orders: dict[int, tuple[Ingested, Counter[str]]] = {}
        self._env = {
            name: value
            for name, value in os.environ.items()
            if name == "TALLYHOP_CACHE" or not name.startswith(("TALLYHOP_", "PYTHONDONTWRITEBYTECODE"))
        }
        self._env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_BENCHMARKS), os.environ.get("PYTHONPATH")]))
        # Compiling triples the time of an import, and would flatter every ratio that has one below the line.
        self._env.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))

    def python(self, *words: object) -> tuple[Cost, str]:
        """The cost of a process from its start to its exit, and what it printed."""
        command = [sys.executable, *map(str, words)]
        with TemporaryFile() as out, TemporaryFile() as err:
            start = time.perf_counter()
            child = subprocess.Popen(command, cwd=self.folder, env=self._env, stdout=out, stderr=err)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            if child.returncode:
                said = err.read().decode(errors="replace")[-3000:]
                raise SystemExit(f"A measured process ended with {child.returncode}:\n{said}")
            return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _PER_MEGABYTE), out.read().decode()

    def tallyhop(self, *words: object) -> tuple[Cost, Any]:
        """A run that skipped a file or fell back to keywords did less work, so it must not be counted."""
        cost, printed = self.python("-m", "tallyhop", *words, "--json")
        result = json.loads(printed)
        if problems := result.get("skipped") or [w for w in result.get("warnings", ()) if not w.startswith("Doubtful")]:
            raise SystemExit(f"tallyhop {words[0]} did not do all its work: {problems}")
        return cost, result

    def job(self, name: str, **arguments: object) -> tuple[Cost, Any]:
        """Call `module.function` of this package."""
        module, function = name.split(".")
        code = f"import json, sys, timing.{module} as m; print(json.dumps(m.{function}(**json.loads(sys.argv[1]))))"
        cost, printed = self.python("-c", code, json.dumps(arguments, default=str))
        return cost, json.loads(printed.splitlines()[-1])

    def inner(self, name: str, **arguments: object) -> Cost:
        """The cost that a job measured inside itself, with the peak memory of its process."""
        whole, (seconds, cpu) = self.job(name, **arguments)
        return replace(whole, seconds=seconds, cpu=cpu)

    def new_store(self) -> str:
        name = f"Speed{uuid.uuid4().hex}"
        if not self.args.weaviate:
            return str(self.folder / name)
        host, mark, options = self.args.weaviate.partition("?")
        self._on_server.append(f"{host.rstrip('/')}/{name}{mark}{options}")
        return self._on_server[-1]

    def ingest(self, docs: Path, *flags: str) -> Ingested:
        store = self.new_store()
        return Ingested(store, self.tallyhop("ingest", docs, "--store", store, *flags)[0])

    def warm_up(self) -> None:
        """Fetch and convert the embedder, and compile the modules, before anything is timed."""
        folder = self.folder / "warm"
        if not folder.exists():
            data.write_orders(folder, 3)
            (folder / "long.rst").write_text("This sentence is one of many. " * 100, "utf-8")
            self.tallyhop("ask", "How many orders are there?", "--store", self.ingest(folder).store)

    @cached_property
    def peps(self) -> Path:
        folder = self.folder / "peps"
        count = data.copy_sample(self.args.shared / "data/collections/peps/docs", folder, self.args.files)
        print(f"  peps: {count} files, {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.1f} MB")
        return folder

    @cached_property
    def embedded_peps(self) -> Ingested:
        self.warm_up()
        return self.ingest(self.peps)

    @cached_property
    def peer_index(self) -> tuple[Cost, int]:
        """What LlamaIndex's two indexes of peps cost, and its number of passages."""
        _, model = self.job("float_model.prepare")
        self.python("-c", "import timing.peer, llama_index.retrievers.bm25")
        return self.job("peer.index", docs=self.peps, model=model)

    def orders(self, count: int) -> tuple[Ingested, Counter[str]]:
        """A store of so many made-up rows with no vectors yet, and the true number in each region."""
        if count not in self._orders:
            self.warm_up()
            folder = self.folder / f"orders-{count}"
            regions = data.write_orders(folder, count)
            self._orders[count] = self.ingest(folder, "--no-vectors"), regions
        return self._orders[count]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._on_server:
            self.job("ours.delete", addresses=self._on_server)
