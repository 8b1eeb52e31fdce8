"""Given a namespace and code, runs it in the computer's Python kernel, starting one if need be.

What the code prints goes to stderr, and what it shows goes to stdout as JSON. Killing this
program interrupts the code, and leaves the kernel alive if the code gives way.
"""

import contextlib
import os
import signal
import socket
import struct
import sys

ADDRESS = "\0bulkhead-python"
# Outlasts the kernel, and not the computer.
MARK = "/dev/shm/.python-started"
# How long a kernel gets to give up the code before this one.
PATIENCE_SECONDS = 5
KERNEL_DIED = 3


def start_kernel() -> None:
    if os.path.exists(MARK):
        print("[This is a new Python kernel, without the earlier variables.]", file=sys.stderr)
    os.close(os.open(MARK, os.O_CREAT))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(ADDRESS)
        listener.listen()
        if os.fork() == 0:
            import kernel

            kernel.serve(listener)


def reach_kernel() -> socket.socket:
    """Returns once a kernel is ready for the code."""
    while True:
        line = socket.socket(socket.AF_UNIX)
        line.settimeout(PATIENCE_SECONDS)
        try:
            line.connect(ADDRESS)
            if line.recv(1):
                line.settimeout(None)
                return line
        except ConnectionRefusedError:
            line.close()
            start_kernel()
        except ConnectionResetError:
            pass
        except TimeoutError:
            peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            with contextlib.suppress(ProcessLookupError):
                os.kill(struct.unpack("iII", peer)[0], signal.SIGKILL)
        line.close()


def main() -> int:
    line, code = reach_kernel(), os.fsencode("\n".join(sys.argv[1:]))
    socket.send_fds(line, [b"\0"], [1, 2])
    line.sendall(code + b"\0")
    status = line.recv(1)
    if not status:
        print("[The Python kernel died, and its variables are gone.]", file=sys.stderr)
    return status[0] if status else KERNEL_DIED


if __name__ == "__main__":
    sys.exit(main())
