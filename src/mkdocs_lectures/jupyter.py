"""Render the outputs of an executed notebook with mkdocs-jupyter."""

import json
import logging
import re
import tempfile
from pathlib import Path
from typing import Any

from .cache import Cache, digest
from .model import Output

BOUNDARY = "<!--lectures-cell-->"
PIECE = re.compile(r"<!--lectures-piece-(\d+)-->")


def render_cells(uri: str, cells: list[list[Output | str]], cache: Cache) -> list[str]:
    """The output area of each cell. A string among the outputs is HTML that is ready.

    Figures, formulas and errors come ready, since mkdocs-jupyter would embed the images, leave the
    TeX to the browser and publish tracebacks.
    """
    pieces: list[str] = []

    def as_output(output: Output | str) -> Output:
        if isinstance(output, str):
            pieces.append(output)
            output = {"data": {"text/html": f"<!--lectures-piece-{len(pieces) - 1}-->"}}
        if "data" in output:
            return {"output_type": "display_data", "data": output["data"], "metadata": {}}
        return output

    executed = [[as_output(output) for output in outputs] for outputs in cells]
    key = digest(executed)
    areas = cache.get(uri, "cells", key)
    if areas is None:
        areas = _convert(executed)
        cache.put(uri, "cells", key, areas)
    return [PIECE.sub(lambda match: pieces[int(match[1])], area) for area in areas]


def load_converter() -> Any:
    """Slow, so only for a notebook that has run again."""
    from mkdocs_jupyter.convert import nb2html

    return nb2html


def _convert(executed: list[list[Output]]) -> list[str]:
    boundary = {"cell_type": "raw", "metadata": {"format": "text/html"}, "source": BOUNDARY}
    code: Output = {"cell_type": "code", "metadata": {}, "source": "", "execution_count": None}
    cells = [
        boundary,
        *(cell for outputs in executed for cell in ({**code, "outputs": outputs}, boundary)),
    ]
    logging.getLogger("mkdocs.mkdocs-jupyter").setLevel(
        logging.WARNING
    )  # it logs our temporary file
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "executed.ipynb")
        notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
        path.write_text(json.dumps(notebook), encoding="utf-8")
        page: str = load_converter()(str(path), no_input=True)
    # Before the first boundary lie 600 KB of styles and scripts from other sites.
    return [
        re.sub(r' (id="cell-id=[^"]*"|tabindex="0")', "", area)
        for area in page.split(BOUNDARY)[1:-1]
    ]
