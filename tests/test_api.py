"""What an editor and ``help`` show of the public API is complete, true and current."""

import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import get_args

import pytest
from pyspark.ml import Estimator, Model
from pyspark.ml.evaluation import Evaluator
from pyspark.ml.util import MLReadable, MLWritable

import spark_fairrank
from spark_fairrank import FairRankError, local
from spark_fairrank.cli.main import main
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.spark.params import SettingParams
from tests.marks import slow
from tools.stubs import stubs

# These keep the meaning, and the docstrings, that pyspark gives them.
OF_PYSPARK = {
    name for kind in (Estimator, Model, Evaluator, MLReadable, MLWritable) for name in dir(kind)
}
ACCESSOR = re.compile(r"[gs]et[A-Z]")


def public_names():
    """Each documented thing once, under the first name that leads to it."""
    found = {main: "cli.main.main"}
    for module in (spark_fairrank, local, import_module("spark_fairrank.datasets")):
        for name in set(module.__all__) - {"__version__"}:
            value = getattr(module, name)
            found[value] = f"{module.__name__.rpartition('.')[2]}.{name}"
            for owner in getattr(value, "__mro__", ()):
                if owner.__module__.startswith("spark_fairrank"):
                    found |= {own: f"{owner.__name__}.{n}" for n, own in members(owner)}
    return {name: value for value, name in found.items()}


def members(owner):
    inherited = OF_PYSPARK if owner.__module__.startswith("spark_fairrank.spark") else ()
    for name, member in vars(owner).items():
        if name[0] == "_" or name in inherited or ACCESSOR.match(name) or name == "isLargerBetter":
            continue
        if getattr(member, "__isabstractmethod__", False):
            continue
        if isinstance(member, property | cached_property):
            yield name, member
        elif inspect.isroutine(member):
            yield name, inspect.unwrap(member)


PUBLIC = dict(sorted(public_names().items()))
STAGES = [
    kind for kind in PUBLIC.values() if inspect.isclass(kind) and issubclass(kind, SettingParams)
]


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.S | re.M)
    return found[1] if found else ""


@pytest.mark.parametrize("stub", stubs(), ids=lambda stub: stub.path.parent.name)
def test_the_stubs_are_current(stub):
    assert stub.path.read_text(encoding="utf-8") == stub.text(), "Run `make stubs`."


@pytest.mark.parametrize(
    "name",
    [slow(n) if "SparkSession" in (inspect.getdoc(v) or "") else n for n, v in PUBLIC.items()],
)
def test_a_docstring_has_its_parameters_its_result_and_an_example_that_runs(
    name, request, tmp_path, monkeypatch
):
    value, docstring = PUBLIC[name], inspect.getdoc(PUBLIC[name])
    assert docstring.partition("\n")[0].endswith(".") and "{settings}" not in docstring
    listed = re.findall(r"^(\w+) : ", section(docstring, "Parameters"), re.M)
    if inspect.isfunction(value) or value in STAGES:
        takes = inspect.signature(value.setParams if value in STAGES else value).parameters
        assert listed == [
            n for n in takes if n not in ("self", "cls") and takes[n].kind.name != "VAR_KEYWORD"
        ]
        assert value in STAGES or section(docstring, "Returns")

    example = doctest.DocTestParser().get_doctest(section(docstring, "Examples"), {}, name, None, 0)
    assert example.examples
    for library in re.findall(r">>> import (\w+)", docstring):
        if not find_spec(library):
            pytest.skip(f"{library} is not installed")
    if "SparkSession" in docstring:
        request.getfixturevalue("spark")
    monkeypatch.chdir(tmp_path)
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("kind", STAGES, ids=lambda kind: kind.__name__)
def test_a_param_is_explained_alike_everywhere(kind):
    def flat(text):
        return " ".join(text.split())

    stage, changeable = kind(), inspect.signature(kind.setParams).parameters
    for name, parameter in inspect.signature(kind).parameters.items():
        meaning, title = stage.getParam(name).doc, name[0].upper() + name[1:]
        assert meaning.endswith(".") and "{" not in meaning
        assert f"{name}: {meaning}" in stage.explainParams()
        getter, setter = getattr(stage, f"get{title}"), getattr(stage, f"set{title}")
        assert meaning in flat(getter.__doc__) and getter() == parameter.default
        assert inspect.signature(setter).parameters["value"].annotation == parameter.annotation
        if name in changeable:
            assert meaning in flat(kind.__doc__) and meaning in flat(setter.__doc__)
        else:
            with pytest.raises(FairRankError, match="is fixed once a model is fitted"):
                setter(None)


def test_the_choices_of_frontier_are_the_methods():
    method = inspect.signature(local.frontier).parameters["method"]
    assert get_args(method.annotation) == tuple(n for n, m in METHODS.items() if m.has_frontier)


def test_a_misspelt_keyword_is_a_type_error_with_the_right_spelling():
    with pytest.raises(TypeError, match=r"XOrder\(\) .* 'groupCol'. Did you mean 'groupCols'"):
        spark_fairrank.XOrder(groupCol="a")
    with pytest.raises(TypeError, match=r"audit\(\) .* 'top_k'. Did you mean 'topK'"):
        spark_fairrank.audit(None, top_k=3)


def test_the_defaults_in_a_signature_are_the_same_as_leaving_them_out():
    loans = spark_fairrank.datasets.lending().head(600).rename(columns={"repaid": "label"})
    for function in (local.audit, *(getattr(local, f"fit_{name}") for name in METHODS)):
        parameters = inspect.signature(function).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.kind == p.KEYWORD_ONLY}
        keys = {"group_cols": ["group"]}
        assert function(loans, **defaults | keys).to_json() == function(loans, **keys).to_json()
