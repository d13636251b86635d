"""Turn a block's outputs into HTML."""

import base64
import hashlib
import html
import io
import re
from itertools import groupby
from typing import Any

from .model import Output

SUFFIXES = {"image/svg+xml": "svg", "image/png": "png", "image/jpeg": "jpg", "image/gif": "gif"}
RICHEST_FIRST = ["text/html", "text/markdown", "text/latex", *SUFFIXES, "text/plain"]
FIGURES = "assets/lectures/figures"
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]")
BASE64 = r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?"
CSS_PIXELS = {"pt": 96 / 72, "in": 96.0, "cm": 96 / 2.54, "mm": 96 / 25.4, "px": 1.0, "": 1.0}


def best_type(output: Output) -> str | None:
    return next((mime for mime in RICHEST_FIRST if mime in output.get("data", {})), None)


def as_markdown(output: Output) -> str | None:
    """The source of an output that is best shown as Markdown or LaTeX."""
    mime = best_type(output)
    if mime not in ("text/markdown", "text/latex"):
        return None
    text: str = output["data"][mime]
    is_bare_tex = mime == "text/latex" and not re.search(r"\$|\\begin|\\[(\[]", text)
    return f"$${text}$$" if is_bare_tex else text


def merge_streams(outputs: list[Output]) -> list[Output]:
    """Join neighbouring prints, and leave of them what a terminal would."""
    merged = []
    for is_stream, group in groupby(outputs, key=lambda output: output["output_type"] == "stream"):
        if not is_stream:
            merged += list(group)
            continue
        text = TERMINAL_CODES.sub("", "".join(output["text"] for output in group))
        lines = [
            line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")
        ]  # progress bars
        if text := "\n".join(lines).rstrip():
            merged.append({"output_type": "stream", "name": "stdout", "text": text})
    return merged


def text_html(text: str, kind: str = "lectures-text") -> str:
    # Not <code>, which would get a copy button.
    return f'<pre class="{kind}"><samp>{html.escape(text, quote=False)}</samp></pre>'


def error_html(error: Output) -> str:
    return text_html(
        f"{error['ename']}: {error['evalue']}".removesuffix(": "), "lectures-text lectures-raised"
    )


def table_html(source: str) -> str:
    """Material styles only tables without a class, and pandas brings its own styles."""
    if 'class="dataframe"' not in source:
        return source
    source = re.sub(r"<style scoped>.*?</style>", "", source, flags=re.DOTALL)
    return re.sub(r'<table [^>]*class="dataframe"[^>]*>', "<table>", source)


class Images:
    """The image files of one page, named after their content."""

    def __init__(self, site_root: str) -> None:
        self.site_root = site_root
        self.files: dict[str, bytes] = {}

    def add(self, mime: str, data: bytes) -> str:
        path = f"{FIGURES}/{hashlib.sha256(data).hexdigest()[:16]}.{SUFFIXES[mime]}"
        self.files[path] = data
        return self.site_root + path

    def extract(self, source: str) -> str:
        """Move embedded images, such as a notebook's attachments, to files."""
        types = "|".join(map(re.escape, SUFFIXES))
        embedded = rf"""(<img [^>]*?src=["'])data:({types});base64,({BASE64})(?=["'])"""
        return re.sub(embedded, lambda m: m[1] + self.add(m[2], base64.b64decode(m[3])), source)

    def tag(self, output: Output, mime: str, alt: str) -> str:
        content = output["data"][mime]
        details = output["metadata"].get(mime) or {}
        if mime == "image/svg+xml":
            if "xmlns=" not in content:  # optional inside HTML, but not in a file
                content = content.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
            data, size = content.encode(), _svg_size(content)
        else:
            data = base64.b64decode(content)
            size = _bitmap_size(data)
        attributes: dict[str, Any] = {
            "src": self.add(mime, data),
            "alt": alt or details.get("alt") or "Figure",
        }
        if size:
            scale = (
                float(details["width"]) / size[0]
                if str(details.get("width")).isdigit()
                else details.get("scale", 1)
            )
            attributes |= {"width": round(size[0] * scale), "height": round(size[1] * scale)}
        listed = " ".join(
            f'{name}="{html.escape(str(value))}"' for name, value in attributes.items()
        )
        return f'<img {listed} loading="lazy">'


def _svg_size(svg: str) -> tuple[float, float] | None:
    tag = "".join(re.findall(r"<svg[^>]*>", svg[:5000])[:1])
    lengths = [
        re.search(rf"""\s{side}=["']([\d.]+)(pt|in|cm|mm|px|)["']""", tag)
        for side in ("width", "height")
    ]
    width, height = (float(m[1]) * CSS_PIXELS[m[2]] if m else 0 for m in lengths)
    if width and height:
        return width, height
    box = re.search(r"""viewBox=["']\S+ \S+ ([\d.]+) ([\d.]+)""", tag)
    return (float(box[1]), float(box[2])) if box else None


def _bitmap_size(data: bytes) -> tuple[float, float] | None:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as image:
            return image.size
    except OSError:
        return None
