"""Pictures of charts, drawn here or ahead of time by a second process.

The library that draws them takes half a second to start, and holds Python's lock while it works.
Run as a script, this file is that process, so it imports nothing of nbboot.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import vl_convert

PIXEL_RATIO = 2
_PRACTICE = {"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": {"x": {"field": "x"}}}


class Painter:
    """It ends with this process, however that ends, since its input then closes."""

    hired: "Painter | None" = None

    def __init__(self) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.thread = ThreadPoolExecutor(1)
        self.orders: dict[str, Future[bytes]] = {}

    def ask(self, spec: str) -> bytes:
        self.process.stdin.write(f"{spec}\n".encode())
        self.process.stdin.flush()
        size = int(self.process.stdout.readline())
        if len(picture := bytes(self.process.stdout.read(size))) < size:
            raise OSError("The picture is cut short.")
        return picture


def hire() -> None:
    with suppress(OSError):
        Painter.hired = Painter.hired or Painter()


def order(spec: dict[str, Any]) -> None:
    """Let any painter begin a picture that will be wanted."""
    if painter := Painter.hired:
        text = json.dumps(spec)
        painter.orders[text] = painter.thread.submit(painter.ask, text)


def drawn(spec: dict[str, Any]) -> bytes:
    """As a PNG. Whatever stopped the painter is then met here, or was no fault of the chart."""
    if (painter := Painter.hired) and painter.orders:
        with suppress(KeyError, OSError, ValueError):
            return painter.orders.pop(json.dumps(spec)).result()
    return vl_convert.vegalite_to_png(spec, scale=PIXEL_RATIO, allowed_base_urls=[])


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # whatever the library prints is no part of a picture
        drawn(_PRACTICE)
        for line in sys.stdin.buffer:
            picture = drawn(json.loads(line))
            answers.write(b"%d\n%b" % (len(picture), picture))
            answers.flush()
