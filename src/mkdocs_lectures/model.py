"""What the reader finds in a page, as plain data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

# Markdown strips these control characters from its input, so no author can type a token.
TOKEN = re.compile("\x02(slot|text)(\\d+)\x03")
# Longer than any fence that a cell would hold, so it also tells cells from fences in prose.
CELL_FENCE = "`" * 17

Kind = Literal["python", "ipython", "pycon", "bash", "sh", "shown"]
Output = dict[str, Any]  # in nbformat's layout


class Place(NamedTuple):
    """A line in one of the author's own files."""

    file: str
    line: int
    cell: int | None = None
    included_at: "Place | None" = None

    def __str__(self) -> str:
        where = f" cell {self.cell}, line {self.line}" if self.cell else self.line
        via = f" (included at {self.included_at})" if self.included_at else ""
        return f"{self.file}:{where}{via}"

    @property
    def in_page(self) -> "Place":
        return self.included_at.in_page if self.included_at else self


class Problem(NamedTuple):
    place: Place
    message: str
    raised_at: Place | None = None  # the last of the author's lines in a traceback

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass
class Marks:
    skip: str | None = None  # the reason
    xfail: str | None = None
    must_fail: bool = True
    raises: tuple[str, ...] = ()
    is_expected_output: bool = False
    ignore_whitespace: bool = False
    custom: list[Any] = field(default_factory=list)  # passed on to pytest


@dataclass(eq=False)
class Slot:
    """A piece of the source that a token stands for while Markdown converts the rest."""

    source: str
    places: Sequence[Place]  # one for each line of the source
    position: int  # of its first line in the page, with includes resolved
    problem: Problem | None = None  # counts only if the slot is visible

    @property
    def place(self) -> Place:
        return self.places[0]


@dataclass(eq=False, kw_only=True)
class Block(Slot):
    kind: Kind
    code: str
    html: str = ""
    marks: Marks = field(default_factory=Marks)
    expected: "Block | None" = None
    options: set[str] = field(default_factory=set)
    caption: str = ""
    alt: str = ""

    @property
    def is_python(self) -> bool:
        return self.kind in ("python", "ipython", "pycon")

    @property
    def is_cell(self) -> bool:
        return self.source.startswith(CELL_FENCE)

    @property
    def runs(self) -> bool:
        return self.kind != "shown" and self.marks.skip is None

    def place_of(self, line: int) -> Place:
        """Where a line of the code, counted from 1, was written."""
        return self.places[max(0, min(line, len(self.places) - 1))]


@dataclass(eq=False, kw_only=True)
class Value(Slot):
    code: str


@dataclass(eq=False, kw_only=True)
class Formula(Slot):
    tex: str  # may hold the tokens of values
    display: bool


Step = Block | Value


@dataclass(eq=False)
class Page:
    uri: str  # under docs/
    file: str  # as errors name it
    meta: dict[str, Any] = field(default_factory=dict)
    slots: list[Slot] = field(default_factory=list)
    visible: list[Slot] = field(default_factory=list)  # in running order
    text: str = ""  # the Markdown, with tokens for the slots
    skip: str | None = None  # why none of it runs
    problems: list[Problem] = field(default_factory=list)

    def add(self, slot: Slot) -> str:
        """Keep a slot and return its token."""
        self.slots.append(slot)
        return f"\x02slot{len(self.slots) - 1}\x03"

    def slot(self, token: re.Match[str]) -> Slot:
        return self.slots[int(token[2])]

    @property
    def is_notebook(self) -> bool:
        return self.uri.endswith(".ipynb")

    @property
    def blocks(self) -> list[Block]:
        return [slot for slot in self.visible if isinstance(slot, Block)]

    @property
    def formulas(self) -> list[Formula]:
        return [slot for slot in self.visible if isinstance(slot, Formula)]

    @property
    def python_steps(self) -> list[Step]:
        return [
            slot
            for slot in self.visible
            if isinstance(slot, Value) or (isinstance(slot, Block) and slot.is_python and slot.runs)
        ]

    @property
    def shell_steps(self) -> list[Step]:
        return [block for block in self.blocks if block.runs and not block.is_python]
