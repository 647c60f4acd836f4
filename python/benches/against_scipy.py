"""sqlite_lnn.query against SciPy's cKDTree (k = 8, every core) and a NumPy scan of its rows.

The peer is not exact: it sees eight sites, and the share of answers that it gets right is printed.
"""

import sqlite3
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

import sqlite_lnn

POINTS = 1_000_000
ROUNDS = 3


def timed(run: Callable[[], NDArray[Any]]) -> tuple[float, NDArray[Any]]:
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def compare(sites: int) -> None:
    random = np.random.default_rng(1)
    positions, p, points = (
        random.random((sites, 2)),
        random.random(sites),
        random.random((POINTS, 2)),
    )
    connection = sqlite3.connect(":memory:")
    sqlite_lnn.load(connection)
    connection.execute("CREATE TABLE sites(id INTEGER PRIMARY KEY, x REAL, y REAL, p REAL)")
    rows = zip(range(sites), *positions.T.tolist(), p.tolist(), strict=True)
    with connection:
        connection.executemany("INSERT INTO sites VALUES (?, ?, ?, ?)", rows)
    connection.execute("SELECT lnn_create('sites')")
    tree = cKDTree(positions)

    def scipy() -> NDArray[Any]:
        near: NDArray[np.intp] = np.asarray(tree.query(points, k=8, workers=-1)[1])
        likeliness = p[near]
        likeliness[:, 1:] *= np.cumprod(1 - likeliness[:, :-1], axis=1)
        return np.take_along_axis(near, likeliness.argmax(axis=1, keepdims=True), axis=1).ravel()

    def lnn() -> NDArray[Any]:
        return np.asarray(sqlite_lnn.query(connection, "sites", points).id)

    rounds = [(timed(lnn), timed(scipy)) for _ in range(ROUNDS)]
    ours, theirs = (min(seconds for seconds, _ in side) for side in zip(*rounds, strict=True))
    (_, exact), (_, approximate) = rounds[0]
    agreement = np.mean(exact == approximate)
    assert agreement > 0.99
    print(
        f"{sites:>9,} sites: sqlite_lnn {ours:.3f} s, SciPy {theirs:.3f} s, "
        f"{theirs / ours:.1f}x; SciPy right for {agreement:.4%}"
    )


if __name__ == "__main__":
    compare(16_000)
    compare(1_000_000)
