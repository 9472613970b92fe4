"""An OpenAI-compatible server on loopback that does what a test tells it to."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tallyhop.core.tokens import count_tokens
from tallyhop.prompts import load_prompts


@dataclass
class Fault:
    status: int
    message: str
    headers: dict = field(default_factory=dict)


@dataclass
class Said:
    text: str
    finish: str = "stop"
    prompt_tokens: int | None = None


@dataclass
class UsesTools:
    calls: list[tuple[str, dict]]


@dataclass
class Call:
    role: str
    user: str
    body: dict
    headers: dict

    @property
    def prompt_tokens(self):
        return sum(count_tokens(message["content"] or "") for message in self.body["messages"])

    @property
    def tokens(self):
        schema = self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        return self.prompt_tokens + count_tokens(json.dumps(schema) if schema else "") + self.body["max_tokens"]


def reading(judge):
    """A script for `read`, from a function of one record's sentences to its answer and sentence number."""

    def one(text):
        answer, sentence = judge(re.findall(r"^\[\d+\] (.*)", text, re.MULTILINE))
        return {"answer": answer, "sentence": sentence}

    def read(call):
        _, *texts = re.split(r"^Text \d+: ", call.user, flags=re.MULTILINE)
        return {"readings": [{"text": n, **one(text)} for n, text in enumerate(texts, 1)]} if texts else one(call.user)

    return read


class Scripted(ThreadingHTTPServer):
    """`script` maps a role to a reply, or to a function from the call to one. A reply is text, JSON or a Fault."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.calls, self.lock = {}, [], threading.Lock()
        self.roles = {prompt.system: role for role, prompt in load_prompts().items()}
        self.options = {"model": "openai:scripted", "base_url": f"http://127.0.0.1:{self.server_port}/v1"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def made(self, role):
        return [call for call in self.calls if call.role == role]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, *_, user = [*filter(None, [body.get("system")]), *(message["content"] for message in body["messages"])]
        call = Call(self.server.roles.get(system, system), user, body, {k.lower(): v for k, v in self.headers.items()})
        with self.server.lock:
            self.server.calls.append(call)
            reply = self.server.script.get(call.role, "I would rather not.")
            reply = reply(call) if callable(reply) else reply
        if isinstance(reply, Fault):
            return self.send(reply.status, {"error": {"message": reply.message}}, reply.headers)
        if isinstance(reply, UsesTools):
            functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in reply.calls]
            calls = [{"id": f"call-{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
            message = {"role": "assistant", "content": "", "tool_calls": calls}
            choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
            return self.send(
                200, {"id": "1", "object": "chat.completion", "model": "scripted", "choices": [choice]}, {}
            )
        said = reply if isinstance(reply, Said) else Said(reply if isinstance(reply, str) else json.dumps(reply))
        if self.path == "/v1/messages":  # Anthropic's form
            reply = {"id": "1", "type": "message", "role": "assistant", "model": "scripted", "stop_reason": "end_turn"}
            content = [{"type": "text", "text": said.text}]
            return self.send(200, reply | {"content": content, "usage": {"input_tokens": 5000, "output_tokens": 7}}, {})
        if self.path == "/api/chat":  # Ollama's
            reply = {
                "model": "scripted",
                "done": True,
                "done_reason": "stop",
                "prompt_eval_count": 5000,
                "eval_count": 7,
            }
            return self.send(200, reply | {"message": {"role": "assistant", "content": said.text}}, {})
        usage = {"prompt_tokens": said.prompt_tokens or call.prompt_tokens, "completion_tokens": 7, "total_tokens": 0}
        choice = {"index": 0, "message": {"role": "assistant", "content": said.text}, "finish_reason": said.finish}
        self.send(
            200, {"id": "1", "object": "chat.completion", "model": "scripted", "choices": [choice], "usage": usage}, {}
        )

    def send(self, status, body, headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
