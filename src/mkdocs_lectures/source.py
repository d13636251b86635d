"""Turn a .md or .ipynb file into Markdown whose every line knows where it was written."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from .model import CELL_FENCE, Place, Problem

# Jupyter's and Jupyter Book's cell tags, as our options and marks.
TAG_OPTIONS = {
    "hide-code": "hide-code",
    "fold-code": "fold-code",
    "hide-output": "hide-output",
    "invert-dark": "invert-dark",
    "remove-input": "hide-code",
    "hide-input": "fold-code",
    "remove-output": "hide-output",
    "remove-cell": "hide-code .hide-output",
}
TAG_MARKS = {"raises-exception": "xfail", "skip-execution": "skip"}


@dataclass
class Source:
    text: str
    places: list[Place]
    meta: dict[str, Any] = field(default_factory=dict)
    body: str = ""  # the text without its front matter


class SourceError(Exception):
    def __init__(self, place: Place, message: str) -> None:
        self.problem = Problem(place, message)


def read_source(file: str, data: bytes) -> Source:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(file, data.count(b"\n", 0, error.start) + 1)
        raise SourceError(place, "this file is not UTF-8: save it again as UTF-8") from None
    if "\0" in text:
        raise SourceError(Place(file, 1), "this file holds NUL bytes: save it again as UTF-8")
    if not file.endswith(".ipynb"):
        lines = _lines(text)
        return Source("\n".join(lines), [Place(file, n + 1) for n in range(len(lines))])
    try:
        return _from_notebook(file, json.loads(text))
    except json.JSONDecodeError as error:
        raise SourceError(Place(file, error.lineno), f"not valid JSON: {error.msg}") from None
    except (KeyError, TypeError, AttributeError, StopIteration):
        message = "not a notebook of format 4: open it in Jupyter and save it again"
        raise SourceError(Place(file, 1), message) from None


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def _from_notebook(file: str, notebook: dict[str, Any]) -> Source:
    metadata = notebook.get("metadata", {})
    language = metadata.get("kernelspec", {}).get("language", "python")
    if not language.lower().startswith("python"):
        raise SourceError(Place(file, 1), f"only Python notebooks can run, and this is {language}")
    lines: list[str] = []
    places: list[Place] = []
    for number, cell in enumerate(notebook["cells"], 1):
        text = "".join(cell["source"])
        has_front_matter = not lines and text.startswith("---")
        if not text.strip() or (cell["cell_type"] == "raw" and not has_front_matter):
            continue
        if cell["cell_type"] == "code":
            before, after = _opening_of(cell.get("metadata", {})), [CELL_FENCE, ""]
        else:
            # A first line such as "Topic: ridge" must not pass for front matter.
            before, after = [] if has_front_matter else [""], [*_missing_end_tags(text), ""]
            for name, bundle in cell.get("attachments", {}).items():
                mime, data = next(iter(bundle.items()))
                for spelling in (name, name.replace(" ", "%20")):
                    url = f"data:{mime};base64,{''.join(''.join(data).split())}"
                    text = text.replace(f"attachment:{spelling}", url)
        body = _lines(text)
        lines += before + body + after
        numbers = [1] * len(before) + [*range(1, len(body) + 1)] + [len(body)] * len(after)
        places += [Place(file, line, number) for line in numbers]
    return Source("\n".join(lines), places or [Place(file, 1)])


def _missing_end_tags(text: str) -> list[str]:
    """In Jupyter a tag ends with its cell. Here it would swallow the cells below."""
    opened = re.findall(r"^<(div|center|details|p|table)\b", text, re.MULTILINE)
    return [
        f"</{tag}>"
        for tag in dict.fromkeys(reversed(opened))
        for _ in range(opened.count(tag) - text.count(f"</{tag}>"))
    ]


def _opening_of(metadata: dict[str, Any]) -> list[str]:
    tags = [tag.replace("_", "-") for tag in metadata.get("tags", [])]
    marks = [f"<!--pytest.mark.{TAG_MARKS[tag]}-->" for tag in tags if tag in TAG_MARKS]
    attributes = [".python", *(f".{TAG_OPTIONS[tag]}" for tag in tags if tag in TAG_OPTIONS)]
    for key in ("caption", "alt"):
        if key in metadata:
            text = " ".join(metadata[key].replace('"', "&quot;").split())
            attributes.append(f'{key}="{text}"')
    return [*marks, f"{CELL_FENCE} {{{' '.join(attributes)}}}"]
