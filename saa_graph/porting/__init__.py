"""Translates Java source to Python. It needs the `port` extra; `java`, which its output calls, does not.

report = translate("src/main/java")
write(report, "ported")
"""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.porting.files import translate, write
    from saa_graph.porting.report import Cause, FileResult, Finding, PortingException, Report
else:
    __getattr__ = lazy_exports(
        __name__,
        {".files": ("translate", "write"), ".report": ("Cause", "FileResult", "Finding", "PortingException", "Report")},
    )

__all__ = ["Cause", "FileResult", "Finding", "PortingException", "Report", "translate", "write"]
