"""Planning on published instances and on a city, against their best known values and against HiGHS.

Usage: planning.py EXTENSION DATA [covering] [medians] [ambulances] [city] [cities]

DATA is the folder with bikes.csv and siting/. Times are those of the SQL statement, at the
default effort.
"""

import multiprocessing
import resource
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse, spatial

EXTENSION, DATA = sys.argv[1], Path(sys.argv[2])
EARTH = 6_371_008.8
CITY = "'homes', 'radius=400', 'weight=people'"


def connect(path: str = ":memory:", /, **tables: pd.DataFrame) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    connection.enable_load_extension(True)
    connection.load_extension(EXTENSION)
    for name, table in tables.items():
        table.to_sql(name, connection, index=False)
    return connection


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "siting" / name)


def timed(connection: sqlite3.Connection, sql: str) -> tuple[Any, float]:
    start = time.perf_counter()
    return connection.execute(sql).fetchone()[0], time.perf_counter() - start


def published(is_covering: bool) -> None:
    gaps, times = [], []
    for file, k, radius, best, _ in read("best_known.csv").itertuples(index=False):
        if file.startswith("pmed") == is_covering:
            continue
        if is_covering:
            connection = connect(places=read(file))
            connection.execute("SELECT lnn_create('places', 'p=1')")
            total, options = "max(total)", f"'radius={radius}', 'weight=people'"
        else:
            links = read(file)
            connection = connect(
                links=links, places=pd.DataFrame({"node": np.union1d(links.source, links.target)})
            )
            connection.execute("SELECT lnn_create('places', 'p=1', 'network=links', 'node=node')")
            total, options = "min(total)", "'radius=1e6', 'objective=distance'"
        found, seconds = timed(
            connection,
            f"SELECT {total} FROM lnn_choose(NULL, 'places', 'places', 'k={k}', {options})",
        )
        gaps.append(round((best - found if is_covering else found - best) / best * 100, 9))
        times.append(seconds)
        print(
            f"{file} k={k}: {found:.0f} against {best}, {gaps[-1]:.3f}% short, in {seconds:.2f} s"
        )
    print(
        f"{sum(gap <= 0 for gap in gaps)} of {len(gaps)} reach the best known; "
        f"{statistics.mean(gaps):.3f}% short on average and {max(gaps):.3f}% at worst; "
        f"median {statistics.median(times):.2f} s, at worst {max(times):.2f} s"
    )


def ambulances() -> None:
    minutes = read("utrecht_minutes.csv")
    bases = pd.DataFrame({"id": minutes.site.unique()})
    connection = connect(minutes=minutes, bases=bases, zones=read("utrecht_postcodes.csv"))
    connection.execute("SELECT lnn_create('bases', 'p=0.4', 'costs=minutes', 'costs.cost=minutes')")
    for k in (20, 23, 24):
        options = f"'k={k}', 'most={k}', 'radius=12', 'weight=share'"
        found, seconds = timed(
            connection, f"SELECT max(total) FROM lnn_choose(NULL, 'bases', 'zones', {options})"
        )
        print(f"Utrecht k={k}: {found:.6f} in {seconds:.2f} s")


def new_york(copies: int) -> dict[str, pd.DataFrame]:
    """The city, repeated to the east with its own ids."""
    stations = pd.read_csv(DATA / "bikes.csv")[["lon", "lat", "p_ebike"]].rename(
        columns={"p_ebike": "p"}
    )
    tables = {
        "stations": stations,
        "lots": read("candidates.csv").drop(columns="id"),
        "homes": read("homes.csv.gz"),
    }
    return {
        name: pd.concat([table.assign(lon=table.lon + copy) for copy in range(copies)])
        for name, table in tables.items()
    }


def indexed(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.execute("SELECT lnn_create('stations'), lnn_create('lots')")
    return connection


def within(homes: pd.DataFrame, sites: pd.DataFrame) -> Any:
    def tree(table: pd.DataFrame) -> Any:
        lon, lat = np.radians(table.lon), np.radians(table.lat)
        return spatial.KDTree(
            np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        )

    pairs = tree(homes).sparse_distance_matrix(
        tree(sites), 2 * np.sin(200 / EARTH), output_type="ndarray"
    )
    return sparse.csr_array(
        (np.ones(len(pairs)), (pairs["i"], pairs["j"])), shape=(len(homes), len(sites))
    )


def by_highs(stations: pd.DataFrame, lots: pd.DataFrame, homes: pd.DataFrame, k: int) -> float:
    """Daskin's model, with the homes that have the same lots merged. All lots have one p."""
    absence = np.exp(
        within(homes, stations) @ np.log(np.maximum(1 - stations.p.to_numpy(), 1e-300))
    )
    reach, p = within(homes, lots), lots.p.iloc[0]
    keys = reach @ np.random.default_rng(1).integers(2**40, size=len(lots))
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    weights, reach = np.bincount(group, homes.people * absence), reach[first]
    reach, weights = reach[weights > 1e-9], weights[weights > 1e-9]
    # A variable for each group's first, second, ... lot.
    counts = np.minimum(np.diff(reach.indptr), k)
    owner = np.repeat(np.arange(len(counts)), counts)
    order = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
    levels = sparse.csr_array(
        (np.ones(len(owner)), (owner, np.arange(len(owner)))), shape=(len(counts), len(owner))
    )
    is_lot = np.r_[np.ones(len(lots)), np.zeros(len(owner))]
    result = optimize.milp(
        np.r_[np.zeros(len(lots)), -weights[owner] * p * (1 - p) ** order],
        integrality=is_lot,
        bounds=optimize.Bounds(0, 1),
        constraints=[
            optimize.LinearConstraint(sparse.hstack([-reach, levels]), ub=0),
            optimize.LinearConstraint(is_lot, k, k),
        ],
    )
    return -float(result.fun or 0)


def city() -> None:
    tables = new_york(1)
    connection = indexed(connect(**tables))
    nested = """
        SELECT sum(loss) FROM (
          SELECT n.id, sum(h.people * n.probability * (1 - (
            SELECT lnn_any(o.probability) FROM lnn_nearest('stations', h.lon, h.lat) o
            WHERE o.radius = 400 AND o.excluding = n.id))) AS loss
          FROM homes h, lnn_nearest('stations', h.lon, h.lat) n
          WHERE n.radius = 400 GROUP BY n.id)"""

    def highs() -> tuple[float, float]:
        start = time.perf_counter()
        return by_highs(**tables, k=20), time.perf_counter() - start

    choose = f"SELECT sum(gain) FROM lnn_choose('stations', 'lots', {CITY}, 'k=20')"
    impact = f"SELECT sum(loss) FROM lnn_impact('stations', {CITY})"
    for name, ours, peer in [
        ("20 lots, HiGHS", choose, highs),
        ("impact, nested SQL", impact, lambda: timed(connection, nested)),
    ]:
        rounds = np.array([[timed(connection, ours), peer()] for _ in range(3)])
        (found, seconds), (right, theirs) = np.median(rounds, axis=0)
        print(
            f"{name}: {found:.1f} in {seconds:.3f} s "
            f"against {right:.1f} in {theirs:.3f} s ({theirs / seconds:.1f}x)"
        )


def choose_in(path: str, k: int) -> tuple[float, float, float]:
    """The gain, the seconds, and the megabytes that the process grows by."""
    connection = connect(path)
    connection.execute("SELECT lnn('stations', 0, 0), lnn('lots', 0, 0)")
    Path("/proc/self/clear_refs").write_text("5")
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    sql = f"SELECT sum(gain) FROM lnn_choose('stations', 'lots', {CITY}, 'k={k}')"
    gain, seconds = timed(connection, sql)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return (
        gain,
        statistics.median([seconds, timed(connection, sql)[1], timed(connection, sql)[1]]),
        (peak - before) / 1e6,
    )


def cities() -> None:
    results = []
    for copies in (1, 10):
        with (
            tempfile.TemporaryDirectory() as folder,
            multiprocessing.get_context("spawn").Pool(1) as process,
        ):
            indexed(connect(f"{folder}/city.db", **new_york(copies))).close()
            results.append(process.apply(choose_in, (f"{folder}/city.db", 20 * copies)))
        print("{} cities: a gain of {:.0f} in {:.3f} s and {:.0f} MB".format(copies, *results[-1]))
    print(
        "ten against one: {:.2f} times the gain, {:.1f} the time, {:.1f} the memory".format(
            *np.divide(results[1], results[0])
        )
    )


PARTS: dict[str, Callable[[], None]] = {
    "covering": lambda: published(is_covering=True),
    "medians": lambda: published(is_covering=False),
    "ambulances": ambulances,
    "city": city,
    "cities": cities,
}

if __name__ == "__main__":
    for part in sys.argv[3:] or PARTS:
        PARTS[part]()
