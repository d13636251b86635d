"""Note each fence as SuperFences finds it. All that we know of its internals is here."""

import html
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from pymdownx.superfences import SuperFencesBlockPreprocessor

from . import languages, marks
from .model import CELL_FENCE, Block, Formula, Marks, Problem

if TYPE_CHECKING:
    from .reader import Reading

OPTIONS = {"hide-code", "fold-code", "hide-output", "invert-dark"}


class Fences(SuperFencesBlockPreprocessor):  # type: ignore[misc]
    def __init__(self, stock: SuperFencesBlockPreprocessor, reading: "Reading") -> None:
        super().__init__(stock.md)
        self.config, self.extension = stock.config, stock.extension
        self.stock_formatter = stock.highlight
        self.reading, self.page = reading, reading.page
        self.source_lines: list[str] = []
        self.consumed: set[int] = set()  # positions of the lines that prose will not see
        self.scanned = 0  # the position up to which marks are read
        self.previous: Block | None = None
        self.tokens: dict[str, str] = {}  # by Markdown's placeholder
        self.positions: list[int] = []  # of the lines that are left

    def search_nested(self, lines: list[str]) -> list[str]:
        self.source_lines = lines
        return super().search_nested(lines)  # type: ignore[no-any-return]

    def process_nested_block(self, ws: str, content: str, start: int, end: int) -> None:
        self.formatter: Callable[..., str] = partial(self._note, self.formatter, start, end)
        super().process_nested_block(ws, content, start, end)

    def reassemble(self, lines: list[str]) -> list[str]:
        for position, comment in self._comments_before(len(lines)):
            if not marks.CONTINUE.search(comment):
                message = f"{comment} has no code block after it"
                self.page.problems.append(Problem(self.reading.place(position), message))
        placeholders = {start: text for text, start, _ in self.stack}
        self.positions = [n for n in range(len(lines)) if n not in self.consumed]
        return [placeholders.get(n, lines[n]) for n in self.positions]

    def _note(self, formatter: Callable[..., str], start: int, end: int, **fence: Any) -> str:
        """Stands in for a fence's formatter, and returns what Markdown will stash."""
        lines = self.source_lines[start:end]
        source = "\n".join(line[self.ws_virtual_len :] for line in lines)
        places = [self.reading.place(n) for n in range(start, end)]
        language = self._language(fence["language"])
        if language == "math":
            tex = self.reading.prose.mask_values(fence["src"], start + 1)
            token = self.page.add(Formula(source, places, start, tex=tex, display=True))
            stashed = f"<p>{token}</p>"
        else:
            fence["src"] = self._with_tabs(fence["src"], start + 1)
            block = Block(
                source, places, start, kind=languages.kind_of(language), code=fence["src"]
            )
            self._read_marks(block)
            self._read_header(block, language, fence)
            shown = (
                self._highlight(fence) if formatter == self.stock_formatter else formatter(**fence)
            )
            token = self.page.add(block)
            if block.kind == "shown":
                stashed = shown + token
            else:
                block.html, stashed = shown, f"<div>{token}</div>"
        self.consumed.update(range(start + 1, end))
        self.scanned = end
        self.tokens[self.md.htmlStash.get_placeholder(self.md.htmlStash.html_counter)] = token
        return stashed

    def _language(self, written: str | None) -> str:
        language = (written or self.default_lang or "").lower()
        aliases = {
            alias["name"].lower(): alias["lang"] for alias in self.extend_pygments_lang or []
        }
        return str(aliases.get(language, language))

    def _with_tabs(self, code: str, first: int) -> str:
        """Markdown turns tabs into spaces, which would change strings such as pasted tables."""
        lines = code.split("\n")
        for n, written in enumerate(self.reading.lines[first : first + len(lines)]):
            if "\t" in written and written.expandtabs(self.tab_len) == self.source_lines[first + n]:
                text = self.parse_fence_line(written)[1].lstrip(" \t")
                lines[n] = " " * (len(lines[n]) - len(lines[n].lstrip(" "))) + text
        return "\n".join(lines)

    def _comments_before(self, position: int) -> list[tuple[int, str]]:
        comments = []
        for n in range(self.scanned, position):
            if match := marks.COMMENT.fullmatch(self.source_lines[n]):
                self.consumed.add(n)
                if marks.SKIPFILE.search(match[1]):
                    self.page.skip = "the whole page is marked skipfile"
                else:
                    comments.append((n, match[1]))
        return comments

    def _read_marks(self, block: Block) -> None:
        comments = self._comments_before(block.position)
        try:
            block.marks = marks.read_marks(
                [text for _, text in comments], self.reading.is_course_module
            )
            if block.marks.is_expected_output:
                if self.previous is None or self.previous.kind == "shown":
                    raise ValueError("expected-output must follow a block that runs")
                block.kind, self.previous.expected = "shown", block
        except Exception as error:
            written = " ".join(text for _, text in comments)
            block.marks = Marks(skip="its mark is broken")
            block.problem = Problem(
                self.reading.place(comments[0][0]), f"cannot read {written}: {error}"
            )
        self.previous = block

    def _read_header(self, block: Block, language: str, fence: dict[str, Any]) -> None:
        if block.kind != "shown":
            block.options = OPTIONS.intersection(fence["classes"])
            caption, alt = (
                html.unescape(fence["attrs"].pop(key, "")) for key in ("caption", "alt")
            )
            block.caption = self.reading.prose.mask_caption(caption, block.position)
            block.alt = self.reading.prose.mask_caption(alt, block.position)
        elif block.marks.skip is None and not block.marks.is_expected_output:
            header = block.source.partition("\n")[0].lstrip("`~ ").rstrip()
            is_custom = any(entry["name"] == language for entry in self.extension.superfences)
            if not is_custom and (message := languages.near_miss(language, header)):
                block.problem = Problem(block.place, message)
        if self._swallows_code(block):
            block.problem = Problem(block.place, languages.UNCLOSED)

    def _swallows_code(self, block: Block) -> bool:
        """Whether it holds a notebook's cell, or the opening of a fence that was meant to run."""
        if CELL_FENCE in block.code:
            return True
        inner = re.findall(rf"^{self.fence} *\.?(\w+)", block.code, re.MULTILINE)
        return not block.is_python and any(languages.kind_of(name) != "shown" for name in inner)

    def _highlight(self, fence: dict[str, Any]) -> str:
        highlights = self.reading.highlights
        if highlights is None:
            return "<pre></pre>"
        number = self.highlight_ext.pygments_code_block  # line anchors are named after it
        key = repr([number, *(value for name, value in fence.items() if name != "md")])
        shown: str = highlights.get(key) or self.highlight(**fence)
        self.highlight_ext.pygments_code_block = number + 1
        if "\x02" not in shown:  # a title can point into Markdown's stash
            highlights.keep(key, shown)
        return shown
