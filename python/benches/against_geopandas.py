"""Times building `Sites` and joining points, beside geopandas' `sjoin_nearest`."""

import time
from collections.abc import Callable
from functools import partial

import geopandas as gpd
import numpy as np

from sqlite_lnn import Sites


def scattered(count: int, seed: int) -> gpd.GeoDataFrame:
    x, y, p = np.random.default_rng(seed).random((3, count))
    points = gpd.points_from_xy(6e5 + 3e4 * x, 58e5 + 3e4 * y)
    return gpd.GeoDataFrame({"p": p}, geometry=points, crs=32631)


def ours(sites: gpd.GeoDataFrame, points: gpd.GeoDataFrame) -> object:
    return Sites(sites).join(points)


def theirs(sites: gpd.GeoDataFrame, points: gpd.GeoDataFrame) -> object:
    # The copy has no index yet.
    return points.sjoin_nearest(sites.copy(), distance_col="distance")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


print("| sites | points | `Sites` and `join` | `sjoin_nearest` | times faster |")
print("| --- " * 5 + "|")
for counts in [(s, p) for s in (100, 2_000, 100_000) for p in (100_000, 1_000_000)]:
    frames = [scattered(count, seed) for seed, count in enumerate(counts)]
    turns = [[seconds(partial(join, *frames)) for join in (ours, theirs)] for _ in range(5)]
    own, other = np.median(turns, axis=0)
    print(f"| {counts[0]:,} | {counts[1]:,} | {own:.3f} s | {other:.3f} s | {other / own:.1f} |")
