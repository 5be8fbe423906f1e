from tests import stacks
from tests.conftest import ROOT


def test_a_renamed_test_cannot_drop_out_of_an_older_stack():
    for start in (*stacks.OF_SPARK, *stacks.OF_SPARK_3, *stacks.OF_MLFLOW, *stacks.OF_LIBRARIES):
        path, _, name = start.partition("::")
        files = (ROOT / "tests").glob(path if path.endswith(".py") else f"{path}*.py")
        assert any(f"def {name}" in file.read_text(encoding="utf-8") for file in files), start
