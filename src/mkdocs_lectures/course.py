"""Take read pages through running and typesetting, several at once. Both adapters use this."""

import json
import os
import re
import threading
from base64 import b64decode
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from .cache import Cache, installed_versions
from .inputs import find_inputs
from .judge import judge
from .model import TOKEN, Block, Formula, Output, Page, Place, Problem, Slot, Step, Value
from .outputs import best_type
from .processes import Launcher
from .reader import read_output
from .runner import Job, Run, cached_run, run
from .script import as_python, make_script
from .settings import Settings
from .typeset import MathJaxError, Tex, Typesetter

PROGRESS_SECONDS = 3


@dataclass
class Result:
    """All that is known of a page once it has run."""

    page: Page
    job: Job | None = None  # its Python
    outputs: dict[Step, list[Output]] = field(default_factory=dict)
    published: dict[str, bytes] = field(default_factory=dict)
    maths: dict[Slot, dict[str, str]] = field(default_factory=dict)
    css: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # each equation's number
    problems: list[tuple[Block | None, Problem]] = field(default_factory=list)

    def value(self, slot: Slot) -> str | None:
        outputs = self.outputs.get(slot, []) if isinstance(slot, Value) else []
        texts = [
            out["data"]["text/plain"] for out in outputs if out["output_type"] == "execute_result"
        ]
        return texts[0] if texts else None

    def tex(self, formula: Formula) -> str:
        def fill(token: re.Match[str]) -> str:
            # A bare percent sign would silently comment out the rest of the formula.
            return re.sub(r"(?<!\\)%", r"\\%", self.value(self.page.slot(token)) or "{}")

        return TOKEN.sub(fill, formula.tex)

    def all_tex(self) -> list[Tex]:
        return [(self.tex(formula), formula.display) for formula in self.page.formulas]


@dataclass
class Pending:
    result: Result
    runs: list[tuple[Job, Future[Run]]] = field(default_factory=list)
    early_tex: list[Tex] = field(default_factory=list)
    early_maths: Future[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return not all(future.done() for _, future in self.runs)


class Course:
    def __init__(self, settings: Settings, *, fresh: bool = False) -> None:
        self.fresh = fresh
        self.launcher, self.typesetter = Launcher(fresh=fresh), Typesetter()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.runners, self.maths = ThreadPoolExecutor(min(cores or 1, 8)), ThreadPoolExecutor(1)
        self.stopping = threading.Event()
        self.running: set[str] = set()
        self.cache = Cache(None, "")
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Begin a build. Under `serve`, one course lives through many."""
        self.settings = settings
        version = installed_versions()
        if version != self.cache.version:
            self.launcher.close()  # it holds the old libraries
        self.cache = Cache(None if self.fresh else settings.cache, version)
        self.typesetter.failure = None

    def submit(self, page: Page, *, shell: bool = False) -> Pending:
        """Start what the cache cannot answer."""
        pending = Pending(Result(page))
        for problem in dict.fromkeys(page.problems):
            owners = (
                block for block in page.blocks if block.runs and problem.place in block.places
            )
            pending.result.problems.append((next(owners, None), problem))
        for kind, steps in (
            ("python", page.python_steps),
            ("shell", page.shell_steps if shell else []),
        ):
            if steps:
                self._submit_job(pending, kind, steps)
        if not pending.is_running:
            self._collect_runs(pending)
        needs_values = pending.runs and any(TOKEN.search(each.tex) for each in page.formulas)
        if page.formulas and not needs_values:  # then typesetting need not wait for the run
            pending.early_tex = pending.result.all_tex()
            pending.early_maths = self.maths.submit(self._typeset, page, pending.early_tex)
        return pending

    def _submit_job(self, pending: Pending, kind: str, steps: list[Step]) -> None:
        page = pending.result.page
        python = [as_python(page, s) if isinstance(s, Block) else s.code for s in page.python_steps]
        shell = [step.code for step in steps] if kind == "shell" else []
        inputs = find_inputs(page, python, shell, self.settings)
        if inputs.problems:
            pending.result.problems += [(None, problem) for problem in inputs.problems]
            return
        job = Job(
            page, kind, steps, inputs, make_script(page, inputs, self.settings), self.settings
        )
        future: Future[Run] = Future()
        if cached := cached_run(job, self.cache):
            future.set_result(cached)
        else:
            self.launcher.preload(job.libraries)
            future = self.runners.submit(self._run, job)
        pending.runs.append((job, future))
        if kind == "python":
            pending.result.job = job

    def _run(self, job: Job) -> Run:
        self.running.add(job.page.file)
        try:
            result = run(job, self.launcher, self.stopping)
        except OSError as error:  # such as an input that was deleted meanwhile
            return Run(outputs=[[]], fault=f"cannot run this page: {error}")
        finally:
            self.running.discard(job.page.file)
        if not judge(job, result):
            result.save(job, self.cache)
        return result

    def finish(self, pending: Pending, progress: Callable[[str], None] = lambda _: None) -> Result:
        result = pending.result
        while wait([future for _, future in pending.runs], PROGRESS_SECONDS).not_done:
            progress(f"Running {', '.join(sorted(self.running.copy()))}")
        self._collect_runs(pending)
        self._publish_snippets(result)
        if result.page.formulas:
            self._finish_maths(pending)
        result.problems.sort(
            key=lambda pair: (pair[1].place.in_page.cell or 0, pair[1].place.in_page.line)
        )
        return result

    def _collect_runs(self, pending: Pending) -> None:
        for job, future in pending.runs:
            self._collect(pending.result, job, future.result())
        pending.runs.clear()

    def _collect(self, result: Result, job: Job, ran: Run) -> None:
        page = result.page
        result.outputs.update(zip(job.steps, ran.outputs, strict=False))
        result.published |= {name: b64decode(data) for name, data in ran.published.items()}
        problems = judge(job, ran)
        result.problems += [(s if isinstance(s, Block) else None, p) for s, p in problems.items()]
        for step, outputs in zip(job.steps, ran.outputs, strict=False):
            for output in (
                outputs if isinstance(step, Block) and "hide-output" not in step.options else []
            ):
                mime = best_type(output)
                if mime in ("text/markdown", "text/latex"):
                    text = output["data"][mime]
                    if mime == "text/latex" and not re.search(r"\$|\\begin|\\[(\[]", text):
                        text = f"$${text}$$"
                    output["html"] = read_output(page, text, step.place, self.settings)

    def _publish_snippets(self, result: Result) -> None:
        """What `publish:` names and the page did not write comes from snippets/."""
        for name in result.page.meta["publish"]:
            snippet = self.settings.snippets / name
            if name not in result.published and snippet.is_file():
                result.published[name] = snippet.read_bytes()
            elif name not in result.published and not result.problems:
                message = f"`publish:` names {name!r}: the page must write it, or snippets/ hold it"
                result.problems.append((None, Problem(Place(result.page.file, 1), message)))

    def _typeset(self, page: Page, formulas: list[Tex]) -> bytes:
        return self.typesetter.typeset(page.uri, formulas, self.settings.macros, self.cache)

    def _finish_maths(self, pending: Pending) -> None:
        result, page = pending.result, pending.result.page
        try:
            early = pending.early_maths and pending.early_maths.result()
            wanted = result.all_tex()  # outputs may have added formulas
            typeset = json.loads(
                early if early and pending.early_tex == wanted else self._typeset(page, wanted)
            )
        except MathJaxError as error:
            result.problems.append((None, Problem(page.formulas[0].place, str(error))))
            return
        result.css, result.labels = typeset["css"], typeset["labels"]
        for formula, answer in zip(page.formulas, typeset["formulas"], strict=True):
            if "error" in answer:
                result.problems.append((None, _bad_tex(formula, answer["error"])))
            else:
                result.maths[formula] = answer

    def close(self) -> None:
        self.stopping.set()
        self.typesetter.interrupt()
        for pool in (self.runners, self.maths):
            pool.shutdown(wait=False, cancel_futures=True)
        self.launcher.close()
        for pool in (self.runners, self.maths):
            pool.shutdown()
        self.launcher.close()  # a page that was just starting may have opened it again
        self.typesetter.close()


def _bad_tex(formula: Formula, error: str) -> Problem:
    """Point at the line of the command or label that MathJax names."""
    culprit = re.search(r"\\label(\{.*\})|(\\[A-Za-z]+)", error)
    lines = formula.source.split("\n")
    pattern = re.escape(culprit[1] or culprit[2]) + "(?![A-Za-z])" if culprit else "^"
    row = next((n for n, line in enumerate(lines) if re.search(pattern, line)), 0)
    excerpt = " ".join(formula.source.split())[:120]
    return Problem(formula.places[row], f"bad TeX: {error}\n    {excerpt}")
