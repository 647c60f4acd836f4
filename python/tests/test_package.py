"""The installed package, with both kinds of connection."""

import sqlite3
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import apsw
import numpy as np
import pytest

import sqlite_lnn
from sqlite_lnn import _batch

ERRORS = (sqlite3.Error, apsw.Error)


@pytest.fixture(params=[sqlite3.connect, apsw.Connection], ids=["sqlite3", "apsw"])
def db(request):
    connection = request.param(":memory:")
    sqlite_lnn.load(connection)
    yield connection
    connection.close()


def create(db, columns, rows, *options):
    db.execute(f"CREATE TABLE sites({columns})")
    db.executemany(f"INSERT INTO sites VALUES ({', '.join('?' * len(rows[0]))})", rows)
    db.execute(f"SELECT lnn_create('sites'{', ?' * len(options)})", options).fetchall()


def test_the_extension_and_the_command_have_the_version_of_the_package(db):
    command = Path(sys.executable).with_name("lnn")
    printed = subprocess.check_output([command, "--version"], text=True)
    assert printed.split() == ["lnn", version("sqlite-lnn")]
    assert db.execute("SELECT lnn_version()").fetchall() == [(version("sqlite-lnn"),)]


def test_sql_cannot_load_extensions_afterwards(db):
    with pytest.raises(ERRORS, match="not authorized"):
        db.execute("SELECT load_extension(?)", [sqlite_lnn.loadable_path()]).fetchall()


def test_a_python_that_cannot_load_extensions_is_told_the_remedy():
    class Limited:
        cursor = None

    with pytest.raises(sqlite3.NotSupportedError, match="pip install apsw"):
        sqlite_lnn.load(Limited())


@pytest.mark.parametrize("call_size", [_batch._CALL_SIZE, 100])
def test_answers_are_those_of_the_definition(db, monkeypatch, call_size):
    monkeypatch.setattr(_batch, "_CALL_SIZE", call_size)
    random = np.random.default_rng(7)
    sites, p, points = random.random((300, 3)), random.random(300) / 4, random.random((500, 3))
    create(db, "id, x, y, z, p", [(i, *sites[i].tolist(), float(p[i])) for i in range(300)])
    distances = np.linalg.norm(points[:, None] - sites, axis=2)
    closer = distances[:, None, :] < distances[:, :, None]
    likeliness = p * np.where(closer, 1 - p, 1).prod(axis=2)
    best = np.argsort(-likeliness)[:, :4]

    found = sqlite_lnn.query(db, "sites", np.asfortranarray(points), k=4)
    assert found.id.dtype == np.int64
    assert found.id.tolist() == best.tolist()
    np.testing.assert_allclose(found.likeliness, np.take_along_axis(likeliness, best, 1), 1e-9)
    np.testing.assert_allclose(found.distance, np.take_along_axis(distances, best, 1), 1e-9)
    assert sqlite_lnn.query(db, "sites", points).id.tolist() == best[:, 0].tolist()


def test_ids_keep_their_types_and_missing_answers_are_masked(db):
    create(db, "id, x, p", [("007", 1, 0.5), (2**53 + 1, 2, 1.0), ("hidden", 3, 0.9)])
    points = np.ma.array([0, np.nan, 5], mask=[False, False, True])
    found = sqlite_lnn.query(db, "sites", points, k=3)
    assert found.id.tolist() == [["007", 2**53 + 1, None], [None] * 3, [None] * 3]
    assert found.distance.tolist()[0] == [1.0, 2.0, None]


def test_a_partition_may_be_a_numpy_number_or_have_no_sites(db):
    create(db, "id, x, p, hour INTEGER", [(1, 1, 0.5, 8), (2, 2, 0.5, 9)], "partition=hour")
    assert sqlite_lnn.query(db, "sites", [0], partition=np.int64(9)).id.tolist() == [2]
    assert sqlite_lnn.query(db, "sites", [0], partition=10).id.tolist() == [None]


def test_no_points_give_empty_arrays(db):
    create(db, "id, x, y, p", [(1, 0, 0, 0.5)])
    assert sqlite_lnn.query(db, "sites", np.empty((0, 2)), k=2).id.shape == (0, 2)


def test_points_of_another_dimension_are_refused_even_if_their_numbers_would_pair_up(db):
    create(db, "id, x, y, p", [(1, 0, 0, 0.5)])
    with pytest.raises(ERRORS, match="2 coordinates"):
        sqlite_lnn.query(db, "sites", np.zeros((2, 3)))


def test_the_connection_may_make_rows_into_dictionaries(db):
    create(db, "id, x, p", [(1, 0, 0.5)])
    setattr(db, "row_factory" if hasattr(db, "row_factory") else "row_trace", lambda *_: {})
    assert sqlite_lnn.query(db, "sites", [3]).distance.tolist() == [3.0]
