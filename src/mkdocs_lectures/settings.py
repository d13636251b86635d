"""What the core needs to know about a site. site.py reads it from mkdocs.yml."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Limits:
    timeout: float  # seconds a block
    max_output_mb: float  # of text a block
    max_inputs_mb: float  # a page


@dataclass(frozen=True)
class Settings:
    root: Path
    docs: Path
    limits: Limits
    macros: dict[str, Any]
    extensions: list[Any]
    extension_configs: dict[str, Any]
    directory_urls: bool
    is_excluded: Callable[[str], bool]  # takes a path under docs/
    is_draft: Callable[[str], bool]

    @property
    def snippets(self) -> Path:
        return self.root / "snippets"

    @property
    def cache(self) -> Path:
        return self.root / ".cache" / "lectures"

    def name(self, path: Path) -> str:
        """A file's name as messages give it."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()
