"""The build: MkDocs' events, mapped onto reading, running and rendering."""

import gc
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markdown import Extension, Markdown
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page as SitePage
from mkdocs.structure.toc import AnchorLink
from mkdocs.utils import get_relative_url, write_file

from . import jupyter, site_files
from .annotations import annotations
from .cache import Memo, digest
from .course import Course, Pending
from .downloads import make_downloads
from .links import DeadLinks
from .model import TOKEN, Page, Problem
from .reader import Reading
from .render import Renderer
from .result import Result
from .site import Options, load_page, load_settings
from .source import Source

if TYPE_CHECKING:
    from .serving import Watcher

log = logging.getLogger("mkdocs.plugins.lectures")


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
        # A build makes little garbage, so looking for it among the modules only costs time.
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
        self.used = {settings.snippets}
        self.highlight_key = digest(
            re.sub(r" at 0x\w+", "", repr([settings.extensions, settings.extension_configs]))
        )
        config.markdown_extensions = [*settings.extensions, self.current]  # type: ignore[list-item]
        config.mdx_configs = settings.extension_configs
        site_files.adapt_theme(config)

    @event_priority(-50)
    def on_files(self, files: Files, *, config: MkDocsConfig) -> Files:
        self.files = files = site_files.with_notebooks_as_pages(files)
        site_files.add_assets(files, config)
        for file in site_files.pages_in(files):
            site_files.add_published(self._source(file)[0], file, files, config)
            if self.dirty:
                # MkDocs would skip a page whose snippet or data changed. Our cache makes it cheap.
                Path(file.abs_dest_path).unlink(missing_ok=True)
        if self.dirty and (search := config.plugins.get("material/search")):
            search.on_startup(command="build", dirty=False)  # or it would index each page twice
        return files

    def _source(self, file: File) -> tuple[Page, Source]:
        if file.src_uri not in self.sources:
            generated = None if file.src_dir == str(self.settings.docs) else file.content_bytes
            self.sources[file.src_uri] = load_page(self.settings, file.src_uri, generated)
        return self.sources[file.src_uri]

    def on_page_read_source(self, *, page: SitePage, config: MkDocsConfig) -> str:
        return self._source(page.file)[1].text

    @event_priority(-100)
    def on_page_markdown(self, markdown: str, *, page: SitePage, **_: Any) -> None:
        ours, source = self._source(page.file)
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
        if any(each.result.page.is_notebook and each.is_running for each in self.pending.values()):
            jupyter.load_converter()  # while we would only wait
        # Every page shows the others' titles, so these cannot wait for their own page's turn.
        for file in site_files.pages_in(self.files):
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
        address = site_files.address_of(page.file, self.files, config)
        downloads, bar = make_downloads(result, address, self.course.cache)
        styles = self.course.fonts.html(result.css, root)
        page.content = renderer.first_pass(page.content or "", styles + bar)
        _fill_contents(page.toc, renderer)
        _write(downloads | renderer.images.files, config)

    @event_priority(100)
    def on_post_page(self, output: str, **_: Any) -> str:
        return self.renderer.second_pass(output)

    def on_post_build(self, *, config: MkDocsConfig) -> None:
        _write(self.course.fonts.files, config)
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


def _fill_contents(items: Iterable[AnchorLink], renderer: Renderer) -> None:
    for item in items:
        item.title = renderer.plain(item.title)
        _fill_contents(item.children, renderer)


def _write(files: dict[str, bytes], config: MkDocsConfig) -> None:
    for path, data in files.items():
        write_file(data, str(Path(config.site_dir, path)))
