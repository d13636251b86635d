"""Fill a converted page's tokens with what was computed.

Filling takes two passes. The first leaves plain text between markers, which is what search and
other plugins should read. The second swaps in highlighted code, outputs and typeset maths.
"""

import html
import re

from .cache import Cache
from .jupyter import render_cells
from .model import TOKEN, Block, Formula, Output, Slot, Value
from .outputs import SUFFIXES, Images, best_type, error_html, merge_streams, table_html, text_html
from .result import Result

MARKED = re.compile(r"<!--lectures:(\d+)-->.*?<!--/lectures-->", re.DOTALL)
BLOCK_TOKEN = re.compile(f"<div>({TOKEN.pattern})</div>")
ANNOTATION = re.compile(r"#.*\(\d+\)!?$", re.MULTILINE)
COPY_BUTTON = (
    '<button class="lectures-copy" type="button" title="Copy as a runnable script"></button>'
)


class Renderer:
    def __init__(self, result: Result, site_root: str, cache: Cache) -> None:
        self.result, self.page, self.cache = result, result.page, cache
        self.images = Images(site_root)
        self.rich: list[str] = []

    def plain(self, text: str) -> str:
        """For titles, contents and attributes. Takes and returns escaped text."""
        return TOKEN.sub(lambda token: html.escape(self._text(self.page.slot(token))), text)

    def first_pass(self, content: str, before: str) -> str:
        """`before` goes under the title."""
        areas = self._output_areas()

        def fill(token: re.Match[str]) -> str:
            slot = self.page.slot(token)
            if token[1] == "slot" and isinstance(slot, Formula):
                return self._marked(self.plain(token[0]), self._formula(slot))
            if not isinstance(slot, Block):
                return self.plain(token[0])
            if slot.kind == "shown":
                return ""
            code = "" if "hide-code" in slot.options else html.escape(slot.code, quote=False)
            return self._marked(
                f"<pre><code>{code}</code></pre>", self._block(slot, areas.get(slot, ""))
            )

        if self.page.is_notebook:
            content = self.images.extract(content)
        title, end, rest = content.partition("</h1>")
        top = self._marked("", self._problems() + before)
        content = title + end + top + rest if end else top + content
        return TOKEN.sub(fill, BLOCK_TOKEN.sub(r"\1", content))

    def second_pass(self, output: str) -> str:
        return MARKED.sub(lambda marked: self.rich[int(marked[1])], output)

    def _marked(self, plain: str, rich: str) -> str:
        self.rich.append(rich)
        return f"<!--lectures:{len(self.rich) - 1}-->{plain}<!--/lectures-->"

    def _text(self, slot: Slot) -> str:
        text = (
            self.result.value(slot)
            if isinstance(slot, Value)
            else self.result.maths.get(slot, {}).get("text")
        )
        return slot.source if text is None else text

    def _formula(self, formula: Slot) -> str:
        return self.result.maths.get(formula, {}).get("html") or html.escape(self._text(formula))

    def _inline(self, escaped: str) -> str:
        """Fill a caption or a block's Markdown output."""
        return TOKEN.sub(
            lambda token: (
                self._formula(self.page.slot(token)) if token[1] == "slot" else self.plain(token[0])
            ),
            escaped,
        )

    def _problems(self) -> str:
        if not self.result.problems:
            return ""
        texts = "".join(text_html(str(problem)) for _, problem in self.result.problems)
        title = '<p class="admonition-title">This page fails its checks</p>'
        return (
            f'<div class="admonition failure lectures-problems" role="alert">{title}{texts}</div>'
        )

    def _block(self, block: Block, outputs: str) -> str:
        code = block.html
        script = self.result.job.script if self.result.job else None
        piece = ""
        if script and block in script.pieces:
            # lectures.js joins the pieces up to the block whose button was pressed.
            text = (script.header if block is next(iter(script.pieces)) else "") + script.pieces[
                block
            ]
            piece = f'<span hidden data-lectures-script="{html.escape(text)}"></span>'
            start, tag, end = code.rpartition("<code")
            code = start + piece + COPY_BUTTON + tag + end
        if "hide-code" in block.options:
            code = piece
        elif "fold-code" in block.options:
            code = f'<details class="lectures-fold"><summary>Code</summary>{code}</details>'
        elif ANNOTATION.search(block.code) and code.endswith("</div>"):
            # Material looks for the list of annotations straight after the code.
            return f"{code.removesuffix('</div>')}{self._label(block)}{outputs}</div>"
        return code + self._label(block) + outputs

    def _label(self, block: Block) -> str:
        marks = block.marks
        title, reason = (
            ("Not run", marks.skip) if marks.skip is not None else ("Expected to fail", marks.xfail)
        )
        if reason is None or (marks.skip is not None and "hide-code" in block.options):
            return ""
        return f'<p class="lectures-label">{title}{": " if reason else ""}{html.escape(reason)}</p>'

    def _output_areas(self) -> dict[Block, str]:
        shown = {
            block: self._outputs(block)
            for block in self.page.blocks
            if "hide-output" not in block.options
        }
        shown = {block: outputs for block, outputs in shown.items() if outputs}
        if self.page.is_notebook and shown:
            areas = render_cells(self.page.uri, list(shown.values()), self.cache)
        else:
            areas = ["".join(map(_as_html, outputs)) for outputs in shown.values()]
        return {block: self._area(block, area) for block, area in zip(shown, areas, strict=True)}

    def _area(self, block: Block, area: str) -> str:
        if block.caption:
            caption = self._inline(html.escape(block.caption))
            area = f"<figure>{area}<figcaption>{caption}</figcaption></figure>"
        return f'<div class="{" ".join(["lectures-output", *sorted(block.options)])}">{area}</div>'

    def _outputs(self, block: Block) -> list[Output | str]:
        """A block's outputs: text as it is, and the rest as HTML."""
        outputs = self.result.outputs.get(block, [])
        if block.expected:  # the author's own fence shows what it prints
            outputs = [output for output in outputs if output.get("name") != "stdout"]
        shown: list[Output | str] = []
        for output in merge_streams(outputs):
            mime = best_type(output)
            if output["output_type"] == "error":
                shown.append(error_html(output))
            elif mime in SUFFIXES:
                alt = html.unescape(self.plain(html.escape(block.alt or block.caption)))
                shown.append(self.images.tag(output, mime, alt))
            elif mime == "text/html":
                shown.append(self.images.extract(table_html(output["data"][mime])))
            elif "html" in output:
                shown.append(self._inline(output["html"]))
            else:
                shown.append(output)
        return shown


def _as_html(output: Output | str) -> str:
    if isinstance(output, str):
        return f'<div class="lectures-rich">{output}</div>'
    return text_html(output["text"] if "text" in output else output["data"]["text/plain"])
