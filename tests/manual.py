"""The manual's pages and their code blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"(<!-- run in \S+ -->\s*)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks_of(page, language="python", *, apart=False):
    """A page's blocks in one language. Those that run apart follow a comment that names their test's file."""
    found = _BLOCK.findall((ROOT / page).read_text("utf-8"))
    return [code for marker, kind, code in found if kind == language and bool(marker) == apart]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


def replaced(code, old, new):
    """The code with a test's own address in place of the manual's."""
    assert old in code
    return code.replace(old, new)
