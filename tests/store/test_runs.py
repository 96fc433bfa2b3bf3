from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ragcaliper import InputError, load_run
from ragcaliper.errors import StoreError
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.database import migrate
from ragcaliper.store.schema import REVISION, metadata
from tests.scripted import scripted_run


def run_of(*answers, **options):
    return scripted_run([{"answer": answer, "contexts": ["Red."]} for answer in answers], **options)


def delete(run):
    with Store(load_settings()) as store:
        store.delete(run.id)


def test_a_run_comes_back_whole(database):
    made = run_of("Red. 蓝色\x00😀.", "No idea.", "BREAK.", settings={"labels": {"top_k": 5}})
    kept = load_run(made.id)
    assert (kept.info, kept.summary) == (made.info, made.summary)
    assert kept.to_polars().equals(made.to_polars())


def test_a_reused_name_points_to_the_newest_run_of_the_project(database):
    old, new = run_of("Red.", name="base"), run_of("Blue.", name="base")
    other = run_of("Pink.", name="base", settings={"project": "other"})
    assert (load_run("base").id, load_run("latest").id) == (new.id, new.id)
    assert load_run("base", project="other").id == other.id
    assert load_run(old.id)["faithfulness"] == [1]


def test_deleting_a_run_purges_only_the_judgments_that_no_other_uses(database):
    first, second = run_of("Shared.", "Private."), run_of("Shared.")
    delete(first)
    with pytest.raises(InputError):
        load_run(first.id)
    calls = []
    run_of("Shared.", "Private.", calls=calls)
    assert calls == ["Private."]
    assert load_run(second.id)["faithfulness"] == [0]


def test_runs_may_start_at_once_on_a_new_database(database):
    with ThreadPoolExecutor(6) as pool:
        ids = {run.id for run in pool.map(run_of, ["Red."] * 6)}
    with Store(load_settings()) as store:
        assert {run.info.id for run in store.runs()} == ids


def test_the_migrations_build_the_schema_that_a_new_database_gets(database):
    with sa.create_engine(database, poolclass=sa.NullPool).begin() as connection:
        assert migrate(connection)
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, metadata) == []


def test_deleted_text_is_gone_from_the_disk_and_git_never_sees_the_store():
    delete(run_of("Confidential."))
    assert not any(b"Confidential" in path.read_bytes() for path in Path(".ragcaliper").iterdir())
    assert Path(".ragcaliper/.gitignore").read_text() == "*\n"


def test_a_newer_database_is_refused(database):
    run_of("Red.")
    with Store(load_settings()) as store, store.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer ragcaliper"):
        load_run("latest")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("sqlite:///junk.db", "not a database"),
        ("sqlite:///absent/runs.db", "unable to open"),
        ("mysql://me:hunter2@localhost/runs", "must be a URL"),
        ("hunter2", "must be a URL"),
    ],
)
def test_an_unusable_database_is_named_without_its_password(url, message):
    Path("junk.db").write_text("not SQLite" * 100)
    with pytest.raises(StoreError, match=message) as caught:
        load_run("latest", db=url)
    assert "hunter2" not in str(caught.value)


def test_waiting_in_vain_for_a_connection_is_the_stores_own_error(monkeypatch):
    """The server answers that with 503, which exporters retry."""
    small = partial(sa.create_engine, pool_size=1, max_overflow=0, pool_timeout=0.01)
    monkeypatch.setattr(sa, "create_engine", small)
    with (
        Store(load_settings()) as store,
        store.database.transaction(),
        pytest.raises(StoreError, match="busy"),
    ):
        store.runs()
