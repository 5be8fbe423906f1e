"""MkDocs hooks. They add what the site has beyond docs/, and point the pages' links at it.

That is the README as the home page, the reference from the docstrings and from ``--help``, and a
page for each file of the repository that the manual links to.
"""

import contextlib
import inspect
import io
import os
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

from spark_fairrank.cli.help import GUIDES
from spark_fairrank.cli.main import main

_ROOT = Path(__file__).parent.parent
# The pages that lie outside docs/, by their names on the site.
_AT_THE_ROOT = {_ROOT / "README.md": "index.md", _ROOT / "CHANGELOG.md": "changelog.md"}
_LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)#]+")
_LANGUAGES = {".py": "python", ".yaml": "yaml", ".json": "json"}
_MODULES = (
    "spark_fairrank",
    "spark_fairrank.local",
    "spark_fairrank.sklearn",
    "spark_fairrank.datasets",
)


def on_config(config: MkDocsConfig) -> None:
    """Add the reference to the navigation, with a page for each public name."""
    reference: list[Any] = [
        {module: [{name: _reference_page(module, name)} for name in _names_in(module)]}
        for module in _MODULES
    ]
    reference.append({"Commands and flags": "reference/commands.md"})
    config.nav.append({"API reference": reference})


def on_files(files: Files, config: MkDocsConfig) -> None:
    pages = {uri: path.read_text(encoding="utf-8") for path, uri in _AT_THE_ROOT.items()}
    pages["reference/commands.md"] = _commands()
    for module in _MODULES:
        pages |= {_reference_page(module, n): _reference(module, n) for n in _names_in(module)}
    for uri, text in pages.items():
        files.append(File.generated(config, uri, content=text))
    for path in set(_linked_files(Path(config.docs_dir))):
        code = f"```{_LANGUAGES.get(path.suffix, '')}\n{path.read_text(encoding='utf-8')}```\n"
        text, unlisted = f"# {path.relative_to(_ROOT)}\n\n{code}", InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, _page_for(path), content=text, inclusion=unlisted))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, **_: Any) -> str:
    uri, docs = page.file.src_uri, Path(config.docs_dir)
    if uri == "api.md":
        markdown = re.sub(r"`([\w.]+)`", _linked_to_its_reference, markdown)
    home = _ROOT if uri in _AT_THE_ROOT.values() else (docs / uri).parent

    def on_the_site(link: re.Match[str]) -> str:
        path = (home / link[0]).resolve()
        if not path.is_file():
            # MkDocs reports it.
            return link[0]
        target = path if path.is_relative_to(docs) else docs / _page_for(path)
        return os.path.relpath(target, (docs / uri).parent)

    return _LINK.sub(on_the_site, markdown)


def _linked_files(docs: Path) -> Iterator[Path]:
    for page in (*_AT_THE_ROOT, *docs.rglob("*.md")):
        for link in _LINK.findall(page.read_text(encoding="utf-8")):
            path = (page.parent / link).resolve()
            if path.is_file() and path not in _AT_THE_ROOT and not path.is_relative_to(docs):
                yield path


def _page_for(path: Path) -> str:
    return _AT_THE_ROOT.get(path, f"source/{path.relative_to(_ROOT).as_posix()}.md")


def _names_in(module: str) -> list[str]:
    return [name for name in import_module(module).__all__ if not name.startswith("_")]


def _reference_page(module: str, name: str) -> str:
    # Some disks ignore letter case, and Audit would then overwrite audit.
    return f"reference/{'classes' if name[0].isupper() else 'functions'}/{module}.{name}.md"


def _linked_to_its_reference(code: re.Match[str]) -> str:
    module, _, name = f"spark_fairrank.{code[1]}".rpartition(".")
    is_public = module in _MODULES and name in _names_in(module)
    return f"[{code[0]}]({_reference_page(module, name)})" if is_public else code[0]


def _reference(module: str, name: str) -> str:
    """List a class's own methods, without pyspark's and the getter and setter of each Param."""
    owners = getattr(getattr(import_module(module), name), "__mro__", ())
    members = {
        member: None
        for owner in owners
        if owner.__module__.startswith("spark_fairrank")
        for member, value in vars(owner).items()
        if not re.match(r"_|[gs]et[A-Z]", member)
        and re.search(r"\n(Examples|Parameters)\n", inspect.getdoc(value) or "")
    }
    return f"::: {module}.{name}\n    options:\n      members: {sorted(members)}\n"


def _commands() -> str:
    sections = ["# Commands and flags"]
    for command in GUIDES:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main([command, "--help"])
        sections.append(f"## {command}\n\n```\n{printed.getvalue()}```")
    return "\n\n".join(sections)
