"""Keeps a namespace for each agent, and runs there each piece of code that `cell.py` brings."""

import ast
import builtins
import contextlib
import json
import linecache
import os
import select
import signal
import socket
import sys
import threading
import traceback
import types
from collections.abc import Iterator
from typing import Any, NoReturn

import shown

# As execd does for a command: when memory runs out, the code that is running pays for it.
HANDICAP = "750"
# How long interrupted code may go on, before the kernel ends with all that it started.
GRACE_MS = 3000
MAIN = "main"

modules: dict[str, types.ModuleType] = {}


def serve(listener: socket.socket) -> NoReturn:
    os.setsid()
    sys.path[0], sys.argv = "", [""]
    builtins.display = shown.display  # type: ignore[attr-defined]
    shown.watch_for_pyplot()
    # A worker that the code forks must not answer in the kernel's place, or keep its address.
    os.register_at_fork(after_in_child=listener.close)
    # Again, so that callers learn this process's id and not its parent's.
    listener.listen()
    os.dup2(2, 1)
    kernel, count = os.getpid(), 0
    while os.getpid() == kernel:
        count += 1
        with contextlib.suppress(OSError, ValueError, KeyboardInterrupt):
            line = listener.accept()[0]
            with line:
                answer(line, f"<cell {count}>")
    os._exit(0)


def enter(agent: str) -> dict[str, Any]:
    """When the main agent goes on, its subagents have ended."""
    if agent == MAIN:
        for subagent in set(modules) - {MAIN}:
            del modules[subagent]
    sys.modules["__main__"] = modules.setdefault(agent, types.ModuleType("__main__"))
    return modules[agent].__dict__


def answer(line: socket.socket, name: str) -> None:
    line.sendall(b"\0")
    results, text = socket.recv_fds(line, 1, 2)[1]
    with open(results, "w") as out, printing_to(text), in_the_foreground(line):
        code = b""
        while not code.endswith(b"\0"):
            code += line.recv(1 << 16) or b"\0"
        agent, _, source = os.fsdecode(code[:-1]).partition("\n")
        succeeded = run(source, name, enter(agent))
        json.dump(shown.take(), out)
    line.sendall(b"\0" if succeeded else b"\1")


def run(code: str, name: str, namespace: dict[str, Any]) -> bool:
    """Shows the value of a last expression, unless a semicolon follows it."""
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    try:
        body = ast.parse(code, name).body
        last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
        evaluate(ast.Module(body, []), name, namespace)
        if isinstance(last, ast.Expr):
            value = evaluate(ast.Expression(last.value), name, namespace)
            if value is not None and not code.rstrip().endswith(";"):
                namespace["_"] = value
                shown.display(value)
        shown.show_figures()
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
        return not leaving.code
    except BaseException as error:
        frames = error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.startswith("<cell"):
            frames = frames.tb_next
        shown.discard_figures()
        traceback.print_exception(type(error), error, frames)
        return False
    return True


def evaluate(tree: ast.Module | ast.Expression, name: str, namespace: dict[str, Any]) -> Any:
    """`await` works outside functions, as in a notebook."""
    mode = "exec" if isinstance(tree, ast.Module) else "eval"
    compiled = compile(tree, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    value = eval(compiled, namespace)
    if isinstance(value, types.CoroutineType) and value.cr_code is compiled:
        import asyncio

        return namespace.setdefault("__loop__", asyncio.new_event_loop()).run_until_complete(value)
    return value


@contextlib.contextmanager
def printing_to(descriptor: int) -> Iterator[None]:
    """By descriptor, so that it holds for subprocesses and libraries in C."""
    before = os.dup(2)
    for target in (1, 2):
        os.dup2(descriptor, target)
    os.close(descriptor)
    try:
        yield
    finally:
        for target in (1, 2):
            os.dup2(before, target)
        os.close(before)


@contextlib.contextmanager
def in_the_foreground(line: socket.socket) -> Iterator[None]:
    """Interrupts the code if its caller is killed, as at the time limit."""

    def watch() -> None:
        poller = select.poll()
        poller.register(line, select.POLLRDHUP)
        poller.register(done, select.POLLIN)
        if all(descriptor != done for descriptor, _ in poller.poll()):
            signal.pthread_kill(runner, signal.SIGINT)
            poller.unregister(line)
            if not poller.poll(GRACE_MS):
                os.killpg(0, signal.SIGKILL)

    done, runner = os.eventfd(0), threading.get_ident()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    set_handicap(HANDICAP)
    try:
        yield
    finally:
        os.eventfd_write(done, 1)
        set_handicap("0")
        watcher.join()
        os.close(done)


def set_handicap(thousandths: str) -> None:
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as setting:
        setting.write(thousandths)
