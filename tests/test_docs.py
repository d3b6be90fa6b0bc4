"""The documentation's links lead somewhere, and its examples are what the tool does."""

import re
import shlex
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from annotator import api
from annotator.cli.arguments import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def links(page):
    for child in (child for token in tokens(page) for child in token.children or ()):
        target = child.attrs.get("href") or child.attrs.get("src")
        if target and not re.match(r"\w+:", target):
            name, _, anchor = unquote(target).partition("#")
            yield target, (page.parent / name).resolve() if name else page.resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    found = []
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children).lower()
            found.append(re.sub(r"[^\w\- ]", "", text).replace(" ", "-"))
    return {f"{x}-{n}" if (n := found[:at].count(x)) else x for at, x in enumerate(found)}


def test_links_resolve():
    broken = [
        f"{page.relative_to(ROOT)}: {target}"
        for page in PAGES
        for target, path, anchor in links(page)
        if not path.exists() or (anchor and path.suffix == ".md" and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for _, path, _ in links(page) if path != page.resolve()}
    assert [page.name for page in PAGES[1:] if page.resolve() not in linked] == []


def test_every_rule_has_a_page():
    assert {rule.name for rule in api.rules()} <= {page.stem for page in PAGES}


@pytest.mark.parametrize("rule", [page.stem for page in PAGES if page.parent.name == "rules"])
def test_a_rule_does_what_its_page_shows(rule):
    parsed = tokens(ROOT / "docs" / "rules" / f"{rule}.md")
    lines = next(token.content for token in parsed if token.info == "diff").splitlines()
    before, after = ("".join(f"{x[1:]}\n" for x in lines if x[:1] != sign) for sign in "+-")
    options = api.Options(select=(rule,), unsafe_fixes=True, isolated=True)
    (result,) = api.rewrite_sources({Path("example.c"): before.encode()}, options).files
    assert before != after
    assert result.after.decode() == after


def test_the_ci_recipes_use_real_options():
    recipes = (token.content for token in tokens(ROOT / "docs" / "ci.md") if token.info == "yaml")
    lines = re.findall(r"(?m)(?:run:|-) annotate ([^>\n]*)", "".join(recipes))
    assert lines
    for words in map(shlex.split, lines):
        module, *rest = words if words[0] in COMMANDS else ("rewrite", *words)
        import_module(f"annotator.cli.{module}").make_parser().parse_args(rest)
