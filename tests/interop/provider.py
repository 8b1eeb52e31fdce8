"""A provider of every kind that checks each request with that kind's own SDK."""

import base64
import json
import struct
import zlib
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any

from anthropic.types import MessageCreateParams
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer
from google.genai import types as google
from openai.types import EmbeddingCreateParams
from openai.types.chat import CompletionCreateParams
from openai.types.responses import ResponseCreateParams
from pydantic import TypeAdapter

AWS_KEY = Credentials("AKIDEXAMPLE", "an/invented+secret")
ARGUMENTS = {"city": "Oslo"}
Json = dict[str, Any]


def drained(value: object) -> object:
    """Pydantic checks an iterable's items only as they are read."""
    if isinstance(value, dict):
        return {key: drained(item) for key, item in value.items()}
    return [drained(item) for item in value] if isinstance(value, list | Iterator) else value


def validate(kind: Any, body: Json) -> None:
    adapter = TypeAdapter(kind)
    assert drained(adapter.validate_python(body)) == body, "the SDK does not know some field"


def claude(calls: bool) -> list[Json]:
    call = {"type": "tool_use", "id": "a", "name": "weather", "input": ARGUMENTS}
    block = call if calls else {"type": "text", "text": "Cold"}
    return [{"type": "content_block_start", "content_block": block}, {"type": "message_stop"}]


def frame(event: Json) -> bytes:
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    headers = b"\x0b:event-type\x07\x00\x05chunk"
    framed = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    framed += struct.pack(">I", zlib.crc32(framed)) + headers + payload
    framed += struct.pack(">I", zlib.crc32(framed))
    reader = EventStreamBuffer()
    reader.add_data(framed)
    assert reader.next().payload == payload
    return framed


def events(path: str, body: Json, calls: bool) -> list[Json]:
    function = {"name": "weather", "arguments": json.dumps(ARGUMENTS)}
    if path.endswith("/chat/completions"):
        validate(CompletionCreateParams, body)
        delta = {"tool_calls": [{"function": function}]} if calls else {"content": "Cold"}
        return [{"choices": [{"delta": delta, "finish_reason": "stop"}]}]
    if path.endswith("/responses"):
        validate(ResponseCreateParams, body)
        message = {"type": "message", "content": [{"text": "Cold"}]}
        item = {"type": "function_call", **function} if calls else message
        return [{"type": "response.completed", "response": {"output": [item]}}]
    if path.endswith("/messages"):
        validate(MessageCreateParams, body)
        return claude(calls)
    google.GenerationConfig.model_validate(body.pop("generationConfig", {}))
    for content in body.pop("contents"):
        google.Content.model_validate_json(json.dumps(content))
    google.GenerateContentConfig.model_validate(body)
    part = {"functionCall": {"name": "weather", "args": ARGUMENTS}} if calls else {"text": "Cold"}
    return [{"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]}]


class Provider(BaseHTTPRequestHandler):
    """It calls the caller's tool, and answers once it has the result."""

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["content-length"]))
        body, calls = json.loads(raw), b"weather" in raw and b"Minus five" not in raw
        if self.path.endswith("/embeddings"):
            validate(EmbeddingCreateParams, body)
            data = [{"embedding": [len(text), 0.5]} for text in body["input"]]
            self.answer("application/json", json.dumps({"data": data}).encode())
        elif self.path.startswith("/model/"):
            self.check_signature(raw)
            self.answer("application/vnd.amazon.eventstream", b"".join(map(frame, claude(calls))))
        else:
            lines = (f"data: {json.dumps(event)}\n\n" for event in events(self.path, body, calls))
            self.answer("text/event-stream", "".join(lines).encode())

    def check_signature(self, raw: bytes) -> None:
        time = self.headers["x-amz-date"]
        url = f"http://{self.headers['host']}{self.path}"
        request = AWSRequest("POST", url, {"X-Amz-Date": time}, raw)
        request.context["timestamp"] = time
        signer = SigV4Auth(AWS_KEY, "bedrock", "us-east-1")
        signed = signer.string_to_sign(request, signer.canonical_request(request))
        assert self.headers["authorization"].endswith(signer.signature(signed, request))

    def answer(self, media_type: str, body: bytes) -> None:
        self.send_response(200)
        self.send_header("content-type", media_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
