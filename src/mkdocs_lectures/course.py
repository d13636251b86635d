"""Take read pages through running and typesetting, several at once. Both adapters use this."""

import json
import os
import threading
from base64 import b64decode
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from .cache import Cache, installed_versions
from .fonts import Fonts
from .inputs import find_inputs
from .judge import judge
from .model import TOKEN, Block, Page, Place, Problem, Step
from .outputs import as_markdown
from .processes import Launcher
from .reader import read_output
from .result import Result
from .runner import Job, Run, cached_run, run
from .script import as_python, make_script
from .settings import Settings
from .typeset import MathJaxError, Tex, Typesetter

PROGRESS_SECONDS = 3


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
        self.fonts = Fonts(self.typesetter.font_folder)
        self.typesetter.failure = None

    def submit(self, page: Page, *, shell: bool = False) -> Pending:
        """Start what the cache cannot answer."""
        pending = Pending(Result(page))
        for problem in dict.fromkeys(page.problems):
            owners = (b for b in page.blocks if b.runs and problem.place in b.places)
            pending.result.fail(problem, next(owners, None))
        if page.python_steps:
            pending.result.job = self._start(pending, "python", page.python_steps)
        if shell and page.shell_steps:
            self._start(pending, "shell", page.shell_steps)
        if not pending.is_running:
            self._collect_runs(pending)
        needs_values = pending.runs and any(TOKEN.search(each.tex) for each in page.formulas)
        if page.formulas and not needs_values:  # then typesetting need not wait for the run
            pending.early_tex = pending.result.all_tex()
            pending.early_maths = self.maths.submit(self._typeset, page, pending.early_tex)
        return pending

    def _start(self, pending: Pending, kind: str, steps: list[Step]) -> Job | None:
        page = pending.result.page
        python = [as_python(page, s) if isinstance(s, Block) else s.code for s in page.python_steps]
        shell = [step.code for step in steps] if kind == "shell" else []
        inputs = find_inputs(page, python, shell, self.settings)
        for problem in inputs.problems:
            pending.result.fail(problem)
        if inputs.problems:
            return None
        script = make_script(page, inputs, self.settings)
        job = Job(page, kind, steps, inputs, script, self.settings)
        future: Future[Run] = Future()
        if cached := cached_run(job, self.cache):
            future.set_result(cached)
        else:
            self.launcher.preload(job.libraries)
            future = self.runners.submit(self._run, job)
        pending.runs.append((job, future))
        return job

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
        result.outputs.update(zip(job.steps, ran.outputs, strict=False))
        result.published |= {name: b64decode(data) for name, data in ran.published.items()}
        for step, problem in judge(job, ran).items():
            result.fail(problem, step)
        for step, outputs in zip(job.steps, ran.outputs, strict=False):
            if isinstance(step, Block) and "hide-output" not in step.options:
                for output in outputs:
                    if markdown := as_markdown(output):
                        output["html"] = read_output(job.page, markdown, step.place, self.settings)

    def _publish_snippets(self, result: Result) -> None:
        """What `publish:` names and the page did not write comes from snippets/."""
        for name in result.page.meta["publish"]:
            snippet = self.settings.snippets / name
            if name not in result.published and snippet.is_file():
                result.published[name] = snippet.read_bytes()
            elif name not in result.published and not result.problems:
                message = f"`publish:` names {name!r}: the page must write it, or snippets/ hold it"
                result.fail(Problem(Place(result.page.file, 1), message))

    def _typeset(self, page: Page, formulas: list[Tex]) -> bytes:
        return self.typesetter.typeset(page.uri, formulas, self.settings.macros, self.cache)

    def _finish_maths(self, pending: Pending) -> None:
        result, page = pending.result, pending.result.page
        try:
            answer = pending.early_maths.result() if pending.early_maths else b""
            wanted = result.all_tex()
            if wanted != pending.early_tex:  # the run gave values or more formulas
                answer = self._typeset(page, wanted)
            typeset = json.loads(answer)
            self.fonts.load(typeset["css"])
            result.add_maths(typeset)
        except MathJaxError as error:
            result.fail(Problem(page.formulas[0].place, str(error)))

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
