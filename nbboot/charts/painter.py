"""Pictures of charts, drawn here or ahead of time by other processes.

The library that draws them takes half a second to start, and holds Python's lock while it works.
Run as a script, this file is such a process, so it imports nothing of nbboot.
"""

import atexit
import json
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import vl_convert

PIXEL_RATIO = 2
MOST_PAINTERS = 3  # each takes about 90 MB, and a page has few pictures
_PRACTICE = {"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": {"x": {"field": "x"}}}


class Painters:
    """They end with this process, however that ends, since their input then closes."""

    hired: "Painters | None" = None

    def __init__(self, count: int) -> None:
        pipes: Any = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
        self.processes = [Popen([sys.executable, "-P", __file__], **pipes) for _ in range(count)]
        self.idle: SimpleQueue[Any] = SimpleQueue()
        for process in self.processes:
            self.idle.put(process)
            atexit.register(process.kill)  # one that is still starting would linger
        self.threads = ThreadPoolExecutor(count)
        self.orders: dict[str, Future[bytes]] = {}

    def ask(self, spec: str) -> bytes:
        process = self.idle.get()
        try:
            process.stdin.write(f"{spec}\n".encode())
            process.stdin.flush()
            size = int(process.stdout.readline())
            picture = bytes(process.stdout.read(size))
        finally:
            self.idle.put(process)
        if len(picture) < size:
            raise OSError("The picture is cut short.")
        return picture


def hire(cores: int) -> None:
    with suppress(OSError):
        Painters.hired = Painters.hired or Painters(min(cores, MOST_PAINTERS))


def order(spec: dict[str, Any]) -> None:
    """Let any painter begin a picture that will be wanted."""
    if painters := Painters.hired:
        text = json.dumps(spec)
        painters.orders[text] = painters.threads.submit(painters.ask, text)


def drawn(spec: dict[str, Any]) -> bytes:
    """As a PNG. Whatever stopped a painter is then met here, or was no fault of the chart."""
    if (painters := Painters.hired) and painters.orders:
        with suppress(KeyError, OSError, ValueError):
            return painters.orders.pop(json.dumps(spec)).result()
    return vl_convert.vegalite_to_png(spec, scale=PIXEL_RATIO, allowed_base_urls=[])


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # whatever the library prints is no part of a picture
        drawn(_PRACTICE)
        for line in sys.stdin.buffer:
            picture = drawn(json.loads(line))
            answers.write(b"%d\n%b" % (len(picture), picture))
            answers.flush()
