import re
from pathlib import Path

import pytest

import edacore as eda
from tests import reference

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("plugins/*/README.md")),
]


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def name(path):
    return str(path.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": __name__}
    for block in blocks(page, "python"):
        exec(compile(block, name(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere_and_tables_are_filled(page):
    text = re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert "-->\n<!-- end -->" not in text


def test_the_main_example():
    assert eda.run(ROOT / "docs/examples/spin-glass.toml").value <= -384


@pytest.mark.parametrize("page", reference.PAGES, ids=name)
def test_the_generated_pages_are_current(page):
    assert page.read_text() == reference.PAGES[page](), "run: python -m tests.reference"


def test_every_public_name_says_what_it_is():
    entries = re.split("\n### ", (ROOT / "docs/python.md").read_text())[1:]
    assert [each for each in entries if not re.search(r"\n\n(?!`[^`]*`$|-|#)\S", each, re.M)] == []
