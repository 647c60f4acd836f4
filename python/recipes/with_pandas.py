"""Sites from a DataFrame, answers into a DataFrame.

Usage: python with_pandas.py STATIONS.csv
"""

import sqlite3
import sys

import pandas as pd

import sqlite_lnn

stations = pd.read_csv(sys.argv[1])
homes = pd.DataFrame({"lon": [4.88, 4.91], "lat": [52.36, 52.38]})

connection = sqlite3.connect("city.db")
sqlite_lnn.load(connection)
stations.to_sql("stations", connection, index=False, if_exists="replace")
connection.execute("SELECT lnn_create('stations')")
homes["before"] = sqlite_lnn.query(connection, "stations", homes[["lon", "lat"]]).id

# Those stations run empty. pandas drops the table, and its triggers with it. The next answers are
# right all the same; repeating lnn_create brings back the triggers, and so the speed.
stations.loc[stations["id"].isin(homes["before"]), "p"] = 0.0
stations.to_sql("stations", connection, index=False, if_exists="replace")
homes["after"] = sqlite_lnn.query(connection, "stations", homes[["lon", "lat"]]).id
connection.execute("SELECT lnn_create('stations')")

print(homes.to_csv(index=False), end="")
