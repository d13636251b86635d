"""Read a site's settings and sources from MkDocs, the same way for the build and the gate."""

from pathlib import Path
from typing import Any

from mkdocs.config import config_options
from mkdocs.config.base import BaseConfigOption, Config, ValidationError
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.utils.meta import get_data

from .model import Page, Place, Problem
from .settings import Limits, Settings
from .source import Source, SourceError, read_source

# Without its extension, a fence in one of these containers would be shown as text and not run.
EXTENSIONS = [
    "admonition",
    "attr_list",
    "footnotes",
    "md_in_html",
    "pymdownx.details",
    "pymdownx.highlight",
    "pymdownx.snippets",
    "pymdownx.superfences",
    "pymdownx.tabbed",
]
# Bundles, and the extensions above that they bring. A second copy would drop their options.
BUNDLES = {
    "extra": {"attr_list", "footnotes", "md_in_html"},
    "pymdownx.extra": {"attr_list", "footnotes", "md_in_html", "pymdownx.superfences"},
}


class Positive(config_options.OptionallyRequired[float]):
    def run_validation(self, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or value <= 0:
            raise ValidationError(f"Expected a number above 0, not {value!r}.")
        return value


class Macro(BaseConfigOption[Any]):
    def run_validation(self, value: object) -> Any:
        match value:
            case str() | [str(), int()] | [str(), int(), str()]:
                return value
        raise ValidationError(f"Expected TeX in quotes, or [TeX, arguments], not {value!r}.")


class Options(Config):
    timeout = Positive(default=120)
    max_output_mb = Positive(default=1)
    max_inputs_mb = Positive(default=200)
    macros = config_options.DictOfItems(Macro(), default={})


def load_settings(config: MkDocsConfig, options: Options) -> Settings:
    if "mkdocs-jupyter" in config.plugins:
        raise PluginError(
            "Remove `mkdocs-jupyter` from `plugins` in mkdocs.yml: "
            "`lectures` runs the notebooks and calls mkdocs-jupyter itself."
        )
    root = Path(config.config_file_path or "mkdocs.yml").absolute().parent

    def is_excluded(uri: str) -> bool:
        # MkDocs excludes these by default, and `exclude_docs` may bring them back with `!`.
        by_default = "/." in f"/{uri}" or uri.startswith("templates/")
        verdict = config.exclude_docs.check_file(uri).include if config.exclude_docs else None
        return by_default if verdict is None else verdict

    extensions, extension_configs = _markdown(config, root)
    return Settings(
        root=root,
        docs=Path(config.docs_dir),
        limits=Limits(options.timeout, options.max_output_mb, options.max_inputs_mb),
        macros={name.lstrip("\\"): macro for name, macro in options.macros.items()},
        extensions=extensions,
        extension_configs=extension_configs,
        directory_urls=config.use_directory_urls,
        is_excluded=is_excluded,
        is_draft=lambda uri: bool(config.draft_docs and config.draft_docs.match_file(uri)),
    )


def _markdown(config: MkDocsConfig, root: Path) -> tuple[list[Any], dict[str, Any]]:
    # Arithmatex would take what we leave as prose, such as prices.
    extensions = [name for name in config.markdown_extensions if name != "pymdownx.arithmatex"]
    present = {str(name).removeprefix("markdown.extensions.") for name in extensions}
    present = present.union(*(BUNDLES.get(name, ()) for name in present))
    extensions += [name for name in EXTENSIONS if name not in present]

    configs = dict(config.mdx_configs)
    configs["pymdownx.tabbed"] = {"alternate_style": True, **configs.get("pymdownx.tabbed", {})}
    snippets = {"dedent_subsections": True, **configs.get("pymdownx.snippets", {})}
    bases = snippets.get("base_path", [])
    bases = bases if isinstance(bases, list) else [bases]
    bases = [root / base if isinstance(base, str) else base for base in bases]
    if snippets.get("encoding", "utf-8") == "utf-8":
        snippets["encoding"] = "utf-8-sig"
    configs["pymdownx.snippets"] = {**snippets, "base_path": [*bases, root], "check_paths": True}
    return extensions, configs


def load_page(settings: Settings, uri: str, generated: bytes | None = None) -> tuple[Page, Source]:
    """An unread page with its front matter, and its source as Markdown."""
    path = settings.docs / uri
    page = Page(uri, settings.name(path))
    try:
        source = read_source(page.file, path.read_bytes() if generated is None else generated)
    except SourceError as error:
        page.problems.append(error.problem)
        source = Source("", [Place(page.file, 1)])
    source.body, meta = get_data(source.text)
    page.meta = {**source.meta, **meta}
    for key in ("files", "publish"):
        names = page.meta.get(key) or []
        names = [names] if isinstance(names, str) else names
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            page.problems.append(Problem(Place(page.file, 1), f"`{key}:` must list file names"))
            names = []
        page.meta[key] = names
    if any(name.startswith("/") or ".." in name for name in page.meta["publish"]):
        message = "`publish:` takes paths beside or below the page, without `..`"
        page.problems.append(Problem(Place(page.file, 1), message))
        page.meta["publish"] = []
    return page, source
