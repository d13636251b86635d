"""Write a page as a notebook that Jupyter and Colab can show and run."""

import html
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from .model import TOKEN, Block, Formula
from .result import Result
from .runner import Job

CONTAINER = re.compile(r'(?:!!!|\?\?\?\+?|===[!+]*) *(?P<kind>[\w -]*?) *(?:"(?P<title>.*)")? *')
LINK = re.compile(r"(\]\()(?![a-z][\w+.-]*:)([^)\s]+)")
ATTRIBUTES = re.compile(r" ?\{:? *[#.][\w-][^{}\n]*\}$|(?<=\))\{[^{}\n]*\}")
FETCH = """# Fetch the files that this notebook needs, unless they are here.
import pathlib
import urllib.request
import zipfile

needed = {names!r}
missing = [name for name in needed if not pathlib.Path(name).exists()]
if missing:
    download, _ = urllib.request.urlretrieve({url!r})
    with zipfile.ZipFile(download) as archive:
        archive.extractall(members=missing)"""


def make_notebook(
    result: Result, job: Job, link: Callable[[str], str], zip_url: str | None
) -> bytes:
    """`link` makes a link absolute. With `zip_url`, the notebook fetches its own inputs."""
    cells = list(_cells(result, job, link))
    names = list(job.inputs.files)
    at = 1 if cells[0][0] == "markdown" else 0
    if names and zip_url and not any(name.startswith("../") for name in names):
        cells.insert(at, ("code", FETCH.format(names=names, url=zip_url)))
    elif names:
        listed = ", ".join(f"`{name}`" for name in names)
        cells.insert(
            at, ("markdown", f"This notebook needs {listed}, from `{job.script.name}.zip`.")
        )
    code: dict[str, Any] = {"execution_count": None, "outputs": []}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
        "cells": [
            {"cell_type": kind, "id": f"cell-{n}", "metadata": {}, "source": source}
            | (code if kind == "code" else {})
            for n, (kind, source) in enumerate(cells)
        ],
    }
    return json.dumps(notebook, ensure_ascii=False).encode(errors="replace")


def _cells(result: Result, job: Job, link: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    page, pieces = result.page, job.script.pieces
    in_order = iter(pieces)
    prose: list[str] = []

    def fill(token: re.Match[str]) -> str:
        slot = page.slot(token)
        if isinstance(slot, Formula):
            tex = _self_contained(result.tex(slot).strip(), result.labels, job.settings.macros)
            return f"$$\n{tex}\n$$" if slot.display else f"${tex}$"
        if isinstance(slot, Block):
            fence, language = re.findall(r"(`+|~+)[ {.]*([\w+-]*)", slot.source)[0]
            return f"{fence}{language}\n{slot.code}\n{fence}"
        # Entities stay text in Markdown and in HTML attributes alike.
        text = html.escape(result.value(slot) or "")
        return re.sub(r"[\\`*_\[\]|~]", lambda sign: f"&#{ord(sign[0])};", text).replace("$", "\\$")

    def markdown() -> list[tuple[str, str]]:
        text = re.sub(r"<!--.*?-->", "", "\n".join(prose), flags=re.DOTALL)
        text = TOKEN.sub(fill, LINK.sub(lambda match: match[1] + link(match[2]), text)).strip()
        prose.clear()
        return [("markdown", text)] if text else []

    carried = ""  # the indentation of a list item that a code cell cut in two
    for line in _flattened(page.text):
        token = TOKEN.fullmatch(line.lstrip(" >"))
        if token and page.slot(token) in pieces:
            yield from markdown()
            block = next(in_order)
            as_written = block.marks.xfail is None and block.kind != "pycon"
            yield "code", (block.code if as_written else pieces[block]).strip("\n")
            carried = " " * (len(line) - len(line.lstrip()))
        else:
            carried = carried if line.startswith(carried) or not line else ""
            prose.append(ATTRIBUTES.sub("", line.removeprefix(carried)))
    yield from markdown()


def _flattened(text: str) -> Iterator[str]:
    """Jupyter knows no admonitions or tabs, and would show their indented bodies as code."""
    open_indents: list[int] = []
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip(" "))
        while line.strip() and open_indents and indent < open_indents[-1] + 4:
            open_indents.pop()
        line = line[4 * len(open_indents) :]
        match = CONTAINER.fullmatch(line.lstrip())
        if match and (match["kind"] or match["title"]):
            open_indents.append(indent)
            title = match["title"] or match["kind"].capitalize()
            line = f"{' ' * (len(line) - len(line.lstrip()))}**{title}**\n"
        yield line


def _self_contained(tex: str, labels: dict[str, str], macros: dict[str, Any]) -> str:
    """Notebook viewers number no equations, and know none of the site's macros."""

    def resolve(match: re.Match[str]) -> str:
        number = labels.get(match[2].strip(), "?")
        if match[1] == "label":
            return "" if "\\tag" in tex else f"\\tag{{{number}}}"
        return f"({number})" if match[1] == "eqref" else number

    resolved = re.sub(r"\\(label|eqref|ref)\s*\{([^{}]*)\}", resolve, tex)
    unused = dict(macros)
    while name := next((n for n in re.findall(r"\\([A-Za-z]+)", resolved) if n in unused), None):
        macro = unused.pop(name)
        definition: list[Any] = [macro, 0] if isinstance(macro, str) else macro
        body, count, *default = definition
        if default:
            resolved = f"\\newcommand{{\\{name}}}[{count}][{default[0]}]{{{body}}}{resolved}"
        else:
            resolved = (
                f"\\def\\{name}{''.join(f'#{n + 1}' for n in range(count))}{{{body}}}{resolved}"
            )
    return resolved
