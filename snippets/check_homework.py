"""Check a homework before you hand it in: python check_homework.py FILE

Exit status 0 accepts the file. Status 1 rejects it, and says what to change.
"""

import argparse
import ast
import glob
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import tokenize
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

FILE_NAME = re.compile(r"([^\W\d_]+(['\u2019][^\W\d_]+)*-)+[0-9]+\.py")
COMMAND = re.compile(r"(\s*)(([\w.,\[\] ]+=\s*)?[!%?]|[\w.]+\?+\s*$)")
NOTEBOOK_NAMES = {"display", "get_ipython", "In", "Out"}
COLAB_NOTE = "# Commented out IPython magic to ensure Python compatibility."
TEX_ADVICE = (
    'Colab exports each text cell as a """string""", where Python reads '
    "TeX's backslashes as escapes. Delete the text, or put an r before "
    'its opening quotes: r""".'
)
Finding = tuple[int, str]  # a line, and what to change there


def check_name(path: Path) -> list[str]:
    # An accent may be stored as a character of its own, after its letter.
    name = "".join(c for c in path.name if unicodedata.category(c)[0] != "M")
    if FILE_NAME.fullmatch(name):
        return []
    return [f"{path.name}: name the file like first-last-3.py."]


def left_open(lines: list[str]) -> str:
    """What these lines leave open: a "string", a "statement", or ""."""
    text = io.StringIO("".join(line + "\n" for line in lines))
    try:
        list(tokenize.generate_tokens(text.readline))
    except (tokenize.TokenError, SyntaxError) as error:
        return "string" if "string" in str(error) else "statement"
    return ""


def take_out_commands(lines: list[str]) -> Iterator[Finding]:
    """Replace each notebook command by `pass`, so the rest can be read."""
    for n, line in enumerate(lines):
        command = COMMAND.match(line)
        # Inside a string or brackets, ! and % are ordinary Python.
        if command and not left_open(lines[:n]):
            lines[n] = command[1] + "pass"
            yield n + 1, f"remove the notebook command `{line.strip()}`."


def find_export_damage(lines: list[str]) -> Iterator[Finding]:
    """Colab's export comments out every line that starts with %."""
    start = lines.index(COLAB_NOTE) if COLAB_NOTE in lines else len(lines)
    for n, line in enumerate(lines[start:], start):
        magic = re.match(r"#\s+(%%?)(\w*)", line)
        if not magic:
            continue
        inside = left_open(lines[:n])
        if inside == "statement":
            advice = (
                "Colab's export commented out this line because it starts "
                "with %. Remove the #, and move the % to the line above."
            )
        elif inside or not magic[2]:
            continue
        elif magic[1] == "%%" and holds_python(lines[n + 1 :]):
            advice = (
                f"Colab's export commented out this whole %%{magic[2]} "
                "cell, so its code never runs. Remove that line in the "
                "notebook, and export again."
            )
        elif magic[1] == "%" and magic[2] in ("time", "timeit", "run"):
            advice = (
                f"Colab's export commented out this %{magic[2]} line, so "
                "its code never runs. Write it as plain Python."
            )
        else:
            continue
        yield n + 1, advice


def holds_python(cell: list[str]) -> bool:
    """Whether a commented-out cell has more than notebook commands."""
    for line in cell:
        if not line.startswith("#"):
            break
        if re.match(r"#\s*[^\s!%#]", line):
            return True
    return False


def unguarded(node: ast.AST) -> Iterator[ast.AST]:
    """Skip code that first checks for a notebook, or can do without one."""
    if isinstance(node, ast.Try):
        caught = [ast.unparse(h.type) if h.type else "" for h in node.handlers]
        if any(re.search("^$|Name|Import|Module|Exc", c) for c in caught):
            return
    if isinstance(node, ast.If):
        test = ast.unparse(node.test).lower()
        if re.search("colab|ipy|notebook|jupyter", test):
            yield from ast.walk(node.test)
            return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from unguarded(child)


def imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def find_notebook_names(tree: ast.Module) -> Iterator[Finding]:
    defined = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.alias) and node.name == "*":
            defined |= NOTEBOOK_NAMES - {"get_ipython"}  # the run will tell
        else:  # functions, classes, parameters and imports
            defined |= {getattr(node, key, "") for key in ("name", "arg")}
            defined.add(getattr(node, "asname", ""))
    for node in unguarded(tree):
        line = getattr(node, "lineno", 0)
        if isinstance(node, ast.Name) and node.id in NOTEBOOK_NAMES - defined:
            fix = "use print" if node.id == "display" else "remove it"
            yield line, f"`{node.id}` exists only in a notebook: {fix}."
        if any(name.startswith("google.colab") for name in imported(node)):
            yield line, "`google.colab` exists only in a notebook: remove it."


def read(path: Path, notes: list[str]) -> tuple[ast.Module, list[Finding]]:
    """A file's syntax tree, and what must change in it."""
    tree = ast.Module([], [])
    try:
        with tokenize.open(path) as file:
            lines = file.read().split("\n")
    except (SyntaxError, UnicodeError):
        return tree, [(1, "save this file as UTF-8.")]
    if lines[0].startswith("{") and '"nbformat"' in "".join(lines):
        return tree, [(1, "this is a renamed notebook: download it as .py.")]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        findings = [*take_out_commands(lines), *find_export_damage(lines)]
        try:
            tree = ast.parse("\n".join(lines))
        except (SyntaxError, ValueError) as error:
            reason = getattr(error, "msg", str(error))
            tex = f" {TEX_ADVICE}" if "unicodeescape" in reason else ""
            line = getattr(error, "lineno", None) or 1
            findings.append((line, f"not valid Python: {reason}.{tex}"))
    if any("escape" in str(warning.message) for warning in caught):
        notes.append(f"{path.name} has stray backslashes. {TEX_ADVICE}")
    return tree, sorted([*findings, *find_notebook_names(tree)])


def named_files(tree: ast.Module, home: Path) -> Iterator[Path]:
    """The student's own modules and data that this code mentions."""
    for node in ast.walk(tree):
        for module in imported(node):
            top = module.partition(".")[0]
            yield from home.glob(f"{top}.py")
            yield from home.glob(f"{top}/**/*.py")
        text = ""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            text = node.value
        if isinstance(node, ast.JoinedStr):  # f"part{n}.csv" is part*.csv
            for part in node.values:
                is_text = isinstance(part, ast.Constant)
                text += ast.literal_eval(part) if is_text else "*"
            text = text if re.search(r"\w/|\.\w+$", text) else ""
        is_elsewhere = re.search(r"^[/\\]|[:\n\0]|\.\.", text)
        if re.search(r"\w", text) and not is_elsewhere:
            for name in glob.glob(text, root_dir=home):  # noqa: PTH207
                yield from [home / name, *(home / name).rglob("*")]


def find_outside_paths(tree: ast.Module) -> Iterator[Finding]:
    for node in unguarded(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            with suppress(OSError):  # a long text is no file name
                path = Path(node.value)
                if path.is_absolute() and path.is_file():
                    advice = "keep the file beside your homework instead."
                    yield node.lineno, f"the grader has no {path}: {advice}"


def inspect(path: Path, notes: list[str]) -> tuple[list[Path], list[str]]:
    """All the files to hand in, and the problems in them."""
    files, problems = [path], []
    for file in files:  # the list grows as modules name further files
        if file.suffix != ".py" and file != path:
            continue
        tree, findings = read(file, notes)
        for line, advice in [*findings, *find_outside_paths(tree)]:
            problems.append(f"{file.name}, line {line}: {advice}")
        for named in named_files(tree, path.parent):
            if named.is_file() and named not in files:
                files.append(named)
    return files, problems


def run(files: list[Path], seconds: float) -> list[str]:
    """Run the homework where only its own files are, as the grader will."""
    name = files[0].name
    environment = {**os.environ, "MPLBACKEND": "Agg", "PYTHONPATH": ""}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as errors,
    ):
        for file in files:
            copy = folder / file.relative_to(files[0].parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        process = subprocess.Popen(
            [sys.executable, name],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        try:
            if process.wait(seconds) == 0:
                return []
        except subprocess.TimeoutExpired:
            return [f"{name}: over the time limit of {seconds:g} seconds."]
        finally:
            process.kill()
            process.wait()
            if sys.platform != "win32":  # also end what it started
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
        output = errors.read().decode(errors="replace").rstrip()
        output = output.replace(folder + os.sep, "")
    if "EOFError" in output:
        output += "\nNobody will answer input(): put the values in the file."
    status = f"exit status {process.returncode}"
    return [f"{name}: it fails in a clean folder ({status}).\n{output}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--timeout", type=float, default=60, help="seconds")
    arguments = parser.parse_args()
    path = arguments.file.absolute()
    if not path.is_file():
        print(f"Rejected: there is no file {arguments.file}.")
        return 1
    notes: list[str] = []
    files, problems = inspect(path, notes)
    problems = check_name(path) + (problems or run(files, arguments.timeout))
    print("Rejected. Change this:" if problems else "Accepted.")
    for problem in problems:
        print(f"- {problem}")
    names = [file.relative_to(path.parent).as_posix() for file in files]
    print("Attach:", ", ".join(names))
    for note in notes:
        print("Note:", note)
    print(
        "Remember to name any source beyond the notes and how far you used "
        "it.\nFor an AI assistant, name the model."
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
