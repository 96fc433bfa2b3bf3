"""The `database` fixture runs a test on SQLite, and on the PostgreSQL in `TEST_POSTGRES_URL`."""

import os
from uuid import uuid4

import pytest
import sqlalchemy as sa


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, workspace, monkeypatch):
    """The URL of an empty store, which is also in `RAGCALIPER_DB`."""
    url = f"sqlite:///{workspace}/runs.db" if request.param == "sqlite" else request.getfixturevalue("schema")
    monkeypatch.setenv("RAGCALIPER_DB", url)
    return url


@pytest.fixture
def schema():
    if not (address := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("TEST_POSTGRES_URL is not set")
    name, url = f"test_{uuid4().hex}", sa.make_url(address)
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {name}")
        yield url.update_query_dict({"options": f"-csearch_path={name}"}).render_as_string(
            hide_password=False
        )
        connection.exec_driver_sql(f"DROP SCHEMA {name} CASCADE")
    engine.dispose()
