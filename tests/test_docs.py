"""The manual's snippets run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


def as_python(language, code):
    if language == "python":
        return code
    lines = code.replace("\\\n", " ").splitlines()
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("marginlab ")
    ]
    return "".join(f"assert _command({words!r}) == 0, {words!r}\n" for words in commands)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(as_python(*b) for b in blocks(page, "python", "sh"))],
    ids=lambda page: page.name,
)
def test_every_snippet_runs(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    parts = [as_python(*block) for block in blocks(page, "python", "sh")]
    script = tmp_path / "snippets.py"
    script.write_text(
        "\n".join(["from marginlab.cli.main import main as _command", *parts]), encoding="utf-8"
    )
    done = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=os.environ | {"MPLBACKEND": "agg"},
    )
    assert done.returncode == 0, done.stderr


def test_the_readme_shows_the_real_builder():
    source = (ROOT / "models/marginlab_models/weights/hard_margin.py").read_text(encoding="utf-8")
    body = source.split('"""')[-1].replace(": pyo.Block", "").replace(": Any) -> None", ")")
    assert body in PAGES[0].read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), anchor


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
