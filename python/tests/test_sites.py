"""`Sites`, against the definitions worked out by brute force."""

import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import geopandas as gpd
import networkx as nx
import numpy as np
import osmnx as ox
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from sqlite_lnn import Answers, Sites

UTM = 32631
CORNER = np.array([628_000.0, 5_803_000.0])


def scattered(count, seed, **columns):
    rng = np.random.default_rng(seed)
    points = shapely.points(CORNER + 2000 * rng.random((count, 2)))
    values = {name: most * rng.random(count) for name, most in columns.items()}
    return gpd.GeoDataFrame(
        values, [f"{seed}-{row}" for row in range(count)], geometry=points, crs=UTM
    )


@pytest.fixture
def stations():
    return scattered(40, 1, uptime=1)


@pytest.fixture
def homes():
    return scattered(200, 2, people=9)


def distances(points, sites):
    return shapely.distance(points.geometry.to_numpy()[:, None], sites.geometry.to_numpy())


def likelinesses(far, p):
    return p * np.where(far[:, None, :] < far[:, :, None], 1 - p, 1).prod(axis=2)


def covered(far, p, radius):
    return 1 - np.where(far <= radius, 1 - p, 1).prod(axis=1)


def test_join_ranks_the_sites_within_the_radius(stations, homes):
    joined = Sites(stations, p="uptime").join(homes, k=3, radius=200)
    far = distances(homes, stations)
    odds = np.where(far <= 200, likelinesses(far, stations.uptime.to_numpy()), 0)
    assert isinstance(joined, gpd.GeoDataFrame) and joined.crs == homes.crs
    assert list(joined.columns) == [
        *homes,
        "id",
        "likeliness",
        "distance",
        "probability",
        "rank",
        "uptime",
    ]
    assert list(joined.index.unique()) == list(homes.index)
    for row, label in enumerate(homes.index):
        best, found = np.argsort(-odds[row])[: min(3, (odds[row] > 0).sum())], joined.loc[[label]]
        assert len(found) == max(1, len(best))
        found = found.dropna()
        assert list(found["id"]) == list(stations.index[best])
        assert list(found["rank"]) == list(range(1, len(best) + 1))
        assert_allclose(found["likeliness"], odds[row, best])
        assert_allclose(found["distance"], far[row, best])
        assert_allclose(found[["probability", "uptime"]].T, [stations.uptime.iloc[best]] * 2)
    assert joined["id"].isna().any() and (joined["rank"] == 3).any()


def test_the_measures_are_series_under_the_points_labels():
    sites = Sites(pd.DataFrame({"x": [1, 2, 3], "p": [0.4, 0.5, 0.9]}))
    points = pd.DataFrame({"x": [0, None]}, ["here", "nowhere"])
    for found, name, value in [
        (sites.coverage(points, 2), "coverage", 0.7),
        (sites.at_least(points, np.int64(2), 3), "at_least", 0.65),
        (sites.reach(points, 0.9), "reach", 3),
        (sites.reach(points, 1), "reach", np.nan),
        (sites.expected_distance(points, 10), "expected_distance", 2.11),
    ]:
        assert_series_equal(found, pd.Series([value, np.nan], points.index, name=name))
    assert sites.cells()[["lo", "hi"]].to_numpy().tolist() == [
        [-np.inf, 1.5],
        [1.5, 2.5],
        [2.5, np.inf],
    ]


@pytest.mark.parametrize("own", [UTM, 4326, 4258, 3857, 28992])
@pytest.mark.parametrize("theirs", [UTM, 4326, 3857])
def test_any_two_systems_give_metres(stations, homes, own, theirs):
    joined = Sites(stations.to_crs(own), p="uptime").join(homes.to_crs(theirs))
    far = distances(homes, stations)[range(len(homes)), stations.index.get_indexer(joined["id"])]
    assert joined.crs == theirs
    assert_allclose(joined["distance"], far, rtol=0.005)


def test_each_kind_of_input_gets_its_kind_of_result(stations, homes):
    sites = Sites(stations, p="uptime")
    expected = covered(distances(homes, stations), stations.uptime.to_numpy(), 300)
    array = homes.get_coordinates().to_numpy()
    degrees = homes.to_crs(4326).get_coordinates().set_axis(["Longitude", "Latitude"], axis=1)
    for points in [homes.geometry, homes.buffer(5), homes.get_coordinates(), degrees]:
        assert_series_equal(
            sites.coverage(points, 300), pd.Series(expected, homes.index, name="coverage")
        )
        assert isinstance(sites.join(points), gpd.GeoDataFrame) == hasattr(points, "crs")
    for points in [array, array.tolist(), homes.geometry.to_numpy()]:
        assert isinstance(sites.coverage(points, 300), np.ndarray)
        assert_allclose(sites.coverage(points, 300), expected)
    found = sites.join(array, k=2)
    assert isinstance(found, Answers) and list(found.id[:, 0]) == list(sites.join(homes)["id"])
    bare = Sites(stations.get_coordinates().to_numpy(), p=stations.uptime.to_numpy())
    assert list(stations.index[bare.join(array).id]) == list(found.id[:, 0])
    assert_allclose(bare.impact(array, 300)["loss"], sites.impact(homes, 300)["loss"])
    assert bare.choose(array, array, 2, 300, p=1)["rank"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "labels",
    [
        [30, 10, 20],
        pd.date_range("2020", periods=3),
        pd.MultiIndex.from_arrays([[1, 1, 2], list("aba")]),
    ],
)
def test_any_labels_come_back_and_shared_names_are_told_apart(labels):
    frame = pd.DataFrame({"x": [1, 5, 9], "p": [1, 1, None], "id": list("abc")}, labels)
    joined = Sites(frame).join(pd.DataFrame({"x": [8, 0], "id": [7, 7]}, [0, 0]))
    assert list(joined["id"]) == [frame.index[1], frame.index[0]]
    assert joined[["x_left", "id_left", "x_right", "id_right"]].to_numpy().tolist() == [
        [8, 7, 5, "b"],
        [0, 7, 1, "a"],
    ]
    assert_series_equal(
        Sites(frame).impact([4], 2)["loss"], pd.Series([0, 1, None], labels, float, "loss")
    )


def test_missing_geometry_keeps_its_row(stations, homes):
    homes.loc[["2-0", "2-1"], "geometry"] = [None, shapely.Point()]
    stations.loc["1-0", "geometry"] = None
    sites = Sites(stations.to_crs(4326), p="uptime")
    assert repr(sites) == "<Sites: 39 with great-circle distance, 1 skipped>"
    for found in [sites.coverage(homes, 300), sites.join(homes)["likeliness"]]:
        assert list(found.index[found.isna()]) == ["2-0", "2-1"]
    assert len(sites.join(homes[:0], k=2)) == len(sites.coverage(homes[:0], 1)) == 0
    assert Sites(stations[:0], p="uptime").join(homes)["id"].isna().all()


def test_bad_values_name_their_label(stations, homes):
    sites, degrees = Sites(stations, p="uptime"), Sites(stations.to_crs(4326), p=0.5)
    stations.loc["1-7", "uptime"], homes.loc["2-9", "people"] = 1.2, -1
    odd = pd.DataFrame({"lon": [4, 4], "lat": [52, 152]}, ["fine", "odd"])
    for attempt, words in [
        (lambda: Sites(stations, p="uptime"), r"sites.loc\['1-7'\].*uptime = 1.2"),
        (lambda: Sites(stations, p="up"), "no column 'up'"),
        (lambda: Sites(stations), "probability"),
        (lambda: Sites(pd.concat([stations, stations]), p=1), "label '1-0'"),
        (lambda: Sites(stations.to_crs(4326).set_crs(None, allow_override=True), p=1), "crs=4326"),
        (lambda: Sites([[0, 0]], p=1).join(homes), "give Sites a crs="),
        (lambda: degrees.join(odd), r"points.loc\['odd'\].*latitude"),
        (lambda: degrees.join(odd.assign(lat=["52", "north"])), "'odd'.*north"),
        (lambda: sites.impact(homes, 300, "people"), r"points.loc\['2-9'\].*-1"),
        (lambda: sites.coverage(homes, -1), "radius"),
        (lambda: sites.coverage(homes, np.nan), "NaN"),
        (lambda: sites.join(np.zeros((2, 3))), "expected 2 coordinates, found 3"),
    ]:
        with pytest.raises(ValueError, match=words):
            attempt()
    with pytest.raises(TypeError, match="radius"):
        Sites(stations, p=1, radius=3)
    assert sites.impact(homes, 300)["uptime"].max() < 1


@pytest.mark.parametrize("crs", [UTM, 4326, 3857])
def test_cells_tile_the_clip_and_hold_the_points_of_their_sites(stations, homes, crs):
    district = gpd.GeoSeries([shapely.Point(CORNER + 1000).buffer(800)], crs=UTM)
    sites = Sites(stations.to_crs(crs), p="uptime")
    cells = sites.cells(clip=district)
    assert cells.crs == crs and list(cells.columns) == ["uptime", "area", "geometry"]
    assert_allclose(cells["area"], cells.to_crs(UTM).area, rtol=0.005)
    assert_allclose(cells["area"].sum(), district.area.sum(), rtol=0.005)
    inside = sites.join(homes).to_crs(crs).sjoin(cells[["geometry"]])
    assert len(inside) > 50 and list(inside["id"]) == list(inside["index_right"])
    assert len(sites.cells()) >= len(cells)


def test_impact_and_choice_are_differences_of_coverage(stations, homes):
    def total(sites):
        return covered(distances(homes, sites), sites.uptime.to_numpy(), 300) @ homes.people

    sites, lots = Sites(stations, p="uptime"), scattered(7, 3, uptime=1)
    impact = sites.impact(homes.to_crs(4326), radius=300, weight="people")
    assert isinstance(impact, gpd.GeoDataFrame) and impact.index.equals(stations.index)
    losses = [total(stations) - total(stations.drop(label)) for label in stations.index]
    assert_allclose(impact["loss"], losses, atol=1e-9)
    assert_allclose(impact["demand"].sum(), total(stations))

    chosen = sites.choose(lots.to_crs(3857), homes, k=2, radius=300, weight="people")
    pairs = {
        (a, b): total(pd.concat([stations, lots.loc[[a, b]]]))
        for a in lots.index
        for b in lots.index
        if a < b
    }
    assert tuple(sorted(chosen.index)) == max(pairs, key=pairs.get)
    assert_allclose(chosen["total"].iloc[-1], max(pairs.values()))
    assert chosen.crs == 3857 and list(chosen["rank"]) == [1, 2]


def test_the_edges_of_osmnx_are_a_network():
    rng, graph = np.random.default_rng(4), nx.MultiDiGraph(crs=f"EPSG:{UTM}")
    for node in range(36):
        graph.add_node(10**10 + node, x=CORNER[0] + node % 6 * 100, y=CORNER[1] + node // 6 * 100)
    for a, b in nx.grid_2d_graph(6, 6).edges:
        ends = [10**10 + 6 * row + place for row, place in rng.permutation([a, b]).tolist()]
        tags = {
            "osmid": [1, 2],
            "oneway": bool(rng.random() < 0.3),
            "length": 100.0,
            "time": 1 + rng.random(),
        }
        graph.add_edges_from([ends] if tags["oneway"] else [ends, ends[::-1]], **tags)
    nodes, edges = ox.graph_to_gdfs(graph)
    stations = nodes[::5].assign(p=rng.random(8), at=nodes.index[::5])
    costs = dict(nx.all_pairs_dijkstra_path_length(graph, weight="time"))
    far = np.array(
        [[costs[node].get(site, np.inf) for site in stations.index] for node in nodes.index]
    )
    expected = covered(far, stations.p.to_numpy(), 4)

    sites = Sites(stations, network=edges, cost="time")
    assert_allclose(sites.coverage(nodes, 4), expected)
    assert_allclose(sites.impact(nodes, 4)["demand"].sum(), expected.sum())
    assert_allclose(
        Sites(stations, network=edges, node="at", cost="time").coverage(nodes, 4), expected
    )
    streets = Sites(stations, network=edges.to_crs(4326)).cells()
    assert_allclose(streets["length"], streets.geometry.length)
    assert set(streets.geom_type) == {"MultiLineString"}


def test_a_table_of_costs_goes_by_labels():
    costs = pd.DataFrame(
        {"zip": ["01", "01", "02", "02"], "site": ["A", "B", "A", "C"], "cost": [11, 6, 14, 3]}
    )
    sites = Sites(pd.DataFrame({"p": [0.9, 0.6]}, ["A", "B"]), costs=costs, origin="zip")
    homes = pd.DataFrame({"zip": ["01", "02", None], "weight": [10, 20, 30]})
    for points in [homes, homes.set_index("zip"), homes["zip"], ["01", "02", None]]:
        assert_allclose(sites.coverage(points, 12), [0.96, 0, np.nan])
    with pytest.raises(ValueError, match="column 'zip' or in the index"):
        sites.coverage(homes[["weight"]], 12)
    with pytest.raises(ValueError, match="no site's id is in the column site"):
        Sites(pd.DataFrame({"id": ["A", "B"], "p": 0.5}), costs=costs, origin="zip")
    assert list(sites.join(homes)["id"][:2]) == ["B", "A"]
    assert list(sites.choose(pd.DataFrame({"p": [0.5]}, ["C"]), homes, 1, 12)["gain"]) == [10]


def test_one_geometry_is_a_point_and_a_path_is_refused():
    sites = Sites([[1000, 0]], p=0.5)
    assert list(sites.coverage(shapely.Point(1000, 1), 2)) == [0.5]
    with pytest.raises(TypeError, match="read the file"):
        Sites([[1000, 0]], p=0.5, network="streets.geojson")


def test_it_pickles_and_serves_threads_and_dask(stations, homes):
    sites = Sites(stations, p=stations.uptime[::-1])
    assert_frame_equal(pickle.loads(pickle.dumps(sites)).join(homes), sites.join(homes))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: sites.impact(homes, 300)["loss"].sum(), range(8)))) == 1
    points = homes.get_coordinates()
    parts = dd.from_pandas(points, npartitions=2, sort=False)
    shipped = parts.map_partitions(sites.coverage, 300, meta=("coverage", float))
    assert_allclose(shipped.compute(scheduler="processes"), sites.coverage(points, 300))


def test_ctrl_c_stops_work_that_would_take_hours(stations, homes):
    # A job in the background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sites, rng = Sites(stations, p="uptime"), np.random.default_rng(5)
    crowd = Sites(rng.random((100_000, 2)), p=0.5)
    for work in [
        lambda: sites.choose(homes, homes, 20, 300, p=0.5, effort=1e6),
        lambda: crowd.at_least(rng.random((100_000, 2)), 50_000, 9),
    ]:
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            work()
    assert len(sites.choose(homes, homes, 2, 300, p=0.5)) == 2


def test_it_needs_nothing_of_the_standard_sqlite3_and_the_rest_needs_no_geopandas():
    for script in [
        "import sqlite3, sqlite_lnn; del sqlite3.connect; sqlite_lnn.Sites([1], 1).join([0])",
        "import sys, sqlite_lnn; assert 'pandas' not in sys.modules",
    ]:
        assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["x", "Y"])
def test_odd_labels_and_names_change_no_answer(name):
    stations = scattered(2, 1).assign(**{name: ["0.5", "true"]}, docks=[3, 4])
    points = stations[["geometry"]].set_axis([10.5, 20.5])
    sites = Sites(stations, p=name)
    joined = sites.join(points, radius=1)
    assert_allclose(joined[["distance", "probability", "docks"]], [[0, 0.5, 3], [0, 1, 4]])
    assert_allclose(sites.coverage(points, 1), [0.5, 1])
