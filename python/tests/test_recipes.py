"""Each recipe, run as its reader would run it, against the installed package."""

import io
import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import pytest

RECIPES = Path(__file__).parents[1] / "recipes"
STATIONS = Path(__file__).parents[2] / "examples" / "stations.csv"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.delenv("LNN_CACHE_DIR", raising=False)


def run(*command):
    return subprocess.check_output(command, text=True, timeout=120)


def table(*command):
    return pd.read_csv(io.StringIO(run(*command)))


def ranking(stations, lon, lat):
    """The stations, most likely nearest first, straight from the definition."""
    east, north = np.radians(stations["lon"] - lon), np.radians(stations["lat"])
    here = np.radians(lat)
    haversine = (
        np.sin((north - here) / 2) ** 2 + np.cos(north) * np.cos(here) * np.sin(east / 2) ** 2
    )
    near = stations.iloc[np.argsort(haversine)]
    likeliness = near["p"] * (1 - near["p"]).cumprod().shift(fill_value=1)
    return near.assign(likeliness=likeliness).sort_values("likeliness", ascending=False)


@contextmanager
def server(*command):
    """Starts a server on a free loopback port, and gives a function that gets JSON from it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def get(path, **parameters):
        url = f"http://127.0.0.1:{port}/{path}?{urlencode(parameters)}"
        for _ in range(300):
            try:
                with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
                    return json.load(response)
            except URLError as error:
                if not isinstance(error.reason, ConnectionRefusedError) or process.poll():
                    raise
                time.sleep(0.1)
        raise TimeoutError(url)

    with subprocess.Popen([str(part).replace("PORT", str(port)) for part in command]) as process:
        try:
            yield get
        finally:
            process.terminate()


def test_pandas_answers_follow_a_replaced_table():
    homes = table("python", RECIPES / "with_pandas.py", STATIONS)
    stations = pd.read_csv(STATIONS)
    remaining = stations[~stations["id"].isin(homes["before"])]
    assert len(homes) == 2
    for home in homes.itertuples():
        assert home.before == ranking(stations, home.lon, home.lat)["id"].iloc[0]
        assert home.after == ranking(remaining, home.lon, home.lat)["id"].iloc[0]
    assert table("lnn", "info", "city.db")["tracked"].tolist() == [1]


def test_django_answers_follow_writes_and_a_migration_that_rebuilds_the_table(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(RECIPES / "with_django"))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "settings")
    run("django-admin", "migrate", "stations", "0001")
    stations = pd.read_csv(STATIONS)
    with closing(sqlite3.connect("city.db")) as plain:
        stations.to_sql("stations", plain, index=False, if_exists="append")
    expected = ranking(stations, 4.9, 52.37)["name"].tolist()

    with server("django-admin", "runserver", "--noreload", "127.0.0.1:PORT") as get:

        def names():
            return [name for name, _ in get("nearest", lon=4.9, lat=52.37)["stations"]]

        assert [names() for _ in range(20)] == [expected[:3]] * 20
        assert "0002_longer_names... OK" in run("django-admin", "migrate")
        assert names() == expected[:3]
        with closing(sqlite3.connect("city.db")) as plain, plain:
            plain.execute("DELETE FROM stations WHERE name = ?", expected[:1])
        remaining = stations[stations["name"] != expected[0]]
        assert names() == ranking(remaining, 4.9, 52.37)["name"].tolist()[:3]
    assert table("lnn", "info", "city.db")["tracked"].tolist() == [1]


def test_datasette_serves_queries_and_leaves_the_database_alone():
    run("lnn", "import", "city.db", STATIONS)
    database = Path("city.db")
    database.chmod(0o444)
    before = database.read_bytes()
    sql = "SELECT id, likeliness FROM lnn('stations', :lon, :lat) WHERE k = 3"
    with server(RECIPES / "with_datasette.sh", database, "PORT") as get:
        rows = get("city.json", sql=sql, lon=4.9, lat=52.37, _shape="array")
    expected = ranking(pd.read_csv(STATIONS), 4.9, 52.37)[:3]
    assert [row["id"] for row in rows] == expected["id"].tolist()
    assert [row["likeliness"] for row in rows] == pytest.approx(expected["likeliness"].tolist())
    assert database.read_bytes() == before


def test_dask_workers_answer_from_their_copies():
    Path("shipped").mkdir()
    run("lnn", "import", "shipped/city.db", STATIONS)
    assert Path("shipped/city.db-lnn").is_dir()
    points = np.random.default_rng(3).normal([4.9, 52.37], 0.02, (400, 2))
    pd.DataFrame(points, columns=["lon", "lat"]).to_csv("homes.csv", index=False)
    answers = table("python", RECIPES / "with_dask.py", "shipped", "homes.csv")
    stations = pd.read_csv(STATIONS)
    assert answers["station"].tolist() == [
        ranking(stations, *point)["id"].iloc[0] for point in points
    ]
