"""Two builds of the extension side by side, through SQL: queries, writes and cold starts.

Usage: two_builds.py OLD NEW [queries] [smooth] [odd] [writes] [cold]
"""

import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

BUILDS = sys.argv[1:3]
FOLDER = tempfile.TemporaryDirectory()
ODDS = "SELECT sum(id + likeliness + distance) FROM points, {}('s', x, y) WHERE {}"
QUERIES = {
    "lnn": "SELECT sum(lnn('s', x, y)) FROM points WHERE",
    "top 1 with odds": ODDS.format("lnn", "k = 1 AND"),
    "top 3": ODDS.format("lnn", "k = 3 AND"),
    "top 10": ODDS.format("lnn", "k = 10 AND"),
    "lnn_pareto": ODDS.format("lnn_pareto", ""),
    "lnn_coverage": "SELECT sum(lnn_coverage('s', 0.01, x, y)) FROM points WHERE",
    "lnn_at_least": "SELECT sum(lnn_at_least('s', 2, 0.01, x, y)) FROM points WHERE",
    "lnn_reach": "SELECT sum(lnn_reach('s', 0.9, x, y)) FROM points WHERE",
    "lnn_expected_distance": "SELECT sum(lnn_expected_distance('s', 1e9, x, y)) FROM points WHERE",
}
SMOOTH = {
    "slope": "0.05 * x",
    "logistic": "1 / (1 + exp(-20 * (x - 0.5)))",
    "hotspot": "0.9 * exp(-(pow(x - 0.5, 2) + pow(y - 0.5, 2)) / 0.02)",
}
FIRST_ANSWER = """
import sqlite3, sys, time
def held(): return int(open('/proc/self/statm').read().split()[1]) * 4096
db = sqlite3.connect(sys.argv[1]); db.enable_load_extension(True); db.load_extension(sys.argv[2])
start, before = time.perf_counter(), held()
db.execute(sys.argv[3]).fetchall()
print(time.perf_counter() - start, held() - before)
"""


class Side:
    """One build's own database, with the table `s` of uniform sites and the table `points`."""

    def __init__(self, build: str, sites: int, p: str = "p") -> None:
        self.build, self.path = build, Path(tempfile.mkdtemp(dir=FOLDER.name)) / "sites.db"
        self.db, random = self.connect(), np.random.default_rng(1)
        self.db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;"
            "CREATE TABLE s(id INTEGER PRIMARY KEY, x REAL, y REAL, p REAL);"
            "CREATE TABLE points(n INTEGER PRIMARY KEY, x REAL, y REAL); BEGIN"
        )
        rows, points = random.random((sites, 3)).tolist(), random.random((100_000, 2)).tolist()
        self.db.executemany("INSERT INTO s VALUES (NULL, ?, ?, ?)", rows)
        self.db.executemany("INSERT INTO points VALUES (NULL, ?, ?)", points)
        self.db.execute(f"UPDATE s SET p = {p}").execute("COMMIT")

    def connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        db.enable_load_extension(True)
        db.load_extension(self.build)
        return db

    def seconds(self, sql: str) -> float:
        start = time.perf_counter()
        self.db.execute(sql).fetchall()
        return time.perf_counter() - start

    def cold(self, sql: str, **environment: str) -> list[float]:
        """The seconds and bytes of a new process's first answer."""
        command = [sys.executable, "-c", FIRST_ANSWER, str(self.path), self.build, sql]
        printed = subprocess.check_output(command, env=os.environ | environment)
        return [float(word) for word in printed.split()]


def pair(sites: int, p: str = "p", *script: str) -> list[Side]:
    sides = [Side(build, sites, p) for build in BUILDS]
    for side in sides:
        side.db.executescript(";".join(script or ["SELECT lnn_create('s')"]))
    return sides


def compare(
    name: str, sides: Sequence[Side], time: Callable[[Side], float], turns: int = 7
) -> None:
    old, new = np.median([[time(side) for side in sides] for _ in range(turns)], axis=0)
    print(f"| {name} | {1e6 * old:,.3f} µs | {1e6 * new:,.3f} µs | {old / new:.2f} |", flush=True)


def statement(name: str, sides: Sequence[Side], sql: str, turns: int = 5) -> None:
    compare(name, sides, partial(Side.seconds, sql=sql), turns)


def rows(name: str, sides: Sequence[Side], select: str) -> None:
    """The time of a row, in statements of about 50 ms that must agree."""
    count = min(100_000, int(0.05 * 200 / sides[0].seconds(f"{select} n <= 200")) + 1)
    sql = f"{select} n <= {count}"
    old, new = (side.db.execute(sql).fetchone() for side in sides)
    np.testing.assert_allclose(new, old, rtol=1e-9)
    compare(name, sides, lambda side: side.seconds(sql) / count)


def queries() -> None:
    for sites, p in [(16_000, "p"), (100_000, "p"), (100_000, "0.07 * p"), (1_000_000, "p")]:
        sides = pair(sites, p)
        for name, select in QUERIES.items():
            rows(f"{name}, {sites:,} sites, {p}", sides, select)


def smooth() -> None:
    for name, p in SMOOTH.items():
        sides = pair(100_000, p)
        rows(f"lnn, {name}", sides, QUERIES["lnn"])
        statement(f"lnn_rebuild, {name}", sides, "SELECT lnn_rebuild('s')", 3)


def odd() -> None:
    sides = pair(1_000_000)
    for order in ["distance", "distance, id"]:
        nearest = f"SELECT id FROM lnn_nearest('s', 0.5, 0.5) ORDER BY {order} LIMIT 1"
        statement(f"ORDER BY {order}", sides, nearest)
    sides = pair(1_000_000, "p", "UPDATE s SET x = 0, y = 0", "SELECT lnn_create('s')")
    for call in ["lnn('s', 1, 1)", "lnn_reach('s', 0.9, 1, 1)", "sum(p) FROM s"]:
        statement(f"{call}, coincident", sides, f"SELECT {call}")
    for collation in ["BINARY", "NOCASE"]:
        table = f"CREATE TABLE t(id TEXT COLLATE {collation}, x, y, p)"
        fill = "INSERT INTO t SELECT 'a' || id, x, y, p FROM s"
        sides = pair(100_000, "p", table, fill, "SELECT lnn_create('t')")
        ids = ", ".join(f'"a{number}"' for number in range(1, 501))
        among = f"SELECT id FROM lnn('t', 0, 0) WHERE k = 1 AND among = '[{ids}]'"
        statement(f"among 500, {collation}", sides, among)
    for count in [120, 400]:
        creates = (f"SELECT lnn_create('s', 'name=d{number}')" for number in range(count))
        each = [f"SELECT lnn('d{number}', 0, 0)" for number in range(count)]
        turn = partial(lambda all, side: statistics.mean(map(side.seconds, all)), each)
        compare(f"{count} datasets in turn", pair(100, "p", *creates), turn)


def writes() -> None:
    def slowest(side: Side) -> float:
        side.db.execute("UPDATE s SET p = p / 2 WHERE id = 7")
        chunks = (f"{QUERIES['lnn']} n BETWEEN {n} AND {n + 999}" for n in range(1, 100_000, 1000))
        return max(map(side.seconds, list(chunks) * 60))

    def threads(count: int, side: Side) -> float:
        connections = [side.connect() for _ in range(count)]
        for db in connections:
            db.execute("SELECT lnn('s', 0, 0)").fetchall()
        side.db.execute("UPDATE s SET p = 1 - p WHERE id % 80 = 0")
        start = time.process_time()
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda db: db.execute("SELECT lnn('s', 0, 0)").fetchall(), connections))
        return time.process_time() - start

    sides = pair(1_000_000)
    statement("lnn_rebuild of a million", sides, "SELECT lnn_rebuild('s')", 3)
    compare("the slowest 1,000 of 6 million queries after a write", sides, slowest, 3)
    for count in [1, 16]:
        compare(f"CPU of {count} threads after 12,500 writes", sides, partial(threads, count), 3)


def cold() -> None:
    sides, first = pair(1_000_000), "SELECT lnn('s', 0, 0)"
    compare("first answer from the cache", sides, lambda side: side.cold(first)[0])
    compare("with none", sides, lambda side: side.cold(first, LNN_CACHE_DIR="off")[0])
    seventh = "SELECT lnn('s', 7, 0, 0)"
    for count in [100, 100_000]:
        divide = f"ALTER TABLE s ADD part; UPDATE s SET part = id % {count}"
        sides = pair(1_000_000, "p", divide, "SELECT lnn_create('s', 'partition=part')")
        compare(f"one of {count:,} partitions", sides, lambda side: side.cold(seventh)[0])
        old, new = (side.cold(seventh)[1] / 1e6 for side in sides)
        print(f"| its memory | {old:.0f} MB | {new:.0f} MB | {old / new:.2f} |")


print("| measure | old | new | times faster |\n| --- | --: | --: | --: |")
for part in [queries, smooth, odd, writes, cold]:
    if part.__name__ in sys.argv[3:] or not sys.argv[3:]:
        part()
