"""Read pytest-codeblocks' comments, so that the build obeys them as the gate does."""

import io
import os
import platform
import re
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import PathFinder
from typing import Any

from .model import Marks

COMMENT = re.compile(r"[\s>]*(<!--[-\s]*(?:pytest-codeblocks:|pytest\.mark\.).*-->)\s*")
SKIPFILE = re.compile(r"pytest-codeblocks:\s*skipfile")
CONTINUE = re.compile(r"pytest-codeblocks:\s*cont\b")


def read_marks(comments: list[str], is_course_module: Callable[[str], bool]) -> Marks:
    """Raises whatever evaluating a mark raises."""
    marks = Marks()
    comments = [comment for comment in comments if not CONTINUE.search(comment)]
    if not comments:
        return marks
    # Imported late: most pages have no marks, and pytest is slow to import.
    import pytest
    from pytest_codeblocks import extract_from_buffer

    # Its parser reads only whole files, so the comments go between two empty blocks.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        before, *blocks = extract_from_buffer(
            io.StringIO("\n".join(["```", "```", *comments, "```", "```"]))
        )
    if not blocks:
        return Marks(
            is_expected_output=True, ignore_whitespace=before.expected_output_ignore_whitespace
        )
    names = {"os": os, "platform": platform, "pytest": pytest, "sys": sys}
    for expression in blocks[0].marks:
        _apply(eval(expression.strip("- "), names), marks, names)
    module = (blocks[0].importorskip or "").strip("\"' ")
    if module and not _is_installed(module) and not is_course_module(module):
        marks.skip = f"needs {module}"
    return marks


def _apply(mark: Any, marks: Marks, names: dict[str, Any]) -> None:
    reason = str(mark.kwargs.get("reason", ""))
    if mark.name == "skip":
        marks.skip = str(mark.args[0]) if mark.args else reason
        return
    if mark.name not in ("skipif", "xfail"):
        marks.custom.append(mark)
        return
    conditions = mark.args or [mark.kwargs.get("condition", True)]
    if not any(eval(test, names) if isinstance(test, str) else test for test in conditions):
        return
    if mark.name == "skipif" or not mark.kwargs.get("run", True):
        marks.skip = reason
        return
    raises = mark.kwargs.get("raises") or ()
    marks.xfail = reason
    marks.must_fail = mark.kwargs.get("strict", True)
    marks.raises = tuple(
        kind.__name__ for kind in (raises if isinstance(raises, tuple) else [raises])
    )


def _is_installed(module: str) -> bool:
    """Looks without importing, which could take seconds."""
    from importlib.util import find_spec

    first, *rest = module.split(".")
    spec = find_spec(first)
    for name in rest:
        if spec and spec.submodule_search_locations:
            spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return spec is not None
