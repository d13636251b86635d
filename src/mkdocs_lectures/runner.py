"""Run a page's steps in a temporary folder, within its limits, unless the cache has the result."""

import base64
import json
import os
import posixpath
import re
import shutil
import signal
import site
import sys
import sysconfig
import tempfile
import threading
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .cache import Cache, digest, file_digest
from .inputs import Inputs
from .model import Block, Output, Page, Step
from .processes import Launcher
from .script import Script, is_ipython
from .settings import Settings
from .transcript import Transcript
from .worker.cleanup import end_page


@dataclass
class Job:
    page: Page
    kind: str  # "python" or "shell"
    steps: list[Step]
    inputs: Inputs
    script: Script
    settings: Settings

    @property
    def published(self) -> list[str]:
        return list(self.page.meta.get("publish", [])) if self.kind == "python" else []

    @property
    def libraries(self) -> set[str]:
        if self.kind == "shell":
            return set()
        has_cells = any(
            isinstance(step, Block) and is_ipython(self.page, step) for step in self.steps
        )
        return self.inputs.libraries | ({"IPython"} if has_cells else set())

    def instructions(self) -> list[dict[str, Any]]:
        """The steps as the worker takes them. They hold no line of the page, so prose is free."""
        steps: list[dict[str, Any]] = []
        for step in self.steps:
            steps.append({"kind": "value", "code": step.code})
            if isinstance(step, Block):
                steps[-1]["kind"] = "ipython" if is_ipython(self.page, step) else step.kind
                if step.is_python:
                    steps[-1]["start"] = self.script.starts[step]
        return steps

    def key(self, files: dict[str, Path]) -> str:
        contents = {name: file_digest(path) for name, path in files.items()}
        script = self.script.name, self.script.text
        return digest(self.instructions(), script, contents, self.published, self.settings.limits)


@dataclass
class Run:
    key: str = ""
    outputs: list[list[Output]] = field(default_factory=list)  # of each step that started
    fault: str | None = None  # why the last of them did not end
    published: dict[str, str] = field(default_factory=dict)  # in base64
    reads: dict[str, list[int]] = field(default_factory=dict)  # stamps of files outside the inputs

    def save(self, job: Job, cache: Cache) -> None:
        cache.put(job.page.uri, job.kind, self.key, asdict(self))


def cached_run(job: Job, cache: Cache) -> Run | None:
    entry = cache.get(job.page.uri, job.kind, job.key(job.inputs.files))
    if entry and all(_stamp(path) == stamp for path, stamp in entry["reads"].items()):
        return Run(**entry)
    return None


def _stamp(path: str) -> list[int]:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return []
    return [status.st_size, status.st_mtime_ns]


def run(job: Job, launcher: Launcher, stopping: threading.Event) -> Run:
    with tempfile.TemporaryDirectory(prefix="lectures-", ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary).resolve()
        folder = scratch / "docs" / posixpath.dirname(job.page.uri)
        folder.mkdir(parents=True)
        copies = {name: Path(os.path.normpath(folder / name)) for name in job.inputs.files}
        for name, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(job.inputs.files[name], copy)
        # The originals may be saved again at any moment; the key must describe what ran.
        result = Run(job.key(copies))
        (folder / f"{job.script.name}.py").write_text(job.script.text, encoding="utf-8")
        transcript = Transcript(
            f"\x1e{os.urandom(16).hex()}", scratch / "messages", job.settings.limits
        )
        transcript.messages.touch()
        order = {
            "nonce": transcript.nonce.decode(),
            "root": str(scratch / "docs"),
            "folder": str(folder),
            "script": f"{job.script.name}.py",
            "steps": job.instructions(),
        }
        (scratch / "job").write_text(json.dumps(order), encoding="utf-8")
        started = time.time_ns()
        result.fault = _supervise(job, scratch / "job", transcript, launcher, stopping)
        result.outputs = _without_paths(
            transcript.steps or [transcript.outputs], folder, scratch, job
        )
        for path in transcript.end["reads"] if transcript.end else []:
            stamp = _stamp(path)
            result.reads[path] = [-1] if stamp and stamp[1] >= started else stamp
        for name in job.published:
            if (folder / name).is_file():
                result.published[name] = base64.b64encode((folder / name).read_bytes()).decode()
    return result


def _supervise(
    job: Job,
    order: Path,
    transcript: Transcript,
    launcher: Launcher,
    stopping: threading.Event,
) -> str | None:
    """Wait for the page's process, and return its fault if it has one."""
    limits = job.settings.limits
    ours, theirs = os.pipe()
    reader = threading.Thread(target=transcript.read, args=(ours,), daemon=True)
    reader.start()
    status = None
    try:
        with launcher.start(order, job.libraries, theirs) as process:
            transcript.step_started = time.monotonic()  # preloading is not the first block's time
            try:
                while not transcript.done.wait(0.05) and not stopping.is_set():
                    is_late = time.monotonic() - transcript.step_started > limits.timeout
                    if (status := process.poll()) is not None or is_late:
                        break
            finally:
                is_alone = transcript.end and not transcript.end["had_children"]
                end_page(process.pid, order.parent, search=not is_alone)
    except (ChildProcessError, ConnectionError) as error:
        return str(error)
    finally:
        os.close(theirs)
        reader.join(2)
    if transcript.flooded:
        return (
            f"printed more than {limits.max_output_mb:g} MB of text (`max_output_mb` in mkdocs.yml)"
        )
    if transcript.end:
        return None
    if status is None:
        return f"timed out: still running after {limits.timeout:g} s (`timeout` in mkdocs.yml)"
    if status < 0:
        return (
            f"the interpreter crashed or was killed ({signal.strsignal(-status)}, signal {-status})"
        )
    return f"the interpreter exited with status {status} before the page had run"


def _without_paths(
    steps: list[list[Output]], folder: Path, scratch: Path, job: Job
) -> list[list[Output]]:
    """Keep the author's machine off the site: paths become relative to what a student has."""
    roots = [folder, scratch / "docs", scratch, job.settings.root, Path(__file__).parent.parent]
    roots += [*map(Path, site.getsitepackages()), Path(sysconfig.get_path("stdlib"))]
    roots += [Path(sys.executable).parent, Path(sys.prefix), Path(sys.base_prefix)]
    names = {str(root): "" for root in roots if len(root.parts) > 2} | {str(Path.home()): "~"}
    choices = "|".join(
        re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) > 3
    )
    pattern = re.compile(rf"(?<![\w.-])({choices})(?:([/\\])|(?![\w-]))")

    def shorten(match: re.Match[str]) -> str:
        return f"~{match[2] or ''}" if names[match[1]] else "" if match[2] else "."

    for output in (output for step in steps for output in step):
        for texts in (output, output.get("data", {})):
            for name, text in texts.items():
                if name in ("text", "evalue") or name.startswith("text/"):
                    texts[name] = pattern.sub(shorten, text)
    return steps
