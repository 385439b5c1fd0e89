import importlib
import itertools
import sys
import textwrap

import pytest

from saa_graph import porting

IMPORTS = """import java.util.*; import java.util.function.*; import com.alibaba.cloud.ai.graph.*;
import com.alibaba.cloud.ai.graph.action.*; import com.alibaba.cloud.ai.graph.state.strategy.*;
"""


class Ported:
    """Java files that were translated and written."""

    def __init__(self, folder, files, **options):
        for name, source in files.items():
            path = folder / "java" / f"{name}.java"
            path.parent.mkdir(parents=True, exist_ok=True)
            source = textwrap.dedent(source).lstrip("\n")
            path.write_text(source if source.startswith("package") else IMPORTS.replace("\n", " ") + source, "utf-8")
        self.report = porting.translate(folder / "java", **options)
        self.folder = folder / "python"
        porting.write(self.report, self.folder)
        self.code = "\n".join(file.code for file in self.report.files)
        self.findings = [(each.line, each.cause.name, each.reason) for each in sorted(self.report.findings)]

    def __getitem__(self, module):
        return importlib.import_module(module)


@pytest.fixture
def port(tmp_path, monkeypatch):
    """Ports the given `Name=source` files. The result gives their modules by name."""
    numbers = itertools.count()

    def run(java_version=None, **files):
        ported = Ported(tmp_path / str(next(numbers)), files, java_version=java_version)
        monkeypatch.syspath_prepend(ported.folder)
        return ported

    yield run
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
