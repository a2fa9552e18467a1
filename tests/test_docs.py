"""The docs' examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("page", ["README.md", "docs/segmenting.md"])
def test_examples_run(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
    assert len(names["surface"].points)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        text = (page.parent / (name or page.name)).read_text("utf-8").lower()
        titles = [re.sub(r"[^\w -]", "", title) for title in re.findall(r"(?m)^#+ (.*)", text)]
        assert anchor.replace("-", " ") in ["", *(title.replace("-", " ") for title in titles)]
