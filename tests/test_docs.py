"""The manual's examples run, its links lead somewhere, and the experiments still work."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import spherefit as sf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(examples(page)), "utf-8")
    run = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), anchor


def test_every_public_name_is_in_the_api_page():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in sf.__all__ if not re.search(rf"`{name}\b", page)] == []


def test_the_quick_experiments_write_every_figure(tmp_path):
    subprocess.run(
        [sys.executable, ROOT / "bench" / "experiments", tmp_path, "--quick"], check=True
    )
    results = (tmp_path / "results.md").read_text("utf-8")
    assert re.findall(r"\(Figure (\d)\)", results) == list("234567")
    assert len(list(tmp_path.glob("*.png"))) == 6
