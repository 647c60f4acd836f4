"""Ships a database and its cache to every worker, and maps partitions of points over them.

Usage: python with_dask.py FOLDER POINTS.csv
FOLDER holds city.db, with the dataset "stations", and its cache city.db-lnn.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster, UploadDirectory, get_worker

import sqlite_lnn


def answer(points: pd.DataFrame, folder: str) -> pd.DataFrame:
    # UploadDirectory unpacks into the worker's nanny's folder, which holds the worker's own.
    database = Path(get_worker().local_directory).parent / folder / "city.db"
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        sqlite_lnn.load(connection)
        found = sqlite_lnn.query(connection, "stations", points[["lon", "lat"]])
    station = pd.array(found.id.tolist(), dtype="Int64")
    return points.assign(station=station, likeliness=found.likeliness.filled(0.0))


def main(folder: Path, points_file: str) -> None:
    # Client("tcp://scheduler:8786") would run the same on a real cluster.
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        client.register_plugin(UploadDirectory(str(folder), mode="workers"))
        points = dd.read_csv(points_file).repartition(npartitions=8)
        meta = {**points.dtypes.to_dict(), "station": "Int64", "likeliness": "float64"}
        answers = points.map_partitions(answer, folder.name, meta=meta).compute()
    print(answers.to_csv(index=False), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
