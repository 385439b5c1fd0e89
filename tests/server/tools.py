"""The programs that `.ci/install-web` installs."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

WEB_TOOLS = Path(__file__).parents[2] / ".tools/web"


def _require(is_there, what):
    if not is_there:
        reason = f"{what} is not installed (see .ci/install-web and the test extra)"
        (pytest.fail if os.environ.get("SAA_REQUIRE_SERVERS") == "1" else pytest.skip)(reason)


def chromium():
    _require(find_spec("playwright") and shutil.which("chromium"), "Chromium with Playwright")
    return shutil.which("chromium")


def node_with_ag_ui():
    _require(shutil.which("node") and (WEB_TOOLS / "node_modules/@ag-ui/client").is_dir(), "@ag-ui/client with Node.js")
    return shutil.which("node")


def expect(locator):
    from playwright import sync_api

    return sync_api.expect(locator)


def visit(page, app, route=""):
    page.goto(f"{app.client.base_url}{route and '#/threads/' + route}")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)
