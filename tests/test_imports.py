from graphlib import TopologicalSorter

import pytest


def test_no_module_imports_itself_through_others():
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph("spark_fairrank", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # A cycle raises an error that lists its modules.
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("spark_fairrank.core.errors") < order.index("spark_fairrank.cli.main")
