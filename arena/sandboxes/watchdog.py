"""A limit on the memory of a tree of processes, for a user who has no control group to put them in.

A limit on address space would not do: Java, Go and JavaScript reserve far more than they use.
"""

import os
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

EVERY = 0.1
_HELD = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB", re.MULTILINE)


@contextmanager
def memory_watched(root: int, limit: int) -> Iterator[None]:
    """While the descendants of `root` hold more than `limit` bytes, the largest are killed."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(EVERY):
            held = sorted(_held(root))
            excess = sum(size for size, _ in held) - limit
            while excess > 0:
                size, process = held.pop()
                excess -= size
                with suppress(OSError):
                    os.kill(process, signal.SIGKILL)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _held(root: int) -> Iterator[tuple[int, int]]:
    """Bytes and process id. The root's own child is the supervisor, which must live."""
    pending = [process for supervisor in _children(root) for process in _children(supervisor)]
    while pending:
        process = pending.pop()
        with suppress(OSError):
            yield sum(map(int, _HELD.findall(Path(f"/proc/{process}/status").read_bytes()))) << 10, process
        pending += _children(process)


def _children(process: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for thread in Path(f"/proc/{process}/task").iterdir():
            found += map(int, (thread / "children").read_bytes().split())
    return found
