"""The package as its users get it: built, and installed away from the checkout."""

import doctest
import inspect
import re
import shutil
import sys
import zipfile

import pandas as pd
import pytest

from tests.integration.support import ROOT, biased_rows, new_environment, pip, run, xauc_gap
from tests.test_api import PUBLIC
from tools.examples import PAGES, python_of

pytestmark = pytest.mark.integration

_ERROR = re.compile(r"(\w+\.pyi?):(\d+)(?::\d+ -|:) error")

USE_LOCAL = """
import pandas as pd
from spark_fairrank import local

rows = pd.read_parquet("rows.parquet")
ranker = local.fit_xorder(rows, group_cols=["group"], solver="dp")
decider = local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"])
adjusted = decider.transform(ranker.transform(rows))
adjusted["audited_gap"] = local.audit(rows, group_cols=["group"]).xauc_gap
adjusted.to_parquet("adjusted.parquet")
print(local.__file__)
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree less its ignored files, committed to a repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]):
        run(*git, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    # This builds the wheel from the source archive, so both must be complete.
    run(sys.executable, "-m", "build", "--outdir", folder, repository, cwd=folder)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def without_extras(wheel, tmp_path_factory):
    environment = new_environment(tmp_path_factory.mktemp("without-extras"))
    pip(environment, "install", "--no-compile", wheel)
    yield environment
    shutil.rmtree(environment)


@pytest.fixture(scope="module")
def for_demo(tmp_path_factory):
    """Shared, because Spark is large."""
    environment = new_environment(tmp_path_factory.mktemp("for-demo"))
    yield environment
    shutil.rmtree(environment)


def test_demo(wheel, for_demo, tmp_path):
    pip(for_demo, "install", "--no-compile", f"{wheel}[spark,report]")
    unset = {"PYSPARK_PYTHON": None, "SPARK_LOCAL_IP": None, "SPARK_HOME": None}
    output = run(for_demo / "bin" / "spark-fairrank", "demo", cwd=tmp_path, env=unset)
    assert "Traceback" not in output
    assert list((tmp_path / "fairrank-demo").glob("*.html"))


def test_an_install_from_git_has_the_files_of_the_wheel(wheel, repository, tmp_path):
    # Older versions of pip refuse a git URL with no host.
    flags = ["--no-deps", "--no-compile", "--target", tmp_path, f"git+file://localhost{repository}"]
    run(sys.executable, "-m", "pip", "install", *flags, cwd=tmp_path)
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.startswith("spark_fairrank/")]
        assert names and all((tmp_path / name).read_bytes() == archive.read(name) for name in names)


def checked_types(checker, environment, folder):
    """The file and line of each error, as the checker sees the installed package."""
    files, python = (
        sorted(path.name for path in folder.glob("*.py")),
        environment / "bin" / "python",
    )
    flags = {
        "mypy": ["--python-executable", python, "--ignore-missing-imports"],
        "pyright": ["--pythonpath", python],
    }
    output = run(sys.executable, "-m", checker, *flags[checker], *files, cwd=folder, status=1)
    return {(name, int(line)) for name, line in _ERROR.findall(output)}, output


def test_type_checkers_flag_mistakes_and_accept_the_manual(wheel, for_demo, tmp_path):
    package = f"{wheel}[spark,report,sklearn]"
    pip(for_demo, "install", "--no-compile", package, "mlflow-skinny", "duckdb")
    program = (ROOT / "tests" / "integration" / "typed_program.txt").read_text()
    (tmp_path / "program.py").write_text(program)
    for page in filter(python_of, PAGES):
        (tmp_path / f"{page.stem}_page.py").write_text("\n".join(python_of(page)))
    for index, value in enumerate(PUBLIC.values()):
        lines = doctest.DocTestParser().get_examples(inspect.getdoc(value))
        (tmp_path / f"docstring_{index}.py").write_text("".join(each.source for each in lines))
    numbered = enumerate(program.splitlines(), 1)
    wrong = {("program.py", number) for number, line in numbered if line.endswith("# wrong")}
    for checker in ("mypy", "pyright"):
        found, output = checked_types(checker, for_demo, tmp_path)
        assert found == wrong, output


def use_local(environment, folder, **variables):
    """Fits, transforms and audits with no Java in reach. Returns where the package was found."""
    rows = biased_rows(1000)
    rows.to_parquet(folder / "rows.parquet")
    variables |= {"PATH": environment / "bin", "JAVA_HOME": None}
    output = run(environment / "bin" / "python", "-c", USE_LOCAL, cwd=folder, env=variables)
    adjusted = pd.read_parquet(folder / "adjusted.parquet")
    assert adjusted["audited_gap"][0] == pytest.approx(xauc_gap(rows, "score"))
    assert xauc_gap(adjusted, "fair_score") < 0.005
    assert set(adjusted["fair_decision"]) == {0, 1}
    return output.splitlines()[-1]


def test_local_needs_no_pyspark_and_no_java(without_extras, tmp_path):
    assert "pyspark" not in pip(without_extras, "list")
    assert use_local(without_extras, tmp_path).startswith(str(without_extras))


def test_the_command_reads_a_workbook_with_no_pyspark_and_no_java(without_extras, tmp_path):
    biased_rows(1000).to_excel(tmp_path / "rows.xlsx", index=False)
    audit = [without_extras / "bin" / "spark-fairrank", "audit", "--group-cols", "group"]
    bare = {"PATH": without_extras / "bin", "JAVA_HOME": None}
    assert "1,000 rows" in run(*audit, "--input", "rows.xlsx", cwd=tmp_path, env=bare)


@pytest.mark.parametrize("form", ["folder", "zip"])
def test_dp_fits_with_nowhere_to_cache(form, wheel, without_extras, tmp_path):
    # Root ignores permissions, but not even root can make a directory where a file is.
    blocked = tmp_path / "blocked"
    blocked.touch()
    if form == "zip":
        install = shutil.copy(wheel, tmp_path / "spark_fairrank.zip")
    else:
        install = tmp_path / "install"
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(install)
        for module in list(install.rglob("__init__.py")):
            module.with_name("__pycache__").touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    found = use_local(without_extras, tmp_path, PYTHONPATH=install, **places)
    assert found.startswith(str(install))
