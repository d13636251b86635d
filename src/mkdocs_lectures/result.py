"""What running and typesetting found out about a page."""

import re
from dataclasses import dataclass, field
from typing import Any

from .model import TOKEN, Block, Formula, Output, Page, Problem, Slot, Step, Value
from .runner import Job
from .typeset import Tex


@dataclass
class Result:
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
        results = (out for out in outputs if out["output_type"] == "execute_result")
        return next((str(result["data"]["text/plain"]) for result in results), None)

    def tex(self, formula: Formula) -> str:
        def fill(token: re.Match[str]) -> str:
            # A bare percent sign would silently comment out the rest of the formula.
            return re.sub(r"(?<!\\)%", r"\\%", self.value(self.page.slot(token)) or "{}")

        return TOKEN.sub(fill, formula.tex)

    def all_tex(self) -> list[Tex]:
        return [(self.tex(formula), formula.display) for formula in self.page.formulas]

    def add_maths(self, typeset: dict[str, Any]) -> None:
        self.css, self.labels = typeset["css"], typeset["labels"]
        for formula, answer in zip(self.page.formulas, typeset["formulas"], strict=True):
            if "error" in answer:
                self.fail(_bad_tex(formula, answer["error"]))
            else:
                self.maths[formula] = answer

    def fail(self, problem: Problem, step: Step | None = None) -> None:
        """A problem belongs to its block, or else to the page."""
        self.problems.append((step if isinstance(step, Block) else None, problem))


def _bad_tex(formula: Formula, error: str) -> Problem:
    """Point at the line of the command or label that MathJax names."""
    culprit = re.search(r"\\label(\{.*\})|(\\[A-Za-z]+)", error)
    lines = formula.source.split("\n")
    pattern = re.escape(culprit[1] or culprit[2]) + "(?![A-Za-z])" if culprit else "^"
    row = next((n for n, line in enumerate(lines) if re.search(pattern, line)), 0)
    excerpt = " ".join(formula.source.split())[:120]
    return Problem(formula.places[row], f"bad TeX: {error}\n    {excerpt}")
