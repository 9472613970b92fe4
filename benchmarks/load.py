"""Many clients ask `tallyhop serve` during an ingest. Checks every answer, and watches the server's memory.

python benchmarks/load.py [--clients 32] [--questions 500] [--store STORE]

Each question has an answer that no other has, so a mixed-up reply shows. A client that gets 429 waits and tries again.
"""

import argparse
import asyncio
import json
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import psutil

ORDERS, CRANES = 1000, 30
FIRST_NAMES, LAST_NAMES = ("Mira", "Otto", "Ines", "Tom", "Sara", "Paul"), ("Holt", "Lind", "Varga", "Moss", "Berg")
NOTES_AN_UPLOAD = 5
WARM_UP = 40  # questions; they load the libraries and the models, which is not growth
WORDS = ("the", "pump", "valve", "was", "checked", "after", "night", "shift", "and", "found", "worn", "dry", "sound")


def amount(order: int) -> int:
    return 100 + 7 * order


def inspector(crane: int) -> str:
    return f"{FIRST_NAMES[crane % 6]} {LAST_NAMES[crane // 6]}"


def write_documents(folder: Path) -> None:
    folder.mkdir()
    (folder / "orders.csv").write_text("order,amount\n" + "".join(f"O-{n},{amount(n)}\n" for n in range(ORDERS)))
    for n in range(CRANES):
        (folder / f"memo-{n}.txt").write_text(f"The crane CR-{n + 10} is inspected by {inspector(n)}.")


def case(n: int) -> tuple[str, int | str]:
    """One question in twenty is about prose, so that the reranker and the reader run too."""
    order = n % ORDERS
    if n % 20 == 0:
        crane = n // 20 % CRANES
        return f"Who inspects the crane CR-{crane + 10}?", inspector(crane)
    if n % 2:
        return f"What is the amount of O-{order}?", amount(order)
    return f"How many orders have an amount below {amount(order)}?", order


class Load:
    def __init__(self, client: httpx.AsyncClient, server: psutil.Process) -> None:
        self.client, self.server = client, server
        self.statuses, self.wrong, self.uploaded = Counter[int](), 0, 0
        self.seconds: list[float] = []
        self.health: list[float] = []
        self.memory: list[float] = []

    async def post(self, path: str, **request: object) -> tuple[httpx.Response, float]:
        while True:
            began = time.monotonic()
            response = await self.client.post(path, **request)
            self.statuses[response.status_code] += 1
            if response.status_code != 429:
                return response, time.monotonic() - began
            await asyncio.sleep(float(response.headers["Retry-After"]) * random.uniform(0.5, 1.5))

    async def ask(self, n: int) -> None:
        """A third of the questions use events, and a quarter a thread."""
        question, expected = case(n)
        body = {"question": question, "thread": None if n % 4 else f"thread {n}"}
        response, seconds = await self.post(
            "/v1/ask", json=body, headers={} if n % 3 else {"Accept": "text/event-stream"}
        )
        answer = json.loads(response.text.rpartition("\ndata: ")[2])
        if (answer.get("question"), answer.get("value")) != (question, expected):
            self.wrong += 1
            print(f"Wrong: {question} -> {response.text[-300:]}", file=sys.stderr)
        self.seconds.append(seconds)
        self.memory.append(self.server.memory_info().rss / 2**20)

    async def upload(self) -> None:
        notes = [" ".join(random.choices(WORDS, k=80)) + "." for _ in range(NOTES_AN_UPLOAD)]
        files = [("files", (f"notes/{self.uploaded + n}.txt", note.encode())) for n, note in enumerate(notes)]
        self.uploaded += (await self.post("/v1/sources", files=files))[0].json().get("added", 0)

    async def keep_uploading(self) -> None:
        while True:
            await self.upload()
            await asyncio.sleep(0.5)

    async def keep_probing(self) -> None:
        while True:
            began = time.monotonic()
            await self.client.get("/healthz")
            self.health.append(time.monotonic() - began)
            await asyncio.sleep(0.2)

    async def run(self, clients: int, numbers: range) -> None:
        waiting = iter(numbers)

        async def one_client() -> None:
            for n in waiting:
                await self.ask(n)

        async with asyncio.TaskGroup() as group:
            beside = [group.create_task(self.keep_uploading()), group.create_task(self.keep_probing())]
            await asyncio.gather(*(one_client() for _ in range(clients)))
            for task in beside:
                task.cancel()


def spread(seconds: list[float]) -> str:
    return f"median {statistics.median(seconds):.2f} s, 95% {statistics.quantiles(seconds, n=20)[-1]:.2f} s"


async def measure(address: str, server: psutil.Process, clients: int, questions: int) -> bool:
    limits = httpx.Limits(max_keepalive_connections=0)
    async with httpx.AsyncClient(base_url=address, timeout=300, limits=limits, trust_env=False) as client:
        warm, load = Load(client, server), Load(client, server)
        await warm.run(clients, range(questions + 1, questions + 1 + WARM_UP))
        load.uploaded, began = warm.uploaded, time.monotonic()
        await load.run(clients, range(1, questions + 1))
    fifth = max(questions // 5, 1)
    memory = [round(statistics.mean(load.memory[at : at + fifth])) for at in range(0, questions, fifth)]
    print(f"{questions} questions from {clients} clients in {time.monotonic() - began:.0f} s; {load.wrong} wrong")
    print(f"statuses: {dict(sorted(load.statuses.items()))}; files ingested meanwhile: {load.uploaded - warm.uploaded}")
    print(f"a question, once admitted: {spread(load.seconds)}; /healthz: {spread(load.health)}")
    print(f"server memory in each fifth of the run, MB: {memory}")
    return not (warm.wrong or load.wrong) and max(warm.statuses + load.statuses) < 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--store", help="An empty store. Default: a temporary folder.")
    options = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        write_documents(docs := Path(folder, "docs"))
        store = options.store or str(Path(folder, "store"))
        command = [sys.executable, "-m", "tallyhop", "serve", "--port", "0", "--docs", str(docs), "--store", store]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                said = server.stderr.readline()
                address = re.search(r"http://\S+", said) or sys.exit(said)
                passed = asyncio.run(
                    measure(address[0], psutil.Process(server.pid), options.clients, options.questions)
                )
            finally:
                server.send_signal(signal.SIGINT)
                print(server.communicate()[1], end="", file=sys.stderr)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
