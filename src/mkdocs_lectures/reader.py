"""Find a page's blocks, values and formulas while the site's own Markdown converts it."""

import html
import re
from pathlib import Path
from typing import Any

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

from .cache import Memo
from .fences import Fences
from .includes import Includes, Line
from .inputs import find_module
from .languages import HIDDEN_CELL, SHOWN_AS_TEXT, UNCLOSED
from .model import TOKEN, Block, Formula, Page, Place, Problem, Slot, Value
from .prose import Prose
from .settings import Settings
from .source import Source

VERBATIM = re.compile(r"<!--.*?-->|<(pre|code|script|style|textarea)\b.*?</\1>", re.DOTALL)
TAG_WITH_TOKEN = re.compile(r"<[^<>\x02]*+\x02[^<>]*>")
RELATIVE_URL = re.compile(r"""(\s(?:src|href)=["'])(?![a-z][\w+.-]*:|[/#])([^"']+)""")
TEX_STYLE = re.compile(
    r"\\(math[a-z]+|text[a-z]*|boldsymbol|operatorname|left|right|[lr]?[vV]ert)\b"
)


class Reading(Extension):
    """One conversion of one page. Convert with this extension, then call `finish`."""

    def __init__(
        self, page: Page, source: Source, settings: Settings, highlights: Memo | None
    ) -> None:
        self.page, self.settings, self.highlights = page, settings, highlights
        self.places = source.places[source.text.count("\n") - source.body.count("\n") :]
        self.prose = Prose(page, self.place)
        self.includes: Includes | None = None
        if page.is_notebook:
            self.prose.edit_tag = self._relink

    @property
    def lines(self) -> list[Line]:
        return self.includes.lines if self.includes else []

    def place(self, position: int) -> Place:
        return (
            self.lines[min(position, len(self.lines) - 1)].place if self.lines else self.places[0]
        )

    def is_course_module(self, name: str) -> bool:
        return bool(find_module(name, (self.settings.docs / self.page.uri).parent, self.settings))

    def extendMarkdown(self, md: Markdown) -> None:
        stock = md.preprocessors["snippet"]
        self.includes = Includes(stock, self.places, self.page.problems, self.settings.name)
        fences = Fences(md.preprocessors["fenced_code_block"], self)
        md.preprocessors.register(self.includes, "snippet", 32)
        md.preprocessors.register(fences, "fenced_code_block", 25)
        _Masker(md, self.prose, fences)
        if "toc" in md.treeprocessors:
            toc: Any = md.treeprocessors["toc"]
            slugify = toc.slugify
            toc.slugify = lambda text, separator: slugify(TOKEN.sub(self._slug, text), separator)

    def finish(self, converted: str) -> str:
        """Settle which slots the reader sees, and in which order they run."""
        page = self.page
        converted, commented = _restore_quoted(page, converted)
        shown = {page.slot(token): token.start() for token in TOKEN.finditer(converted)}
        footnotes = converted.rfind('<div class="footnote">')

        def order(slot: Slot) -> tuple[int, int]:
            # A footnote's block runs where it is shown; its values, where it is written.
            is_moved = isinstance(slot, Block) and 0 <= footnotes < shown[slot]
            return (1, shown[slot]) if is_moved else (0, slot.position)

        page.visible = [
            part for slot in sorted(shown, key=order) for part in _with_parts(page, slot)
        ]
        problems = [slot.problem for slot in page.visible if slot.problem]
        # The closing line of a rejected fence opens another, which is no second mistake.
        page.problems += [p for n, p in enumerate(problems) if not n or p.message != UNCLOSED]
        for block in page.slots:
            if not isinstance(block, Block) or not block.runs or block in shown or page.skip:
                continue
            if block.is_cell:
                page.problems.append(Problem(block.place, HIDDEN_CELL))
            elif block not in commented:
                page.problems.append(Problem(block.place, SHOWN_AS_TEXT))
        if page.skip:
            self._skip_all()
        return converted

    def _skip_all(self) -> None:
        page = self.page
        page.problems = [p for p in page.problems if all(p != b.problem for b in page.blocks)]
        for block in page.blocks:
            block.marks.skip = page.skip
        for value in [slot for slot in page.visible if isinstance(slot, Value)]:
            message = f"cannot compute {value.source}: {page.skip}"
            page.problems.append(Problem(value.place, message))
            page.visible.remove(value)

    def _slug(self, token: re.Match[str]) -> str:
        slot = self.page.slot(token)
        if not isinstance(slot, Formula):
            return ""  # an anchor must not change with a computed value
        return TEX_STYLE.sub("", TOKEN.sub("", slot.tex)).replace("\\", " ")

    def _relink(self, tag: str) -> str:
        """In a notebook, raw HTML points from the file, and MkDocs rewrites only Markdown links."""

        def url(match: re.Match[str]) -> str:
            if not self.settings.directory_urls:
                return match[1] + re.sub(r"\.(md|ipynb)(?=#|$)", ".html", match[2])
            up = "" if Path(self.page.uri).stem in ("index", "README") else "../"
            return match[1] + up + re.sub(r"(\bindex)?\.(md|ipynb)(?=#|$)", _folder, match[2])

        return RELATIVE_URL.sub(url, tag)


def _folder(page_suffix: re.Match[str]) -> str:
    return "./" if page_suffix[1] else "/"


class _Masker(Preprocessor):
    """Runs after the fences are out of the way, and before raw HTML is."""

    def __init__(self, md: Markdown, prose: Prose, fences: Fences | None) -> None:
        super().__init__(md)
        self.prose, self.fences = prose, fences
        md.preprocessors.register(self, "lectures", 24)
        md.ESCAPED_CHARS = [*md.ESCAPED_CHARS, "$"]

    def run(self, lines: list[str]) -> list[str]:
        if not self.fences:
            return self.prose.mask(lines, [0] * len(lines)).split("\n")
        text = self.prose.mask(lines, self.fences.positions)
        tokens = self.fences.tokens
        self.prose.page.text = re.sub("\x02[^\x03]*\x03", lambda m: tokens.get(m[0], m[0]), text)
        return text.split("\n")


def _restore_quoted(page: Page, converted: str) -> tuple[str, set[Slot]]:
    """Undo the masking inside code, and ask for plain text inside tags.

    Slots inside comments are dropped, and returned.
    """
    commented = set()

    def restore(verbatim: re.Match[str]) -> str:
        def source(token: re.Match[str]) -> str:
            if verbatim[1]:
                return html.escape(page.slot(token).source, quote=False)
            commented.add(page.slot(token))
            return ""

        return TOKEN.sub(source, verbatim[0])

    converted = VERBATIM.sub(restore, converted)
    converted = TAG_WITH_TOKEN.sub(lambda tag: tag[0].replace("\x02slot", "\x02text"), converted)
    return converted, commented


def _with_parts(page: Page, slot: Slot) -> list[Slot]:
    """A slot, then the slots inside it: values in TeX, and whatever a caption holds."""
    inner = slot.tex if isinstance(slot, Formula) else ""
    if isinstance(slot, Block) and slot.runs:
        inner = slot.caption + slot.alt
    parts = [_with_parts(page, page.slot(token)) for token in TOKEN.finditer(inner)]
    return [slot, *(part for group in parts for part in group)]


def site_markdown(settings: Settings, *extensions: Extension) -> Markdown:
    return Markdown(
        extensions=[*settings.extensions, *extensions], extension_configs=settings.extension_configs
    )


def read_page(page: Page, source: Source, settings: Settings) -> None:
    """Read a page whose HTML nobody needs."""
    reading = Reading(page, source, settings, highlights=None)
    reading.finish(site_markdown(settings, reading).convert(source.body))


def read_output(page: Page, text: str, place: Place, settings: Settings) -> str:
    """Convert Markdown that a block displayed. Its formulas join the page; nothing in it runs."""
    md = site_markdown(settings)
    md.preprocessors.deregister("snippet")
    _Masker(md, Prose(page, lambda _: place, values=False), None)
    converted, _ = _restore_quoted(page, md.convert(text))
    page.visible += [page.slot(token) for token in TOKEN.finditer(converted)]
    return converted
