import pytest

from tests.serving import warehouses


@pytest.fixture(
    scope="session", params=["duckdb", pytest.param("postgres", marks=pytest.mark.integration)]
)
def warehouse(request):
    with getattr(warehouses, request.param)() as started:
        yield started
