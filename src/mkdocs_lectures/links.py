"""Add the author's line to MkDocs' warnings about dead links and anchors."""

import logging
import re

from .model import Page, Problem
from .source import Source

WARNING = re.compile(r"Doc file '(.+?)' contains an? [\w ]*link '(.+?)'[ ,]")


class DeadLinks(logging.Filter):
    logger = logging.getLogger("mkdocs.structure.pages")

    def __init__(self, sources: dict[str, tuple[Page, Source]]) -> None:
        self.sources = sources
        self.problems: list[Problem] = []
        self.logger.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        match = WARNING.match(record.getMessage())
        if match and match[1] in self.sources and record.levelno >= logging.WARNING:
            _, source = self.sources[match[1]]
            written = re.search(rf"(\(|: )<?{re.escape(match[2])}(?![^\s)>])", source.text)
            line = source.text.count("\n", 0, written.start()) if written else 0
            self.problems.append(Problem(source.places[line], record.getMessage()))
            record.msg, record.args = str(self.problems[-1]), ()
        return True

    def close(self) -> None:
        self.logger.removeFilter(self)
