"""Offer a page as a script, a notebook, and an archive of both with its inputs."""

import html
import io
import posixpath
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from .cache import Cache, digest
from .export import make_notebook
from .includes import SECTION_COMMENT
from .result import Result
from .runner import Job

MAX_LISTED_INPUTS = 6


@dataclass
class Address:
    """Where a page is published."""

    folder: str  # of its HTML file, in the site
    site_url: str | None
    colab_url: str | None  # of the site's root
    link: Callable[[str], str]  # makes a link in the page's source absolute


def make_downloads(result: Result, address: Address, cache: Cache) -> tuple[dict[str, bytes], str]:
    """The files to add to the site, and the bar that offers them."""
    folder = posixpath.dirname(result.page.uri)
    files = {
        posixpath.join(folder, name): _for_students(name, data)
        for name, data in result.published.items()
    }
    job = result.job
    if job is None or all("hide-code" in block.options for block in job.script.pieces):
        return files, ""
    name = job.script.name
    stem = posixpath.join(address.folder, name)
    zip_url = f"{address.site_url}{quote(stem)}.zip" if address.site_url else None
    own = {
        ".py": job.script.text.encode(),
        ".ipynb": make_notebook(result, job, address.link, zip_url),
    }
    key = digest(job.key(job.inputs.files), own[".ipynb"].decode())
    archive = cache.read(result.page.uri, "zip", key)
    if archive is None:
        archive = _archive(job, own)
        cache.write(result.page.uri, "zip", key, archive)
    own[".zip"] = archive
    files |= {stem + suffix: data for suffix, data in own.items()}
    colab = f"{address.colab_url}{quote(stem)}.ipynb" if address.colab_url else None
    return files, _bar(job, colab)


def _for_students(name: str, data: bytes) -> bytes:
    return SECTION_COMMENT.sub(b"", data) if name.endswith(".py") else data


def _archive(job: Job, own: dict[str, bytes]) -> bytes:
    members = {job.script.name + suffix: data for suffix, data in own.items()}
    members |= {
        name: _for_students(name, path.read_bytes()) for name, path in job.inputs.files.items()
    }
    # With inputs above the page, the script goes as many folders down.
    depth = max(name.count("../") for name in members)
    folders = job.page.uri.split("/")[:-1]
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name, data in members.items():
            # ZipInfo's default date is fixed, so equal pages give equal archives.
            entry = zipfile.ZipInfo(
                posixpath.normpath(posixpath.join(*folders[len(folders) - depth :], name))
            )
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return result.getvalue()


def _bar(job: Job, colab: str | None) -> str:
    labels = {".py": "Script", ".ipynb": "Notebook", ".zip": "Everything"}
    links = [
        f'<a href="{quote(job.script.name)}{suffix}" download>{label} <small>{suffix}</small></a>'
        for suffix, label in labels.items()
    ]
    if colab:
        links.append(f'<a href="{html.escape(colab)}">Open in Colab</a>')
    note = ""
    if names := list(job.inputs.files):
        listed = ", ".join(
            f"<code>{html.escape(name)}</code>" for name in names[:MAX_LISTED_INPUTS]
        )
        more = (
            f" and {len(names) - MAX_LISTED_INPUTS} more" if len(names) > MAX_LISTED_INPUTS else ""
        )
        note = f"<p>This code needs {listed}{more} beside it. The .zip has all that it needs.</p>"
    content = " ".join(links) + note
    return f'<nav class="lectures-downloads" aria-label="Download this page">{content}</nav>'
