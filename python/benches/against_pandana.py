"""The LNN of a position on a network, against pandana's 8 plain nearest of a node, on one thread.

Usage: against_pandana.py EXTENSION DB...

Each database has the tables nodes(id, lon, lat) and streets(source, target, cost, reverse_cost).
A site stands at one node in 25. pandana needs a bound on its search, and gets the least that 99
nodes in 100 find their 8 sites within.
"""

import contextlib
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandana
import pandas as pd

POINTS = 200_000
NEAREST = 8


def least_time(work: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@contextlib.contextmanager
def copy_of(database: str, extension: str) -> Iterator[sqlite3.Connection]:
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(database, Path(folder) / "streets.db")
        with contextlib.closing(sqlite3.connect(copy)) as connection:
            connection.enable_load_extension(True)
            connection.load_extension(extension)
            yield connection


def compare(name: str, connection: sqlite3.Connection) -> None:
    nodes = pd.read_sql("SELECT id, lon, lat FROM nodes", connection, index_col="id")
    arcs = pd.read_sql(
        "SELECT source, target, cost FROM streets WHERE cost >= 0 UNION ALL "
        "SELECT target, source, reverse_cost FROM streets WHERE reverse_cost >= 0",
        connection,
    )
    random = np.random.default_rng(1)
    sites = nodes.sample(len(nodes) // 25, random_state=1)
    sites.assign(p=random.random(len(sites))).to_sql("sites", connection)
    homes = nodes.sample(POINTS, replace=True, random_state=2) + random.normal(0, 2e-4, (POINTS, 2))
    homes.to_sql("homes", connection, index=False)

    def create() -> None:
        connection.execute("SELECT lnn_drop(name) FROM lnn_info").fetchall()
        connection.execute("SELECT lnn_create('sites', 'network=streets', 'network.nodes=nodes')")

    created = least_time(create)
    ours = least_time(lambda: connection.execute("SELECT count(lnn('sites', lon, lat)) FROM homes"))
    eighth = "SELECT distance FROM nodes, lnn_nearest('sites', lon, lat) WHERE rank = ?"
    bound = float(np.quantile(connection.execute(eighth, [NEAREST]).fetchall(), 0.99))

    start = time.perf_counter()
    peer = pandana.Network(
        nodes.lon, nodes.lat, arcs.source, arcs.target, arcs[["cost"]], twoway=False
    )
    peer.set_pois("sites", bound, NEAREST, sites.lon, sites.lat)
    prepared = time.perf_counter() - start
    theirs = least_time(lambda: peer.nearest_pois(bound, "sites", NEAREST, include_poi_ids=True), 1)
    ours, theirs = ours / POINTS * 1e9, theirs / len(nodes) * 1e9
    print(
        f"{name}: {len(nodes)} nodes; "
        f"a query {ours:.0f} ns against {theirs:.0f} ({theirs / ours:.1f}x); "
        f"preparation {created:.3f} s against {prepared:.3f} ({prepared / created:.1f}x)",
        file=sys.stderr,
    )


if __name__ == "__main__":
    for database in sys.argv[2:]:
        with copy_of(database, sys.argv[1]) as connection:
            compare(Path(database).stem, connection)
