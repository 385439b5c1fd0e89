"""Runs the sample programs on a JDK. `python -m tests.porting.jdk` records their output again."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.porting import generated

PROGRAMS = Path(__file__).parent / "programs"
NAMES = [*sorted(path.stem for path in PROGRAMS.glob("*.java")), "Generated"]
RUNNER = """public class Runner {
    public static void main(String[] names) throws Exception {
        for (String name : names) {
            System.setOut(new java.io.PrintStream(name + ".out", "UTF-8"));
            Class.forName(name).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
        }
    }
}"""


def sources(seed=1, count=250):
    found = {path.stem: path.read_text("utf-8") for path in PROGRAMS.glob("*.java")}
    return found | {"Generated": generated.program(seed, count)}


def outputs(programs):
    """What each program prints. One compiler and one JVM serve them all."""
    with TemporaryDirectory() as folder:
        for name, source in {**programs, "Runner": RUNNER}.items():
            Path(folder, f"{name}.java").write_text(source, "utf-8")
        quick = "-XX:TieredStopAtLevel=1"
        files = [f"{name}.java" for name in (*programs, "Runner")]
        subprocess.run(["javac", f"-J{quick}", "-nowarn", "-encoding", "UTF-8", *files], cwd=folder, check=True)
        subprocess.run(["java", quick, "-Duser.language=en", "-cp", ".", "Runner", *programs], cwd=folder, check=True)
        return {name: Path(folder, f"{name}.out").read_text("utf-8") for name in programs}


if __name__ == "__main__":
    for name, output in outputs(sources()).items():
        (PROGRAMS / f"{name}.out").write_text(output, "utf-8")
