"""The manual's examples run, its commands parse, its links resolve, and its generated pages are current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

import tunebench as tb
from tunebench.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
GENERATED_PAGES = runpy.run_path(str(ROOT / "docs" / "generate_reference.py"))["PAGES"]


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def parametrize_pages(language):
    pages = [page for page in PAGES if extract_code_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def read_prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def list_anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def find_broken_links(page):
    broken_links = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(f"{path}#{anchor}")
    return broken_links


def parse_command(line):
    """Parse a `tunebench` command line without running it. An unknown command or option raises."""
    _, name, *arguments = shlex.split(line, comments=True)
    typer.main.get_command(app).commands[name].make_context(name, arguments)


@parametrize_pages("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in extract_code_blocks(page, "python"):
        exec(block, namespace)


def test_study_file_example_runs(tmp_path):
    (text,) = extract_code_blocks(ROOT / "docs" / "studies.md", "toml")
    (tmp_path / "study.toml").write_text(text)
    app(["run", str(tmp_path / "study.toml"), "--jobs", "1", "--out", str(tmp_path / "study")], standalone_mode=False)
    assert tb.load(tmp_path / "study").runs["status"].tolist() == ["ok"] * 12


@parametrize_pages("console")
def test_console_examples_use_existing_options_and_targets(page):
    makefiles = (ROOT / "Makefile").read_text() + (ROOT / "bench" / "benchmarks.mk").read_text()
    targets = " ".join(re.findall(r"^\.PHONY: (.*)", makefiles, re.MULTILINE)).split()
    for line in "".join(extract_code_blocks(page, "console")).splitlines():
        if line.startswith("$ tunebench "):
            parse_command(line.removeprefix("$ "))
        elif line.startswith("$ make "):
            assert line.split()[2] in targets


def test_parse_command_rejects_unknown_option():
    with pytest.raises(Exception, match="No such option"):
        parse_command("tunebench run --budgte 3")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert find_broken_links(page) == []


def test_find_broken_links_checks_files_and_anchors(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `study.db` file\n[a](#the-studydb-file) [b](page.md#other) [c](absent.md) [d](page.md)")
    assert find_broken_links(page) == ["page.md#other", "absent.md#"]


@pytest.mark.parametrize("name", GENERATED_PAGES)
def test_generated_page_is_current(name):
    assert (ROOT / "docs" / "reference" / name).read_text() == GENERATED_PAGES[name](), "Run `make docs`."
