"""Tells which Java version the sources were written for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from saa_graph.porting.syntax import SourceFile

APIS = {"1.0": "saa_graph", "1.1": "saa_graph.v1_1"}
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "gradle.properties")
_VERSION = re.compile(
    r"spring[-._]?ai[-._]?alibaba[\w.-]*(?:</artifactId>\s*<version>|>|:|\s*=|\"\]\s*=|',)\s*[\"']?([12]\.\d[\w.-]*)",
    re.IGNORECASE,
)
_OWN_VERSION = re.compile(r"<artifactId>spring-ai-alibaba</artifactId>.*?<revision>([12]\.\d[\w.-]*)", re.DOTALL)
_ONLY_IN_1_1 = ("graph.agent.hook", "graph.agent.interceptor", "graph.streaming.OutputType")
_ONLY_IN_1_0 = (
    "graph.async.",
    "org.bsc.async.",
    "OverAllStateFactory",
    "SaverConstant",
    "SaverEnum",
    "graph.node.HumanNode",
)
_CALLS_OF_1_1 = re.compile(r"\.(invokeAndGetOutput|recursionLimit|addHumanFeedback|addStateUpdate|getOutputType)\(")


def choose_api(files: Sequence[SourceFile], java_version: str | None) -> tuple[str, str]:
    """The package to import, and the reason for it."""
    if java_version is not None:
        return APIS[java_version], f"version {java_version} was asked for"
    found = dict(_declared_versions(files))
    if found:
        chosen = {
            APIS["1.0" if version.startswith("1.0") else "1.1"]: (path, version) for path, version in found.items()
        }
        api = max(chosen)
        others = " (other build files name an older one; port their modules separately)" if len(chosen) > 1 else ""
        return api, f"{chosen[api][0]} names version {chosen[api][1]}{others}"
    for version, marks in (("1.0", _ONLY_IN_1_0), ("1.1", _ONLY_IN_1_1)):
        for file in files:
            imports = (f"{qualifier}.{name}" for qualifier, name, _ in file.imports)
            if name := next((each for each in imports if any(mark in each for mark in marks)), None):
                return APIS[version], f"{file.path.name} imports {name}, which only Java's {version} has"
    for file in files:
        if call := _CALLS_OF_1_1.search(file.root.text):
            return APIS["1.1"], f"{file.path.name} calls {call[1]}, which only Java's 1.1 has"
    return APIS["1.1"], "nothing tells the Java version, and most applications use 1.1. Choose with --java-version"


def _declared_versions(files: Sequence[SourceFile]) -> Iterator[tuple[Path, str]]:
    """For each file, the nearest build file above it that names a version."""
    versions: dict[Path, tuple[Path, str] | None] = {}
    for file in files:
        for folder in file.path.absolute().parents:
            if folder not in versions:
                versions[folder] = next(filter(None, (_version_in(folder / name) for name in _BUILD_FILES)), None)
            if found := versions[folder]:
                yield found
                break


def _version_in(path: Path) -> tuple[Path, str] | None:
    try:
        text = re.sub(r"(?s)<!--.*?-->", "", path.read_text("latin-1"))
    except OSError:
        return None
    found = _VERSION.search(text) or _OWN_VERSION.search(text)
    return (path, found[1]) if found else None
