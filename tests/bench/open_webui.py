"""Compares Bulkhead with Open WebUI in one run. Usage: open_webui.py BULKHEAD OPEN_WEBUI

Each argument is a program. Open WebUI gets its lightest set-up: offline, and no embedding model.
"""

import contextlib
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

ROUNDS = 100
IDLE_SECONDS = 15
PASSWORD = "an invented password"
CHUNK = {"choices": [{"index": 0, "delta": {"content": "Hello"}, "finish_reason": "stop"}]}

browser = urllib.request.build_opener(
    urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
)


class Provider(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.answer("application/json", json.dumps({"data": [{"id": "m", "object": "model"}]}))

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.answer("text/event-stream", f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n")

    def answer(self, kind: str, text: str) -> None:
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass


def post(url: str, body: object, token: str = "") -> Any:
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    return browser.open(urllib.request.Request(url, json.dumps(body).encode(), headers))


def first_token_ms(url: str, model: str, token: str = "") -> float:
    body = {"model": model, "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
    began = time.perf_counter()
    with post(url, body, token) as reply:
        next(line for line in reply if b"Hello" in line)
        took = time.perf_counter() - began
        reply.read()
    return took * 1000


def resident_mib(pid: int) -> float:
    """With all that it has started."""
    own = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for it in lists for child in it.read_text().split()]
    return sum(map(int, own)) / 1024 + sum(map(resident_mib, children))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def running(
    argv: list[str], ready: str, folder: Path, environment: dict[str, str]
) -> Iterator[tuple[int, float]]:
    """Gives its id, and the seconds until it was ready."""
    with (folder / "log").open("w") as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            argv, cwd=folder, env=os.environ | environment, stdout=log, stderr=log
        )
        try:
            while True:
                if process.poll() is not None:
                    sys.exit((folder / "log").read_text())
                with contextlib.suppress(OSError), browser.open(ready):
                    break
                time.sleep(0.005)
            yield process.pid, time.perf_counter() - began
        finally:
            process.terminate()
            process.wait()


def compare(top: Path, provider: str) -> None:
    ours, theirs = (f"127.0.0.1:{free_port()}" for _ in range(2))
    (top / "ours").mkdir()
    (top / "theirs").mkdir()
    up = [sys.argv[1], "up", "--data-dir", str(top / "ours/data"), "--listen", ours]
    serve = [sys.argv[2], "serve", "--host", "127.0.0.1", "--port", theirs.split(":")[1]]
    lightest = {
        "DATA_DIR": str(top / "theirs"),
        "OFFLINE_MODE": "true",
        "ENABLE_OLLAMA_API": "false",
        "ANONYMIZED_TELEMETRY": "false",
        "RAG_EMBEDDING_ENGINE": "openai",
        "OPENAI_API_BASE_URL": provider,
        "RAG_OPENAI_API_BASE_URL": provider,
    }
    programs = [
        (up, f"http://{ours}/api/v1/ready", top / "ours", {}),
        (serve, f"http://{theirs}/health", top / "theirs", lightest),
    ]
    with contextlib.ExitStack() as stack:
        # The first start makes their databases, and is not timed.
        for program in programs:
            with running(*program):
                pass
        started = [stack.enter_context(running(*program)) for program in programs]

        api, secret = f"http://{ours}/api/v1", (top / "ours/log").read_text()
        secret = re.findall(r"/setup#(\S+)", secret)[0]
        post(f"{api}/setup", {"token": secret, "username": "admin", "password": PASSWORD})
        post(f"{api}/admin/providers", {"name": "p", "kind": "openai-chat", "base_url": provider})
        our_token = json.load(post(f"{api}/me/tokens", {"name": "b", "scope": "models"}))["token"]
        account = {"name": "admin", "email": "admin@example.com", "password": PASSWORD}
        their_token = json.load(post(f"http://{theirs}/api/v1/auths/signup", account))["token"]
        calls = [
            (f"{provider}/chat/completions", "m"),
            (f"http://{ours}/v1/chat/completions", "p/m", our_token),
            (f"http://{theirs}/api/chat/completions", "m", their_token),
        ]
        rounds = [[first_token_ms(*call) for call in calls] for _ in range(ROUNDS)]
        direct, *through = map(statistics.median, zip(*rounds, strict=True))
        time.sleep(IDLE_SECONDS)
        for what, (bulkhead, open_webui) in {
            "seconds to start": [seconds for _, seconds in started],
            "MiB resident when idle": [resident_mib(pid) for pid, _ in started],
            "ms added before the first token": [ms - direct for ms in through],
        }.items():
            print(f"{what}: {bulkhead:.3f} and {open_webui:.3f}, {open_webui / bulkhead:.1f}x")


server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()
with tempfile.TemporaryDirectory() as name:
    os.chmod(name, 0o755)
    compare(Path(name), f"http://127.0.0.1:{server.server_port}/v1")
