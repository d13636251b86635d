"""The gate: pytest-codeblocks' items, filled by our reader and judged by our runner."""

import logging
from collections import Counter
from collections.abc import Generator, Iterator
from functools import cached_property
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import pytest
from mkdocs.config import load_config
from mkdocs.exceptions import MkDocsException
from mkdocs.utils import is_markdown_file
from pytest_codeblocks.plugin import MarkdownFile, TestBlock

from .annotations import annotations
from .course import Course, Pending
from .judge import error_in
from .model import Block, Problem
from .reader import read_page
from .result import Result
from .settings import Settings
from .site import load_page, load_settings


def _read_settings(config_file: Path) -> Settings | None:
    """None if the site does not list our plugin."""
    logged = BufferingHandler(capacity=100)  # MkDocs logs the cause, and raises without it
    logging.getLogger("mkdocs").addHandler(logged)
    try:
        site = load_config(str(config_file))
        plugin: Any = site.plugins.get("lectures")
        return load_settings(site, plugin.config) if plugin else None
    except MkDocsException as error:
        causes = [record.getMessage() for record in logged.buffer] or [str(error)]
        raise pytest.Collector.CollectError("\n".join([f"{config_file}:", *causes])) from None
    finally:
        logging.getLogger("mkdocs").removeHandler(logged)


class Gate:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.courses: dict[Path, Course | None] = {}  # by mkdocs.yml
        self.counts: Counter[str] = Counter()
        self.annotations: list[str] = []

    def _course(self, path: Path) -> Course | None:
        """The course that a file lies in, if its site lists our plugin."""
        names = (folder / name for folder in path.parents for name in ("mkdocs.yml", "mkdocs.yaml"))
        found = next((name for name in names if name.is_file()), None)
        if found and found not in self.courses:
            settings = _read_settings(found)
            self.courses[found] = (
                Course(settings, fresh=self.config.option.fresh) if settings else None
            )
        return self.courses[found] if found else None

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest passes over folders such as build/ and dist/, but in docs/ they hold pages."""
        patterns = self.config.getini("norecursedirs")
        is_passed_over = collection_path.name in patterns and collection_path.is_dir()
        course = self._course(collection_path) if is_passed_over else None
        return False if course and collection_path.is_relative_to(course.settings.docs) else None

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        collectors = yield
        is_page = is_markdown_file(file_path.name) or file_path.suffix == ".ipynb"
        course = self._course(file_path) if is_page else None
        if course is None:
            return collectors
        collectors = [other for other in collectors if not isinstance(other, MarkdownFile)]
        settings, is_named = course.settings, parent.session.isinitpath(file_path)
        if not file_path.is_relative_to(settings.docs):
            if is_named:
                raise pytest.Collector.CollectError(
                    f"{settings.name(file_path)} is not a page of the site"
                )
            return collectors
        uri = file_path.relative_to(settings.docs).as_posix()
        if is_named or not (settings.is_excluded(uri) or settings.is_draft(uri)):
            collectors.append(
                PageFile.from_parent(parent, path=file_path, gate=self, course=course, uri=uri)
            )
        return collectors

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Start the selected pages at once. Workers of xdist each get only some, on demand."""
        if not self.config.option.collectonly and not hasattr(self.config, "workerinput"):
            for item in session.items:
                if isinstance(item, Check):
                    item.file.start()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for name, value in report.user_properties if report.when == "teardown" else []:
            if name == "block":
                self.counts[str(value)] += 1
            elif name == "annotation":
                self.annotations.append(str(value))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self.counts and not any(self.courses.values()):
            return
        for command in self.annotations:
            terminalreporter.write_line(command)
        kinds = ["run", "skipped", *(["only shown"] if self.courses else [])]
        kinds += ["not reached"] if self.counts["not reached"] else []
        terminalreporter.write_line(
            "Blocks: " + ", ".join(f"{self.counts[kind]} {kind}" for kind in kinds)
        )

    def pytest_unconfigure(self) -> None:
        for course in filter(None, self.courses.values()):
            course.close()


class PageFile(MarkdownFile):  # type: ignore[misc]
    def __init__(self, *, gate: Gate, course: Course, uri: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gate, self.course, self.uri = gate, course, uri
        self.pending: Pending | None = None

    def collect(self) -> Iterator["Check"]:
        self.page, source = load_page(self.course.settings, self.uri)
        read_page(self.page, source, self.course.settings)
        names: Counter[str] = Counter()
        for block in self.page.blocks:
            if block.kind == "shown":
                self.gate.counts["only shown"] += 1
                continue
            place = block.place.in_page
            name = f"cell {place.cell}" if place.cell else f"line {place.line}"
            names[name] += 1  # one include can bring several blocks
            suffix = f" ({names[name]})" if names[name] > 1 else ""
            check = Check.from_parent(self, name=name + suffix, obj=block)
            for mark in block.marks.custom:
                check.add_marker(mark)
            if block.marks.skip is not None:
                check.add_marker(pytest.mark.skip(reason=block.marks.skip or "marked skip"))
                check.user_properties.append(("block", "skipped"))
            yield check
        has_prose = len(self.page.visible) > len(self.page.blocks) or bool(self.page.problems)
        # What belongs to no block, such as bad TeX in an output, must fail some test of the page.
        self.catch_all = None if has_prose else next((b for b in self.page.blocks if b.runs), None)
        if self.catch_all is None:
            yield Check.from_parent(self, name="prose")

    def start(self) -> Pending:
        self.pending = self.pending or self.course.submit(self.page, shell=True)
        return self.pending

    @cached_property
    def result(self) -> Result:
        return self.course.finish(self.start())


class Failed(Exception):
    pass


class Check(TestBlock):  # type: ignore[misc]
    """One block, or with no block the page's formulas, values, includes and fences."""

    obj: Block | None

    @property
    def file(self) -> PageFile:
        return self.parent  # type: ignore[no-any-return]

    def runtest(self) -> None:
        block, result = self.obj, self.file.result
        problems = [p for owner, p in result.problems if (owner or self.file.catch_all) is block]
        root = self.file.course.settings.root
        self.user_properties += [("annotation", command) for command in annotations(problems, root)]
        if block:
            has_run = block in result.outputs
            self.user_properties.append(("block", "run" if has_run else "not reached"))
            if not has_run and not problems:
                problems = [Problem(block.place, "not run: the page stopped before this block")]
        if problems:
            raise Failed("\n\n".join(map(str, problems)))
        has_failed = block and (block.marks.must_fail or error_in(result.outputs[block]))
        if block and block.marks.xfail is not None and has_failed:
            pytest.xfail(block.marks.xfail)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:
        if isinstance(excinfo.value, Failed):
            return str(excinfo.value)
        return pytest.Item.repr_failure(self, excinfo)

    def reportinfo(self) -> tuple[Path, int, str]:
        line = self.obj.place.in_page.line if self.obj else 1
        return self.path, line - 1, f"{self.file.page.file}, {self.name}"
