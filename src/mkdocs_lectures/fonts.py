"""Serve MathJax's fonts from the site, with the large one split so that most pages need a third."""

import io
import re
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from .cache import Cache, digest, file_digest
from .typeset import MATHJAX

FOLDER = "assets/lectures/fonts"
MAIN, COMMON = "mjx-ncm-n.woff2", "mjx-ncm-n-common.woff2"
# ASCII, accents, usual operators and brackets, and italic and bold letters, Latin and Greek.
COMMON_RANGES = (
    "20-7E,A0,AF,B1,B7,D7,2C6-2C9,2D9,2DC,302-304,393-3A9,2016,2026,2032,20D7,210E,2190,2192,21A6,"
    "21D2,21D4,2200-2203,2207-2209,220F-2212,2216-2218,221A,221D,221E,2223,2225,2229-222B,223C,"
    "2248,2260,2261,2264,2265,2282,2286,22A4,22A5,22C5,22EE,22EF,22F1,239B-23AD,27E8,27E9,"
    "1D400-1D467,1D6FC-1D71B,1D7CE,1D7CF"
)
MAIN_FACE = re.compile(rf"@font-face[^{{]*\{{[^}}]*{MAIN}[^}}]*\}}")


def link_fonts(css: str, site_root: str) -> tuple[str, set[str]]:
    """The HTML that styles a page's maths with the site's fonts, and the names of those fonts."""
    ranges = ",".join(f"U+{part}" for part in COMMON_RANGES.split(","))

    def split(face: re.Match[str]) -> str:
        # The later face wins within its range, and a browser fetches only faces that it uses.
        return face[0] + face[0].replace(MAIN, COMMON).replace("{", f"{{unicode-range:{ranges};")

    css = MAIN_FACE.sub(split, css)
    names = set(re.findall(r"FONTS/([\w.-]+)", css))
    # Left alone, a browser would ask for fonts only once the theme's styles have arrived.
    preloads = "".join(
        f'<link rel="preload" as="font" href="FONTS/{name}" crossorigin>'
        for name in sorted(names - {MAIN})
    )
    html = f"{preloads}<style>{css}</style>" if css else ""
    return html.replace("FONTS/", f"{site_root}{FOLDER}/"), names


def read_fonts(names: set[str], font_folder: Callable[[], Path]) -> dict[str, bytes]:
    """Like MathJax itself, fonts are kept for the user and not for each course."""
    version = digest(file_digest(MATHJAX / "deno.lock"), COMMON_RANGES)
    cache = Cache(user_cache_path("mkdocs-lectures"), version)
    fonts = {}
    for name in names:
        data = cache.read(name, "font", name)
        if data is None:
            data = (
                _subset(font_folder() / MAIN)
                if name == COMMON
                else (font_folder() / name).read_bytes()
            )
            cache.write(name, "font", name, data)
        fonts[name] = data
    return fonts


def _subset(path: Path) -> bytes:
    from fontTools import subset
    from fontTools.ttLib import TTFont

    options = subset.Options(hinting=False, desubroutinize=True, name_IDs=["*"])
    options.drop_tables += ["FFTM", "ltag"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=subset.parse_unicodes(COMMON_RANGES))
    result = io.BytesIO()
    with TTFont(path, recalcTimestamp=False) as font:
        subsetter.subset(font)
        font.save(result)
    return result.getvalue()
