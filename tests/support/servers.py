"""Real Weaviate servers for tests.

Some of Weaviate's listeners bind every interface whatever its settings say, so a binary is started only in a
network namespace that has nothing but loopback, and always with its telemetry off.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

import pytest


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def needs_namespace():
    return bool(shutil.which("weaviate")) and not os.environ.get("TALLYHOP_TEST_WEAVIATE") and not is_isolated()


@dataclass
class Node:
    port: int
    grpc_port: int
    host: str = "127.0.0.1"
    env: dict = field(default_factory=dict)
    process: subprocess.Popen | None = None

    @classmethod
    def at(cls, url):
        parts = urlsplit(url)
        return cls(parts.port or 8080, int(parse_qs(parts.query).get("grpc_port", [50051])[0]), parts.hostname)

    def url(self, name, **options):
        query = "".join(f"&{key}={value}" for key, value in options.items())
        return f"weaviate://{self.host}:{self.port}/{name}?grpc_port={self.grpc_port}{query}"

    def client(self):
        import weaviate

        return weaviate.connect_to_local(self.host, self.port, self.grpc_port, skip_init_checks=True)

    def start(self):
        assert is_isolated()
        command = ["weaviate", "--host", self.host, "--port", str(self.port), "--scheme", "http"]
        with open(self.env["PERSISTENCE_DATA_PATH"] + ".log", "ab") as log:
            self.process = subprocess.Popen(
                command, env={"PATH": os.environ["PATH"], **self.env}, stdout=log, stderr=log
            )

    def wait(self):
        for _ in range(600):
            try:
                urllib.request.urlopen(f"http://{self.host}:{self.port}/v1/.well-known/ready", timeout=2).close()
                return
            except OSError:
                time.sleep(0.2)
        raise TimeoutError(f"Weaviate did not start; see {self.env['PERSISTENCE_DATA_PATH']}.log")

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def cluster(folder, size, base=0, **env):
    """Start `size` nodes. Clusters that run at the same time need different values of `base`."""
    if not shutil.which("weaviate") or not is_isolated():
        pytest.skip("no Weaviate: set TALLYHOP_TEST_WEAVIATE to a URL, or put a `weaviate` binary on PATH")
    nodes = []
    for n in range(size):
        own = {
            "DISABLE_TELEMETRY": "true",
            "GO_PROFILING_DISABLE": "true",
            "CLUSTER_IN_LOCALHOST": "true",
            "CLUSTER_BIND_ADDR": "127.0.0.1",
            "CLUSTER_ADVERTISE_ADDR": "127.0.0.1",
            "CLUSTER_HOSTNAME": f"n{n}",
            "CLUSTER_GOSSIP_BIND_PORT": 7100 + base + 3 * n,
            "CLUSTER_DATA_BIND_PORT": 7101 + base + 3 * n,
            "RAFT_PORT": 8300 + base + 2 * n,
            "RAFT_INTERNAL_RPC_PORT": 8301 + base + 2 * n,
            "RAFT_BOOTSTRAP_EXPECT": size,
            "RAFT_JOIN": ",".join(f"n{i}:{8300 + base + 2 * i}" for i in range(size)),
            "GRPC_PORT": 20051 + base + n,
            "PERSISTENCE_DATA_PATH": folder / f"n{n}",
            "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED": "true",
            "DEFAULT_VECTORIZER_MODULE": "none",
            "API_BASED_MODULES_DISABLED": "true",
            "AUTOSCHEMA_ENABLED": "false",
            **({"CLUSTER_JOIN": f"127.0.0.1:{7100 + base}"} if n else {}),
            **env,
        }
        nodes.append(Node(18080 + base + n, own["GRPC_PORT"], env={key: str(value) for key, value in own.items()}))
    try:
        for node in nodes:
            node.start()
        for node in nodes:
            node.wait()
        yield nodes
    finally:
        for node in nodes:
            if node.process:
                node.kill()


if __name__ == "__main__":  # inside a new namespace: bring loopback up, then run the command that follows
    SET_FLAGS, UP_AND_RUNNING = 0x8914, 0x41
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
    os.execvp(sys.argv[1], sys.argv[1:])
