"""Time mkdocs-lectures beside its peers: python benchmarks/run.py [GROUP...]"""

import compileall
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from phone import add_mathjax_3, until_maths_is_shown
from sites import OwnCourse, Shape, Site

SCRATCH = tempfile.TemporaryDirectory(prefix="lectures-bench-")
TWELVE, SIXTY = Shape(12), Shape(60)


@cache
def site(tool: str, shape: Shape | None) -> Site:
    """With no shape, this repository's own course."""
    root = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    return Site(root, tool, shape) if shape else OwnCourse(root, tool)


def report(work: str, ours: float, peer: str, theirs: float, target: float | None) -> None:
    ratio = ours / theirs
    verdict = "" if target is None else f"{target:g}, {'met' if ratio <= target else '**missed**'}"
    print(f"| {work} | {ours:.2f} | {peer} | {theirs:.2f} | {ratio:.2f} | {verdict} |", flush=True)


def compare(
    work: str,
    measure: Callable[[Site], float],
    shape: Shape | None,
    peer: str,
    target: float | None = None,
    repeats: int = 3,
) -> None:
    """Take turns, so that a slow moment of the machine hits both, and report the medians."""
    pair = site("lectures", shape), site(peer, shape)
    times = [[measure(each) for each in pair] for _ in range(repeats)]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    report(work, ours, peer, theirs, target)


def rebuild(kind: str) -> Callable[[Site], float]:
    return lambda each: each.rebuild(kind)


def cold() -> None:
    compare("cold build, 12 pages", Site.cold, TWELVE, "markdown-exec", 0.8, 5)
    compare("cold build, 60 pages", Site.cold, SIXTY, "markdown-exec", 0.9)


def edits() -> None:
    compare("prose edit, 12 pages", rebuild("prose"), TWELVE, "Material", 1, 9)
    compare("prose edit, 60 pages", rebuild("prose"), SIXTY, "Material", 1, 5)
    compare("formula edit, 12 pages", rebuild("formula"), TWELVE, "Material", None, 5)
    compare("code edit, 12 pages", rebuild("code"), TWELVE, "markdown-exec", 0.55, 5)


def serve() -> None:
    for flags in ([], ["--dirty"]):
        medians = []
        for each in (site("lectures", TWELVE), site("markdown-exec", TWELVE)):
            with each.serving(*(flags if each.tool == "lectures" else [])):
                medians.append(
                    [
                        statistics.median(each.save(kind) for _ in range(7))
                        for kind in ("prose", "code")
                    ]
                )
        for kind, ours, theirs in zip(("prose", "code"), *medians, strict=True):
            report(
                f"{' '.join(['serve', *flags])}, {kind} edit", ours, "markdown-exec", theirs, 0.4
            )


def gate() -> None:
    def after_edit(each: Site) -> float:
        return each.gate("--codeblocks", edit=True)

    def fresh(each: Site) -> float:
        return each.gate(
            *(["--nbmake", "-n2"] if each.tool == "nbmake" else ["--codeblocks", "--fresh"])
        )

    compare("gate after a code edit", after_edit, TWELVE, "pytest-codeblocks", 1, 5)
    compare("gate with --fresh", fresh, TWELVE, "nbmake", 0.7)


def notebooks() -> None:
    compare("cold build, 12 pages", Site.cold, TWELVE, "mkdocs-jupyter", 0.1, 1)
    shape = Shape(12, seed=3, notebooks=True)
    compare("12 notebooks, cold", Site.cold, shape, "mkdocs-jupyter", None, 1)
    compare("12 notebooks, prose edit", rebuild("prose"), shape, "mkdocs-jupyter")
    compare("12 notebooks, code edit", rebuild("code"), shape, "mkdocs-jupyter")


def shapes() -> None:
    others = {
        "one page of 30 lectures": Shape(1, seed=5, lectures_per_page=30),
        "25 pages of small NumPy blocks": Shape(25, seed=8, code="small"),
        "10 pages that train a network": Shape(10, seed=11, code="training"),
    }
    for name, shape in others.items():
        compare(f"{name}, cold", Site.cold, shape, "markdown-exec")
        compare(f"{name}, prose edit", rebuild("prose"), shape, "Material")
    for kind, measure in (("cold", Site.cold), ("prose edit", rebuild("prose"))):
        compare(f"this course, {kind}", measure, None, "Material")


def scale() -> None:
    large = site("lectures", Shape(600))
    small = statistics.median(site("lectures", SIXTY).cold() for _ in range(3))
    report("cold build, 600 pages", large.cold(), "60 pages", small, 11)
    report("peak memory in MB, 600 pages", large.peak_megabytes(), "1 GB", 1000, 1)


def phone() -> None:
    for name, shape in (("100 formulas", Shape(1)), ("this course's lecture", None)):
        add_mathjax_3(site("Material", shape))
        for tool in ("lectures", "Material"):
            site(tool, shape).cold()
        compare(f"phone, {name}", until_maths_is_shown, shape, "Material", 0.4)


GROUPS = {
    group.__name__: group for group in (cold, edits, serve, gate, notebooks, shapes, scale, phone)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"No group {', '.join(unknown)}. Choose from: {' '.join(GROUPS)}")
    print("| Work | Ours (s) | Against | Theirs (s) | Ratio | Target |\n|---|--:|---|--:|--:|---|")
    with SCRATCH:
        compileall.compile_dir(Path(__file__).parent.parent / "src", quiet=1)  # as pip does
        site("lectures", Shape(1)).cold()  # downloads MathJax, once for each user
        for name in sys.argv[1:] or GROUPS:
            GROUPS[name]()
