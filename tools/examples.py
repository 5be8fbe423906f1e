"""Runs the manual's examples. ``make outputs`` writes what they print into the pages.

A ``python`` block runs after the page's earlier ones. So does an ``sh`` block, which holds
``spark-fairrank`` commands. A block that opens with a file's name in a comment is saved as that
file. The ``text`` block right after an example is its whole output.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from pyspark.sql import SparkSession

from spark_fairrank.cli.main import main
from spark_fairrank.cli.session import Session

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

_EXAMPLE = re.compile(r"^```(python|sh|yaml)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M)
_SUCCESS_OR_A_VERDICT = (0, 3, 4)


class Example(NamedTuple):
    language: str
    code: str
    output: str
    span: tuple[int, int]

    @property
    def file(self) -> str | None:
        named = re.match(r"# (\S+\.\w+)\n", self.code)
        return named and named[1]

    @property
    def needs_mlflow(self) -> bool:
        return "mlflow" in self.code

    def showing(self, output: str) -> str:
        """Return the example's Markdown, with this output."""
        shown = f"\n```text\n{output}```\n" if output else ""
        return f"```{self.language}\n{self.code}```\n{shown}"


def examples(page: Path) -> list[Example]:
    found = _EXAMPLE.finditer(page.read_text(encoding="utf-8"))
    return [Example(each[1], each[2], each[3] or "", each.span()) for each in found]


def python_of(page: Path) -> list[str]:
    return [each.code for each in examples(page) if each.language == "python" and not each.file]


def run_page(page: Path, spark: SparkSession, folder: Path) -> list[tuple[Example, str]]:
    """Return what each example prints. The integration tests run those that need MLflow."""
    names: dict[str, Any] = {}
    with working_in(folder, spark):
        return [(each, _run(each, names)) for each in examples(page) if not each.needs_mlflow]


@contextlib.contextmanager
def working_in(folder: Path, spark: SparkSession) -> Iterator[None]:
    """Resolve relative paths in the folder, both in Python and in the running Spark."""
    hadoop = spark._jvm.org.apache.hadoop.fs
    disk = hadoop.FileSystem.get(spark._jsc.hadoopConfiguration())
    earlier = disk.getWorkingDirectory()
    disk.setWorkingDirectory(hadoop.Path(folder.as_uri()))
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        disk.setWorkingDirectory(earlier)


def run_commands(script: str) -> None:
    """Let bash split the commands into words, and run each as from a shell.

    One that needs Spark still gets the session at hand.
    """
    echo = r"""spark-fairrank() { printf '%s\t' "$@"; echo; }"""
    lines = subprocess.check_output(["bash", "-euc", f"{echo}\n{script}"], text=True)
    for line in lines.splitlines():
        with mock.patch.object(Session, "is_provided", False):
            status = main(line.split("\t")[:-1])
        if status not in _SUCCESS_OR_A_VERDICT:
            raise RuntimeError(f"Exit status {status} from: {line}")


def _run(example: Example, names: dict[str, Any]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if example.file:
            Path(example.file).parent.mkdir(exist_ok=True)
            Path(example.file).write_text(example.code, encoding="utf-8")
        elif example.language == "sh":
            run_commands(example.code)
        else:
            exec(example.code, names)
    return "".join(f"{line.rstrip()}\n" for line in printed.getvalue().rstrip().splitlines())


def local_session() -> SparkSession:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master("local[2]").config("spark.sql.shuffle.partitions", "2")
    return builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()


def _write_outputs(page: Path, spark: SparkSession) -> None:
    before = text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        for example, output in reversed(run_page(page, spark, Path(folder))):
            start, end = example.span
            text = text[:start] + example.showing(output) + text[end:]
    if text != before:
        page.write_text(text, encoding="utf-8")
        print(f"Wrote {page}")


if __name__ == "__main__":
    for each in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        _write_outputs(each, local_session())
