"""The site that `make docs` builds."""

import json
import shutil
import sys

import pytest

from tests.integration.support import ROOT, run

pytestmark = pytest.mark.integration


@pytest.fixture
def copy(tmp_path):
    for folder in ("docs", "tools", "conf", "jobs", "tests/methods"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("README.md", "CHANGELOG.md", "mkdocs.yml"):
        shutil.copy(ROOT / file, tmp_path)
    return tmp_path


def build(folder, status=0):
    return run(sys.executable, "-m", "mkdocs", "build", cwd=folder, status=status)


def test_search_finds_the_manual_the_docstrings_and_the_flags(copy):
    build(copy)
    entries = json.loads((copy / "site" / "search" / "search_index.json").read_text())["docs"]
    for words, page in {
        "synthetic table of loans": "index.html",
        "minImpactRatio": "reference/classes/spark_fairrank.FairThresholds.html",
        "min_group_share": "reference/classes/spark_fairrank.Audit.html",
        "--require-audit": "reference/commands.html",
    }.items():
        assert any(words in e["text"] and e["location"].startswith(page) for e in entries), words


@pytest.mark.parametrize("link", ["docs/absent.md", "docs/gate.md#absent"])
def test_a_broken_link_fails_the_build(copy, link):
    with (copy / "README.md").open("a") as readme:
        readme.write(f"\n[More]({link})\n")
    assert "absent" in build(copy, status=1)
