"""Assemble each step's outputs from what a page's process writes. See worker/channel.py."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Any

from .model import Output
from .settings import MEGABYTE, Limits
from .worker.channel import MESSAGE, STDERR


class Transcript:
    def __init__(self, nonce: str, messages: Path, limits: Limits) -> None:
        self.nonce, self.messages, self.limits = nonce.encode(), messages, limits
        self.steps: list[list[Output]] = []
        self.outputs: list[Output] = []  # of the current step; start-up noise counts as the first's
        self.end: dict[str, Any] | None = None
        self.flooded = False
        self.done = threading.Event()
        self.step_started = time.monotonic()
        self._size = 0
        self._stream = "stdout"
        self._text = bytearray()

    def read(self, pipe: int) -> None:
        """Read until the page ends, floods, or has no writer left."""
        pending = b""
        with self.messages.open("rb") as messages, open(pipe, "rb", buffering=0):
            while not self.done.is_set() and (chunk := os.read(pipe, 65536)):
                pending += chunk
                while 0 <= (at := pending.find(self.nonce)) < len(pending) - len(self.nonce):
                    letter = at + len(self.nonce)
                    self._write(pending[:at])
                    if pending[letter : letter + 1] == MESSAGE:
                        self._receive(json.loads(messages.readline()))
                    else:
                        self._switch(
                            "stderr" if pending[letter : letter + 1] == STDERR else "stdout"
                        )
                    pending = pending[letter + 1 :]
                # The end of a chunk may be the start of a marker.
                self._write(pending[: -len(self.nonce)])
                pending = pending[-len(self.nonce) :]
        self._write(pending)
        self._switch("")

    def _write(self, data: bytes) -> None:
        if not self.done.is_set():
            self._text += data
            self._count(len(data))

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > self.limits.max_output_mb * MEGABYTE:
            self.flooded = True
            self.done.set()

    def _switch(self, stream: str) -> None:
        if self._text:
            text = self._text.decode(errors="replace").replace("\r\n", "\n")
            self._text.clear()
            if self.outputs and self.outputs[-1].get("name") == self._stream:
                self.outputs[-1]["text"] += text
            else:
                self.outputs.append({"output_type": "stream", "name": self._stream, "text": text})
        self._stream = stream

    def _receive(self, message: dict[str, Any]) -> None:
        if self.done.is_set():
            return
        self._switch("stdout")
        if "step" in message:
            self.outputs = [] if self.steps else self.outputs
            self.steps.append(self.outputs)
            self.step_started, self._size = time.monotonic(), 0
        elif "end" in message:
            self.end = message
            self.done.set()
        elif "clear" in message:
            self.outputs.clear()
        elif message.pop("update", False):
            for output in (output for step in self.steps for output in step):
                if output.get("display_id") == message["display_id"]:
                    output.update(message)
        else:
            self.outputs.append(message)
            data = message.get("data", {})
            self._count(sum(len(text) for mime, text in data.items() if mime.startswith("text/")))
