"""The manual's code runs, its links lead somewhere, and the API reference builds."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.ai.provider import Provider, call, calls

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)")


def blocks_of(page):
    return [(code, not marker) for marker, code in BLOCK.findall(page.read_text("utf-8"))]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_the_code_on_a_page_runs(page, tmp_path):
    for code, _ in blocks_of(page):
        compile(code, name_of(page), "exec")
    script = tmp_path / "page.py"
    script.write_text("\n".join(code for code, is_run in blocks_of(page) if is_run), "utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_on_a_page_lead_somewhere(page):
    broken = []
    for path, anchor in LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page))):
        target = page.parent / path if path else page
        if not target.exists():
            broken.append(path)
        elif anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
            if anchor not in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]:
                broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readmes_agent_runs_against_a_model_server(tmp_path):
    [code] = [code for code, is_run in blocks_of(ROOT / "README.md") if not is_run]
    with Provider([calls(call("1", "refund", order=7)), "It is refunded."]) as provider:
        environment = {**os.environ, "OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "key"}
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
    assert done.stdout == "It is refunded.\n", done.stderr
    assert provider.requests[-1]["messages"][-1]["content"] == '"Refunded 7"'


def test_the_readme_lists_every_page():
    linked = {path for path, _ in LINK.findall(prose_of(ROOT / "README.md"))}
    assert {name_of(page) for page in PAGES[1:]} <= linked


def test_no_class_that_is_listed_as_not_ported_exists():
    table = prose_of(ROOT / "docs" / "porting-from-java.md").split("## Not ported")[1].split("### Members")[0]
    listed = {name for cell in re.findall(r"^\|(.*?)\|", table, re.MULTILINE) for name in re.findall(r"`(\w+)`", cell)}
    assert listed
    for package in ("", ".agent", ".ai", ".node", ".reactor", ".scheduling", ".store"):
        assert listed.isdisjoint(importlib.import_module(f"saa_graph{package}").__all__)


def test_no_setter_that_is_listed_as_not_ported_exists():
    rows = re.findall(r"^\| (.*) of `(\w+Node)`'s builder", prose_of(ROOT / "docs" / "porting-from-java.md"), re.M)
    assert rows
    for setters, node in rows:
        builder = getattr(importlib.import_module("saa_graph.node"), node).builder()
        assert not any(hasattr(builder, setter) for setter in re.findall(r"`(\w+)`", setters))


def test_the_page_of_differences_links_to_those_of_other_pages():
    linked = {path for path, _ in LINK.findall(prose_of(ROOT / "docs" / "differences-from-java.md"))}
    assert {page.name for page in PAGES if re.search(r"^## Differences from", prose_of(page), re.MULTILINE)} <= linked


def test_the_api_reference_builds_from_the_docstrings(tmp_path):
    pytest.importorskip("pdoc")
    subprocess.run([sys.executable, "-m", "pdoc", "-o", tmp_path, "saa_graph"], check=True, capture_output=True)
    reference = (tmp_path / "saa_graph.html").read_text("utf-8")
    for anchor in ("StateGraph.add_node", "CompiledGraph.getState", "SqliteSaver", "interrupt"):
        assert f'id="{anchor}"' in reference
    assert "Pauses the run with a question" in reference
