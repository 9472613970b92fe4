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
        contents = (message.get("content") for message in self.body["messages"])
        return sum(count_tokens(content) for content in contents if isinstance(content, str))

    @property
    def tokens(self):
        schema = self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        rest = [schema, self.body.get("tools"), *(message.get("tool_calls") for message in self.body["messages"])]
        return self.prompt_tokens + sum(count_tokens(json.dumps(x)) for x in rest if x) + self.body["max_tokens"]

    @property
    def results(self):
        """What its tools have given so far."""
        return [message["content"] for message in self.body["messages"] if message["role"] == "tool"]

    @property
    def turn(self):
        return sum(message["role"] == "assistant" for message in self.body["messages"])


def uses(tool, **arguments):
    return UsesTools([(tool, arguments)])


def concludes(text, *handles, **more):
    return uses("answer", text=text, parts=[{"question": "it", "result": handle} for handle in handles], **more)


def turns(*replies):
    """A script for `agent`: a reply for each turn, and the last for ever after."""
    return lambda call: replies[min(call.turn, len(replies) - 1)]


def querying(sql):
    """An agent that runs one query, and leaves the wording to code."""
    return turns(uses("query", sql=sql), concludes("", "r1"))


def reading(judge):
    """A script for `read`, from a function of one record's sentences to its answer and sentence number."""

    def one(text):
        lines = re.findall(r"^\[\d+\] (.*)", text, re.MULTILINE)
        answer, sentence = judge(lines)
        return {"answer": answer, "quote": lines[sentence - 1] if sentence else ""}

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


_OPENAI = {"id": "1", "object": "chat.completion", "model": "scripted"}
_ANTHROPIC = {
    "id": "1", "type": "message", "role": "assistant", "model": "scripted", "stop_reason": "end_turn",
    "usage": {"input_tokens": 5000, "output_tokens": 7},
}  # fmt: skip
_OLLAMA = {"model": "scripted", "done": True, "done_reason": "stop", "prompt_eval_count": 5000, "eval_count": 7}


def _usage(tokens):
    return {"prompt_tokens": tokens, "completion_tokens": 7, "total_tokens": 0}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, *_, user = [
            *filter(None, [body.get("system")]),
            *(message.get("content") for message in body["messages"]),
        ]
        known = self.server.roles | {role: role for role in self.server.script}
        role = next((role for start, role in known.items() if system.startswith(start)), system)
        call = Call(role, user, body, {k.lower(): v for k, v in self.headers.items()})
        with self.server.lock:
            self.server.calls.append(call)
            reply = self.server.script.get(call.role, "I would rather not.")
            reply = reply(call) if callable(reply) else reply
        if isinstance(reply, Fault):
            return self.send(reply.status, {"error": {"message": reply.message}}, reply.headers)
        if isinstance(reply, UsesTools) and self.path == "/v1/messages":
            blocks = [
                {"type": "tool_use", "id": f"c{n}", "name": x[0], "input": x[1]} for n, x in enumerate(reply.calls)
            ]
            return self.send(200, _ANTHROPIC | {"content": blocks, "stop_reason": "tool_use"}, {})
        if isinstance(reply, UsesTools) and self.path == "/api/chat":
            calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in reply.calls]
            return self.send(200, _OLLAMA | {"message": {"role": "assistant", "content": "", "tool_calls": calls}}, {})
        if isinstance(reply, UsesTools):
            functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in reply.calls]
            calls = [{"id": f"call-{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
            message = {"role": "assistant", "content": "", "tool_calls": calls}
            choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
            return self.send(200, _OPENAI | {"choices": [choice], "usage": _usage(call.prompt_tokens)}, {})
        said = reply if isinstance(reply, Said) else Said(reply if isinstance(reply, str) else json.dumps(reply))
        if self.path == "/v1/messages":
            return self.send(200, _ANTHROPIC | {"content": [{"type": "text", "text": said.text}]}, {})
        if self.path == "/api/chat":
            return self.send(200, _OLLAMA | {"message": {"role": "assistant", "content": said.text}}, {})
        choice = {"index": 0, "message": {"role": "assistant", "content": said.text}, "finish_reason": said.finish}
        self.send(200, _OPENAI | {"choices": [choice], "usage": _usage(said.prompt_tokens or call.prompt_tokens)}, {})

    def send(self, status, body, headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
