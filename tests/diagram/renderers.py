"""The real PlantUML and Mermaid."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

_MERMAID = Path(__file__).parents[2] / ".tools/mermaid"


def _require(is_there, what):
    if not is_there:
        reason = f"{what} is not installed (see .ci/install-renderers)"
        (pytest.fail if os.environ.get("SAA_REQUIRE_SERVERS") == "1" else pytest.skip)(reason)


def plantuml_texts(sources, folder):
    """The pieces of text in each diagram's SVG."""
    _require(shutil.which("plantuml") and shutil.which("dot"), "PlantUML with Graphviz")
    files = [folder / f"{number}.puml" for number in range(len(sources))]
    for file, source in zip(files, sources, strict=True):
        file.write_text(source, encoding="utf-8")
    quick_start = {**os.environ, "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    command = ["plantuml", "-tsvg", "-charset", "UTF-8", *files]
    done = subprocess.run(command, capture_output=True, text=True, env=quick_start)
    assert done.returncode == 0, done.stdout + done.stderr
    pictures = [ElementTree.parse(file.with_suffix(".svg")) for file in files]
    return [[element.text or "" for element in picture.findall(".//{*}text")] for picture in pictures]


def mermaid_parts(sources):
    """The config, and the labels of the nodes, subgraphs and arrows, that Mermaid finds in each diagram."""
    _require(shutil.which("node") and (_MERMAID / "node_modules/mermaid").is_dir(), "Mermaid with Node.js")
    command = ["node", Path(__file__).with_name("parse_mermaid.mjs"), _MERMAID]
    done = subprocess.run(command, input=json.dumps(sources), capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)
