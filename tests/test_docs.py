"""The manual's snippets run and print what it shows, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import marginlab
import marginlab_models

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
END = "--- end of a block ---"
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


def run_snippets(page, folder):
    """Each `output` block, with what the snippet before it printed."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    found = blocks(page, "python", "sh", "output")
    parts = [f"print({END!r})\n" + ("" if b[0] == "output" else as_python(*b)) for b in found]
    script = folder / "snippets.py"
    script.write_text(
        "\n".join(["from marginlab.cli.main import main as _command", *parts]), encoding="utf-8"
    )
    done = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1", "COLUMNS": "100"},
    )
    assert done.returncode == 0, done.stderr
    printed = done.stdout.split(END)
    return [(code, printed[k]) for k, (language, code) in enumerate(found) if language == "output"]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(as_python(*b) for b in blocks(page, "python", "sh"))],
    ids=lambda page: page.name,
)
def test_every_snippet_runs_and_prints_what_is_shown(page, tmp_path):
    for shown, printed in run_snippets(page, tmp_path):
        # The shown lines come in this order, and … stands for any text.
        lines = (" ".join(line.split()) for line in printed.splitlines())
        for wanted in filter(str.strip, shown.splitlines()):
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in wanted.split("…"))
            assert any(re.fullmatch(pattern, line) for line in lines), f"{wanted}\n{printed}"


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


def test_the_reference_has_every_public_name():
    text = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs/api").glob("*.rst"))
    listed = set(re.findall(r"^\.\. auto\w+:: (?:marginlab\.)?(\w+)", text, re.M))
    aliases = {"Rule"}  # of types
    assert {*marginlab.__all__, *marginlab_models.__all__} - aliases - listed == set()
