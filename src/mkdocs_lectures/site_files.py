"""What the build adds to MkDocs' list of files, and where a page is published."""

import logging
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote, urljoin

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel, file_sort_key

from .downloads import Address
from .model import Page

log = logging.getLogger("mkdocs.plugins.lectures")
ASSETS = "assets/lectures"
GITHUB = re.compile(r"https?://(?:www\.)?github\.com/([^/]+/[^/]+?)(?:\.git)?/?")


class Notebook(File):
    def is_documentation_page(self) -> bool:
        return True


def with_notebooks_as_pages(files: Files) -> Files:
    notebooks = [
        Notebook(f.src_uri, f.src_dir, f.dest_dir, f.use_directory_urls, inclusion=f.inclusion)
        for f in files
        if f.src_uri.endswith(".ipynb") and f.src_dir
    ]
    # Later files replace earlier ones. Without a `nav`, MkDocs lists pages in this order.
    return Files(sorted([*files, *notebooks], key=file_sort_key)) if notebooks else files


def pages_in(files: Files) -> list[File]:
    """With drafts, which `serve` shows."""
    pages: dict[str, File] = {}
    for file in files.documentation_pages(inclusion=InclusionLevel.is_in_serve):
        if (other := pages.setdefault(file.dest_uri, file)) is not file:
            raise PluginError(f"{other.src_uri} and {file.src_uri} have one address: rename one.")
    return list(pages.values())


def add_published(page: Page, file: File, files: Files, config: MkDocsConfig) -> None:
    """Reserve what a page will publish, so that links to it pass."""
    for name in page.meta["publish"]:
        if (uri := _beside(file, name)) not in files.src_uris:
            files.append(File.generated(config, uri, content=b"", inclusion=file.inclusion))


def add_assets(files: Files, config: MkDocsConfig) -> None:
    for path in (Path(__file__).parent / "assets").iterdir():
        files.append(File.generated(config, f"{ASSETS}/{path.name}", abs_src_path=str(path)))


def adapt_theme(config: MkDocsConfig) -> None:
    extras = [str(extra) for extra in (*config.extra_javascript, *config.extra_css)]
    unwanted = [extra for extra in extras if re.search("mathjax|katex", extra, re.IGNORECASE)]
    if unwanted:
        log.info(
            f"Maths is typeset during the build, so this is left out: {', '.join(unwanted)}. "
            "Remove it from mkdocs.yml, and move any macros to `macros` under `lectures`."
        )
    scripts = [script for script in config.extra_javascript if str(script) not in unwanted]
    styles = [style for style in config.extra_css if style not in unwanted]
    config.extra_javascript = [f"{ASSETS}/lectures.js", *scripts]
    config.extra_css = [f"{ASSETS}/lectures.css", *styles]
    config.theme["features"] = [*(config.theme.get("features") or []), "content.code.copy"]


def address_of(file: File, files: Files, config: MkDocsConfig) -> Address:
    site_url = config.site_url and config.site_url.removesuffix("/") + "/"
    colab_url = None
    if repo := GITHUB.fullmatch(config.repo_url or ""):
        branch = config.remote_branch
        colab_url = f"https://colab.research.google.com/github/{repo[1]}/blob/{branch}/"

    def link(target: str) -> str:
        path, mark, anchor = target.partition("#")
        linked = files.get_file_from_path(_beside(file, unquote(path))) if path else file
        return urljoin(site_url, linked.url) + mark + anchor if linked and site_url else target

    return Address(posixpath.dirname(file.dest_uri), site_url, colab_url, link)


def _beside(file: File, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file.src_uri), path))
