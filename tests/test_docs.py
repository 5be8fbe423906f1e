"""The manual's examples run, and it keeps up with the code."""

import re
from pathlib import Path

import pytest

from spark_fairrank.core import limits
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.disparities.settings import AlternativesSettings, DisparitySettings
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.methods.rerank.settings import RerankSettings
from tests.vectors import COINS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(spark, page, tmp_path, monkeypatch):
    """A page's examples run one after another when pasted, with no name given to them."""
    names = {}
    monkeypatch.chdir(tmp_path)
    # Those that need MLflow are run by integration/test_pipelines.py.
    for example in (example for example in examples(page) if "mlflow" not in example):
        exec(compile(example, page.name, "exec"), names)


def test_every_setting_is_documented():
    text = "".join(
        (ROOT / "docs" / f"{name}.md").read_text()
        for name in ("parameters", "audit", "queries", "disparity", "alternatives")
    )
    settings = {
        f.name
        for kind in (
            *(method.settings for method in METHODS.values()),
            AuditSettings,
            RerankSettings,
            DisparitySettings,
            AlternativesSettings,
        )
        for f in kind.offered()
    }
    assert [name for name in settings if f"`{camel_case(name)}`" not in text] == []


def test_every_limit_is_documented():
    table = (ROOT / "docs" / "inputs.md").read_text().partition("## Limits")[2]
    for name, limit in vars(limits).items():
        if name.startswith("MAX_"):
            units = (("million", 10**6), ("billion", 10**9), ("MB", 2**20))
            spelt = [f"{limit:,}", *(f"{limit / size:g} {unit}" for unit, size in units)]
            assert any(re.search(rf"(?<![\d,]){each}(?![\d]|,\d)", table) for each in spelt), name


def test_the_documented_coins_are_the_tested_ones():
    text = (ROOT / "docs" / "model-file.md").read_text()
    assert all(f"| {coin!r} |" in text for _, _, coin in COINS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], target
