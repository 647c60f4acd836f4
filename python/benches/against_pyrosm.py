"""Walking distances from an OpenStreetMap extract, against the networks of pyrosm and OSMnx.

Usage: against_pyrosm.py LNN EXTRACT

It gives the command line each tool's export as it is, and compares the distance from some nodes
to others with NetworkX's on that tool's own graph. Then it does the same for the extract itself,
read by lnn's rules.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import osmnx as ox
import pandas as pd
import pyrosm

LNN, EXTRACT = sys.argv[1:]


def ours(folder: Path, *network: object) -> Any:
    sites, points = folder / "sites.csv", folder / "points.csv"
    command = [
        LNN,
        "query",
        sites,
        "--p",
        "0.01",
        "--points",
        points,
        "-k",
        "1000",
        "--network",
        *network,
    ]
    printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return pd.read_csv(io.BytesIO(printed)).set_index(["node", "id"]).distance


def compare(name: str, found: Any, right: Any) -> None:
    gaps = (found.reindex(right.index) - right).fillna(np.inf)
    print(
        f"{name}: {len(right)} pairs; median difference {gaps.abs().median():.3f} m; "
        f"{(gaps.abs() < 1).mean():.1%} within 1 m, "
        f"{(gaps <= -1).mean():.1%} shorter and {(gaps >= 1).mean():.1%} longer"
    )


def main(folder: Path) -> None:
    extract = pyrosm.OSM(EXTRACT)
    nodes, edges = extract.get_network("walking", nodes=True)
    graph = extract.to_graph(
        nodes, edges, graph_type="networkx", network_type="walking", simplify=False
    )
    simple = ox.simplify_graph(graph.copy())
    places = ox.graph_to_gdfs(simple, edges=False)[["x", "y"]].set_axis(["lon", "lat"], axis=1)
    sites, points = places.sample(50, random_state=1), places.sample(200, random_state=2)
    sites.to_csv(folder / "sites.csv", index_label="id")
    points.to_csv(folder / "points.csv", index_label="node")

    def distances(graph: Any) -> Any:
        lengths = {
            site: nx.shortest_path_length(graph, target=site, weight="length")
            for site in sites.index
            if site in graph
        }
        return pd.Series(
            {
                (node, site): lengths[site][node]
                for site in lengths
                for node in points.index
                if node in lengths[site]
            }
        )

    right = distances(graph)
    edges.to_file(folder / "pyrosm.gpkg")
    compare(
        "pyrosm's edges",
        ours(folder, folder / "pyrosm.gpkg", "--network-reverse-cost", "length"),
        right,
    )
    ox.save_graph_geopackage(simple, folder / "osmnx.gpkg", directed=True)
    compare("OSMnx's GeoPackage", ours(folder, folder / "osmnx.gpkg"), right)
    direct = ours(folder, EXTRACT)
    compare("the extract", direct, right)

    subprocess.run(
        [LNN, "import", folder / "city.db", EXTRACT, "--table", "streets"],
        check=True,
        capture_output=True,
    )
    kept = subprocess.run(
        [LNN, "sql", folder / "city.db", "SELECT DISTINCT way FROM streets"],
        check=True,
        capture_output=True,
    )
    ways = set(map(int, kept.stdout.split()[1:]))
    print(
        "only pyrosm has",
        edges[~edges.id.isin(ways)].drop_duplicates("id").highway.value_counts().to_dict(),
    )
    only = f"way NOT IN ({','.join(map(str, edges.id.unique()))})"
    kinds = f"SELECT highway, count(DISTINCT way) AS ways FROM streets WHERE {only} GROUP BY 1"
    print(
        "only lnn has",
        *subprocess.run(
            [LNN, "sql", folder / "city.db", kinds], check=True, capture_output=True, text=True
        ).stdout.split()[1:],
    )
    shared = graph.edge_subgraph(
        edge for edge, way in nx.get_edge_attributes(graph, "osmid").items() if way in ways
    )
    common = ours(folder, EXTRACT, "--network-where", f"NOT {only}")
    compare("the ways that both have", common, distances(shared))
    tags = pd.json_normalize([own or {} for own in nodes.tags]).set_axis(nodes.id)
    shut = tags.index[
        tags.barrier.notna() & tags.access.isin(["no", "private"])
        | tags.barrier.isin(["fence", "wall"])
    ]
    compare(
        "the same, with shut gates closed", common, distances(nx.restricted_view(shared, shut, []))
    )


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
