"""The build: MkDocs' events, mapped onto reading, running and rendering."""

import gc
import logging
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urljoin

from markdown import Extension, Markdown
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import File, Files, file_sort_key
from mkdocs.structure.pages import Page as SitePage
from mkdocs.structure.toc import AnchorLink
from mkdocs.utils import get_relative_url, write_file

from . import fonts
from .annotations import annotations
from .cache import Memo, digest
from .course import Course, Pending, Result
from .downloads import Address, make_downloads
from .links import DeadLinks
from .model import TOKEN, Page, Place, Problem
from .reader import Reading
from .render import Renderer
from .site import Options, load_page, load_settings
from .source import Source
from .typeset import MathJaxError

if TYPE_CHECKING:
    from .serving import Watcher

log = logging.getLogger("mkdocs.plugins.lectures")
ASSETS = Path(__file__).parent / "assets"


class Notebook(File):
    def is_documentation_page(self) -> bool:
        return True


class CurrentReading(Extension):
    """MkDocs makes a new converter for each page, from one list of extensions."""

    reading: Reading | None = None

    def extendMarkdown(self, md: Markdown) -> None:
        if self.reading and not self.reading.includes:  # other converters may be made meanwhile
            self.reading.extendMarkdown(md)


class LecturesPlugin(BasePlugin[Options]):
    def __init__(self) -> None:
        self.serving = self.dirty = False
        self.watcher: Watcher | None = None
        self.course: Course = None  # type: ignore[assignment]

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self.serving, self.dirty = command == "serve", dirty
        # A build is short, and would spend a tenth of it scanning modules for garbage.
        gc.freeze()
        gc.set_threshold(20_000)

    def on_config(self, config: MkDocsConfig) -> None:
        self.settings = settings = load_settings(config, self.config)
        if self.course:
            self.course.configure(settings)
        else:
            self.course = Course(settings)
        self.current = CurrentReading()
        self.sources: dict[str, tuple[Page, Source]] = {}
        self.dead_links = DeadLinks(self.sources)
        self.pending: dict[str, Pending] = {}
        self.results: dict[str, Result] = {}
        self.problems: list[Problem] = []
        self.font_names: set[str] = set()
        self.used = {settings.snippets}
        self.highlight_key = digest(
            re.sub(r" at 0x\w+", "", repr([settings.extensions, settings.extension_configs]))
        )
        config.markdown_extensions = [*settings.extensions, self.current]  # type: ignore[list-item]
        config.mdx_configs = settings.extension_configs
        _adapt_theme(config)

    @event_priority(-50)
    def on_files(self, files: Files, *, config: MkDocsConfig) -> Files:
        self.files = files
        for file in [file for file in files if file.src_uri.endswith(".ipynb") and file.src_dir]:
            files.remove(file)
            files.append(
                Notebook(
                    file.src_uri,
                    file.src_dir,
                    file.dest_dir,
                    file.use_directory_urls,
                    inclusion=file.inclusion,
                )
            )
        for path in ASSETS.iterdir():
            files.append(
                File.generated(config, f"assets/lectures/{path.name}", abs_src_path=str(path))
            )
        destinations: dict[str, str] = {}
        for file in files.documentation_pages(inclusion=lambda level: level.is_in_serve()):
            if (other := destinations.setdefault(file.dest_uri, file.src_uri)) != file.src_uri:
                raise PluginError(f"{other} and {file.src_uri} would be the same page: rename one.")
            page, _ = self.sources[file.src_uri] = self._load(file)
            for name in page.meta["publish"]:  # so that links to them pass
                uri = posixpath.normpath(posixpath.join(posixpath.dirname(page.uri), name))
                if uri not in files.src_uris:
                    files.append(File.generated(config, uri, content=b"", inclusion=file.inclusion))
            if self.dirty:
                # MkDocs would skip a page whose snippet or data changed. Our cache makes it cheap.
                Path(file.abs_dest_path).unlink(missing_ok=True)
        if self.dirty and (search := config.plugins.get("material/search")):
            search.on_startup(command="build", dirty=False)  # or it would index each page twice
        # Notebooks go back among the pages: without a `nav`, MkDocs lists them in this order.
        return (
            Files(sorted(files, key=file_sort_key))
            if any(isinstance(f, Notebook) for f in files)
            else files
        )

    def _load(self, file: File) -> tuple[Page, Source]:
        is_in_docs = file.src_dir == str(self.settings.docs)
        return load_page(self.settings, file.src_uri, None if is_in_docs else file.content_bytes)

    def on_page_read_source(self, *, page: SitePage, config: MkDocsConfig) -> str:
        return self._source(page)[1].text

    def _source(self, page: SitePage) -> tuple[Page, Source]:
        if page.file.src_uri not in self.sources:  # a later plugin added it
            self.sources[page.file.src_uri] = self._load(page.file)
        return self.sources[page.file.src_uri]

    @event_priority(-100)
    def on_page_markdown(self, markdown: str, *, page: SitePage, **_: Any) -> None:
        ours, source = self._source(page)
        highlights = Memo(self.course.cache, ours.uri, "code", self.highlight_key)
        self.current.reading = Reading(ours, source, self.settings, highlights)

    @event_priority(100)
    def on_page_content(self, html: str, *, page: SitePage, **_: Any) -> str:
        reading, self.current.reading = self.current.reading, None
        assert reading and reading.highlights
        html = reading.finish(html)
        pending = self.pending[reading.page.uri] = self.course.submit(reading.page)
        reading.highlights.save()
        self.used |= reading.includes.files if reading.includes else set()
        if self.serving and pending.result.job:
            self.course.launcher.preload(pending.result.job.libraries)  # ready for the first edit
        return html

    def on_env(self, env: Any, **_: Any) -> None:
        if self.watcher:
            env.bytecode_cache = self.watcher.templates
        # Every page shows the others' titles, so these cannot wait for their own page's turn.
        for file in self.files.documentation_pages(inclusion=lambda level: level.is_in_serve()):
            if file.page and file.src_uri in self.pending and TOKEN.search(str(file.page.title)):
                result = self.results[file.src_uri] = self._finish(file.src_uri)
                file.page.title = Renderer(result, "", self.course.cache).plain(file.page.title)

    def _finish(self, uri: str) -> Result:
        return self.results.pop(uri, None) or self.course.finish(self.pending.pop(uri), log.info)

    @event_priority(100)  # before search reads the content
    def on_page_context(
        self, context: Any, *, page: SitePage, config: MkDocsConfig, **_: Any
    ) -> None:
        result = self._finish(page.file.src_uri)
        self.problems += [problem for _, problem in result.problems]
        root = get_relative_url("./", page.url).removesuffix("/") + "/"
        self.renderer = renderer = Renderer(result, root, self.course.cache)
        downloads, bar = make_downloads(result, self._address(page, config), self.course.cache)
        styles, font_names = fonts.link_fonts(result.css, root)
        self.font_names |= font_names
        page.content = renderer.first_pass(page.content or "", styles + bar)
        _fill_contents(page.toc, renderer)
        _write(downloads | renderer.images.files, config)

    @event_priority(100)
    def on_post_page(self, output: str, **_: Any) -> str:
        return self.renderer.second_pass(output)

    def _address(self, page: SitePage, config: MkDocsConfig) -> Address:
        site_url = config.site_url and config.site_url.removesuffix("/") + "/"
        repo = re.fullmatch(
            r"https?://(?:www\.)?github\.com/([^/]+/[^/]+?)(?:\.git)?/?", config.repo_url or ""
        )
        colab = (
            repo
            and f"https://colab.research.google.com/github/{repo[1]}/blob/{config.remote_branch}/"
        )

        def link(target: str) -> str:
            path, mark, anchor = target.partition("#")
            uri = posixpath.normpath(
                posixpath.join(posixpath.dirname(page.file.src_uri), unquote(path))
            )
            file = self.files.get_file_from_path(uri) if path else page.file
            return urljoin(site_url, file.url) + mark + anchor if file and site_url else target

        return Address(posixpath.dirname(page.file.dest_uri), site_url, colab, link)

    def on_post_build(self, *, config: MkDocsConfig) -> None:
        try:
            found = fonts.read_fonts(self.font_names, self.course.typesetter.font_folder)
            _write({f"{fonts.FOLDER}/{name}": data for name, data in found.items()}, config)
        except MathJaxError as error:
            self.problems.append(Problem(Place("mkdocs.yml", 1), str(error)))
        self.dead_links.close()
        self.course.cache.keep_only(self.sources)
        if self.watcher:
            self.watcher.watch(self.used)
        for problem in self.problems:
            # Under `strict`, a logged error would leave the server stuck.
            log.log(logging.INFO if self.serving and config.strict else logging.ERROR, problem)
        if self.serving:
            return
        self.on_shutdown()
        for command in annotations(self.problems + self.dead_links.problems, self.settings.root):
            print(command)
        if count := len(self.problems):
            raise PluginError(f"{count} {'problem' if count == 1 else 'problems'} in the lectures.")

    def on_serve(self, server: Any, **_: Any) -> None:
        from .serving import Watcher

        self.serving, self.watcher = True, Watcher(server, self.settings.docs)
        self.watcher.watch(self.used)

    def on_build_error(self, *, error: Exception) -> None:
        self.on_shutdown()

    def on_shutdown(self) -> None:
        if self.course:
            self.dead_links.close()
            self.course.close()
            self.course = None  # type: ignore[assignment]


def _adapt_theme(config: MkDocsConfig) -> None:
    in_browser = [
        str(path)
        for path in (*config.extra_javascript, *config.extra_css)
        if re.search("mathjax|katex", str(path), re.I)
    ]
    if in_browser:
        log.info(
            f"Maths is typeset during the build, so {', '.join(in_browser)} is left out. Remove it "
            "from mkdocs.yml, and move any macros to `macros` under the `lectures` plugin."
        )
    config.extra_javascript = [
        "assets/lectures/lectures.js",
        *(s for s in config.extra_javascript if str(s) not in in_browser),
    ]
    config.extra_css = [
        "assets/lectures/lectures.css",
        *(s for s in config.extra_css if s not in in_browser),
    ]
    config.theme["features"] = list(
        dict.fromkeys([*(config.theme.get("features") or []), "content.code.copy"])
    )


def _fill_contents(items: Iterable[AnchorLink], renderer: Renderer) -> None:
    for item in items:
        item.title = renderer.plain(item.title)
        _fill_contents(item.children, renderer)


def _write(files: dict[str, bytes], config: MkDocsConfig) -> None:
    for path, data in files.items():
        write_file(data, str(Path(config.site_dir, path)))
