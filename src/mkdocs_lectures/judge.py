"""Decide whether each step passed, and say where and why it did not."""

import re
from itertools import groupby

from .languages import SKIP_HINT
from .model import Block, Output, Place, Problem, Step, Value
from .runner import Job, Run

MAX_PRINTED_LINES = 10
ECHO = "An earlier block failed, which may be the cause."


def judge(job: Job, run: Run) -> dict[Step, Problem]:
    """The problem of each failed step. Steps that a fault kept from running have no outputs."""
    problems: dict[Step, Problem] = {}
    for step, outputs in zip(job.steps, run.outputs, strict=False):
        error = error_in(outputs)
        if run.fault and outputs is run.outputs[-1]:
            problems[step] = Problem(step.place, run.fault + _printed(outputs))
        elif isinstance(step, Value):
            # After a failed block, a missing name is its echo and no second mistake.
            if error and not (problems and error["ename"] == "NameError"):
                problems[step] = _explain(job, step, error, f"in {step.source}: ", "")
        elif problem := _judge_block(job, step, outputs, error):
            if problems and error and error["ename"] == "NameError":
                problem = problem._replace(message=f"{problem.message}\n{ECHO}")
            problems[step] = problem
    return problems


def error_in(outputs: list[Output]) -> Output | None:
    return next((output for output in outputs if output["output_type"] == "error"), None)


def _judge_block(
    job: Job, block: Block, outputs: list[Output], error: Output | None
) -> Problem | None:
    marks = block.marks
    problem = (
        _explain(job, block, error, "", _printed(outputs)) if error else _compare(block, outputs)
    )
    if marks.xfail is None:
        return problem
    if problem is None and marks.must_fail:
        return Problem(block.place, "this block is marked xfail, but it did not fail")
    if error and marks.raises and not set(marks.raises).intersection(error["classes"]):
        return problem
    return None


def _compare(block: Block, outputs: list[Output]) -> Problem | None:
    """pytest-codeblocks' comparison: standard output, exactly or without whitespace."""
    if block.expected is None:
        return None
    expected = f"{block.expected.code}\n" if block.expected.code else ""
    printed = "".join(output["text"] for output in outputs if output.get("name") == "stdout")
    ignored = r"\s+" if block.expected.marks.ignore_whitespace else r"\n\Z"
    if re.sub(ignored, "", expected) == re.sub(ignored, "", printed):
        return None
    message = f"Expected output ({block.expected.place})\n{expected}but got\n{printed.rstrip()}"
    if "".join(expected.split()) == "".join(printed.split()):
        message += "\nOnly whitespace differs, which expected-output-ignore-whitespace allows."
    return Problem(block.place, message)


def _explain(job: Job, step: Step, error: Output, prefix: str, printed: str) -> Problem:
    frames = [frame for frame, _ in groupby(_frame(job, *frame) for frame in error["frames"])]
    if len(frames) > 12:  # deep recursion
        del frames[6:-6]
    is_own = isinstance(step, Block) and frames and frames[0][0] in step.places
    lines = [f"{prefix}{error['ename']}: {error['evalue']}".removesuffix(": ")]
    for n, (place, code) in enumerate(frames, 1):
        if len(frames) > 1 or not is_own:
            lines.append(f"  {'raised at' if n == len(frames) else 'called from'} {place}")
        lines += [f"    {code.strip()}"] if code.strip() else []
    lines += filter(None, [_hint(job, step, error)])
    place = frames[0][0] if is_own else step.place
    return Problem(place, "\n".join(lines) + printed, frames[-1][0] if frames else None)


def _frame(job: Job, where: int | str, line: int) -> tuple[Place, str]:
    if isinstance(where, int):
        block = job.steps[where]
        assert isinstance(block, Block)
        place, code = block.place_of(line), block.code
    elif path := job.inputs.files.get(where):
        place = Place(job.settings.name(path), line)
        code = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    else:
        place, code = Place(where, line), ""  # a file that the page wrote
    return place, "".join(code.split("\n")[line - 1 : line]) if line > 0 else ""


def _hint(job: Job, step: Step, error: Output) -> str | None:
    classes = error["classes"]
    if {"OSError", "ImportError"}.intersection(classes):
        for name in sorted(job.inputs.withheld):
            if name.removesuffix(".py") in error["evalue"]:
                return f"{name} is no input: `exclude_docs` or `draft_docs` keeps it off the site."
    if "FileNotFoundError" in classes:
        return (
            "A page runs in a folder that holds only its inputs. Put the file under docs/, and "
            "name its path from the page in a string literal or under `files:` in the front matter."
        )
    if "ModuleNotFoundError" in classes:
        return "Install it, or put the module in snippets/ or beside the page."
    if "EOFError" in classes and "reading a line" in error["evalue"]:
        return "Nobody can answer input() during a build."
    if "SystemExit" in classes and error["evalue"] in ("", "0", "None"):
        return "This exit would end the page's script before its remaining blocks."
    if isinstance(step, Block) and job.page.is_notebook and not step.is_cell:
        return f"A fence in a text cell runs too. {SKIP_HINT}"
    if "NameError" in classes and isinstance(step, Value):
        return "A value sees only the blocks above it."
    return None


def _printed(outputs: list[Output]) -> str:
    text = "".join(output.get("text", "") for output in outputs)
    lines = text[-2000:].strip().splitlines()[-MAX_PRINTED_LINES:]
    return "".join(f"\n  | {line[:200]}" for line in lines)
