"""Sites from a data frame, and every query on them. The answers come from the SQL extension."""

from __future__ import annotations

import copy
import operator
from collections.abc import Hashable, Sequence
from typing import Any, Literal, overload

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS

from . import _cells
from ._batch import Answers, checked_k, pieces, rankings
from ._database import Database, Options
from ._frames import (
    Column,
    Labelled,
    Table,
    as_frame,
    beside,
    column,
    has_geometry,
    in_kind,
    is_labelled,
    numbers,
    without_geometry,
)
from ._places import Nodes, Positions, positions

Objective = Literal["coverage", "distance"]

_ID = "index_label"


class Sites:
    """Sites that may not be there. It keeps a copy of its inputs, so later changes do not reach it.

    Each input is a GeoDataFrame, a GeoSeries, a DataFrame with the usual column names, or an array
    with a row for each position. A site's id is its index label.

    Args:
        p: a column's name, a constant, or a value for each site. By default the column `p`.
        coords: the columns of the coordinates, where their names are not usual.
        crs: what the coordinates are, if the input does not say, or "none" for a bare plane.
        network: links to travel along, such as OSMnx's edges.
        costs: the cost from each origin to each site's label.
        node: the column with each site's node of the network, in place of a position.
        direction: "from_site" if it is the site that travels, as an ambulance does.
        links: the options of the network or the costs, such as `cost="travel_time"`.
    """

    def __init__(
        self,
        sites: Table,
        p: Column | None = None,
        *,
        coords: Sequence[str] | None = None,
        crs: Any = None,
        network: pd.DataFrame | None = None,
        costs: pd.DataFrame | None = None,
        node: str | None = None,
        direction: Literal["to_site", "from_site"] | None = None,
        **links: object,
    ) -> None:
        sites, p, network, costs = map(copy.copy, (sites, p, network, costs))  # type: ignore[assignment]
        named = {"coords": coords, "crs": crs, "network": network, "costs": costs, "node": node}
        self._inputs = {"sites": sites, "p": p, "direction": direction, **named, **links}
        self._database, self._frame = Database(), as_frame(sites)
        self._p = self._probabilities(self._frame, p)
        self._place: Positions | Nodes
        self.crs: CRS | None = self._frame.crs if has_geometry(self._frame) else None
        if crs is not None:
            self.crs = None if crs == "none" else CRS(crs)

        options: Options
        if costs is not None:
            places, options = self._frame[[]], {}
        elif node is not None:
            self._place = Nodes(node)
            places, options = column(self._frame, node, "node").to_frame(), self._place.options()
        else:
            places, declared = positions(self._frame, self._database, coords)
            self.crs = declared if crs is None else self.crs
            are_given = set(places) <= set(self._frame) and not has_geometry(self._frame)
            self._place = Positions(list(places.columns), self.crs, are_given)
            # Without options, the extension refuses undeclared x and y that look like degrees.
            is_doubtful = self.crs is crs is coords is None and places.shape[1] == 2
            options = {} if is_doubtful else self._place.options()
        self._travel = {"direction": direction, **self._links(network, costs, links)}
        found = self._create("sites", places, self._p, options)
        if costs is not None:
            self._place = Nodes(found["travel"]["ends"][0])

    def __getstate__(self) -> dict[str, Any]:
        return self._inputs

    def __setstate__(self, inputs: dict[str, Any]) -> None:
        Sites.__init__(self, **inputs)

    def __len__(self) -> int:
        return len(self._frame)

    def __repr__(self) -> str:
        ((sites, skipped, metric),) = self._database.rows(
            "SELECT sites, skipped, metric FROM lnn_info"
        )
        return f"<Sites: {sites} with {metric} distance, {skipped} skipped>"

    @overload
    def join(
        self, points: gpd.GeoDataFrame | gpd.GeoSeries, k: int = 1, radius: float = ...
    ) -> gpd.GeoDataFrame: ...
    @overload
    def join(self, points: Labelled, k: int = 1, radius: float = ...) -> pd.DataFrame: ...
    @overload
    def join(self, points: ArrayLike, k: int = 1, radius: float = ...) -> Answers: ...
    def join(self, points: Table, k: int = 1, radius: float = np.inf) -> Any:
        """Each point's k likeliest sites within the radius, most likely first.

        A frame gets a row for each point and rank, under the point's label: its own columns, `id`,
        `likeliness`, `distance`, `probability`, `rank` and the site's columns. A point without an
        answer keeps one row. An array gets `Answers`.
        """
        frame, k = as_frame(points), checked_k(k)
        k = min(k, max(1, len(self))) if is_labelled(points) else k
        places, question = self._place.of(frame, self._database), ("lnn", k, float(radius))
        found = rankings(lambda piece: self._ask(question, places.iloc[piece]), places.shape, k)
        missing, sites = np.ma.getmaskarray(found.id), np.full(found.id.shape, -1)
        sites[~missing] = _rows(self._frame.index, found.id.compressed())
        labels = self._frame.index.to_flat_index()
        if not is_labelled(points):
            ids = labels.to_numpy()[sites] if len(labels) else sites
            return found._replace(id=np.ma.MaskedArray(ids, mask=missing))

        kept = np.flatnonzero(~missing.reshape(-1, k) | (np.arange(k) == 0))
        sites = sites.ravel()[kept]
        # A site in an answer whose p is no number has the text "true".
        probabilities = pd.to_numeric(self._p, errors="coerce").fillna(1).clip(0, 1)
        results: dict[Hashable, Any] = {
            "id": pd.array(labels.to_numpy()).take(sites, allow_fill=True),
            "likeliness": found.likeliness.filled(np.nan).ravel()[kept],
            "distance": found.distance.filled(np.nan).ravel()[kept],
            "probability": np.append(probabilities, np.nan)[sites],
            "rank": pd.arrays.IntegerArray(kept % k + 1, sites < 0),
        }
        shared = set(frame.columns) | set(results)
        theirs = without_geometry(
            self._frame if is_labelled(self._inputs["sites"]) else self._frame[[]]
        )
        for name, values in theirs.items():
            own = values.array.take(sites, allow_fill=True)
            results[f"{name}_right" if name in shared else name] = own
        frame = frame.rename(columns={name: f"{name}_left" for name in theirs if name in frame})
        return beside(frame if k == 1 else frame.take(kept // k), results)

    @overload
    def coverage(self, points: Labelled, radius: float) -> pd.Series[float]: ...
    @overload
    def coverage(self, points: ArrayLike, radius: float) -> NDArray[np.float64]: ...
    def coverage(self, points: Table, radius: float) -> Any:
        """The chance that some site within the radius of each point is present."""
        return self._measure(points, "coverage", float(radius))

    @overload
    def at_least(self, points: Labelled, m: int, radius: float) -> pd.Series[float]: ...
    @overload
    def at_least(self, points: ArrayLike, m: int, radius: float) -> NDArray[np.float64]: ...
    def at_least(self, points: Table, m: int, radius: float) -> Any:
        """The chance that m or more sites within the radius are present."""
        return self._measure(points, "at_least", operator.index(m), float(radius))

    @overload
    def reach(self, points: Labelled, chance: float) -> pd.Series[float]: ...
    @overload
    def reach(self, points: ArrayLike, chance: float) -> NDArray[np.float64]: ...
    def reach(self, points: Table, chance: float) -> Any:
        """The least radius whose coverage reaches the chance, or NaN if none does."""
        return self._measure(points, "reach", float(chance))

    @overload
    def expected_distance(self, points: Labelled, cap: float) -> pd.Series[float]: ...
    @overload
    def expected_distance(self, points: ArrayLike, cap: float) -> NDArray[np.float64]: ...
    def expected_distance(self, points: Table, cap: float) -> Any:
        """The mean of the lesser of the cap and the distance to the nearest present site."""
        return self._measure(points, "expected_distance", float(cap))

    def cells(self, clip: Any = None) -> Any:
        """The most likely Voronoi diagram: a row for each site that owns any area, under its label.

        It is a GeoDataFrame with the site's columns and `area`, or `length` on a network. `clip`
        is a frame or series of areas, one geometry, or (west, south, east, north). Sites on a line
        get a row for each interval, with `lo` and `hi`.
        """
        is_line = isinstance(self._place, Positions) and len(self._place.names) == 1
        if is_line and clip is not None:
            raise ValueError("clip needs sites on a map")
        size = "area" if self._inputs["network"] is None else "length"
        database = self._database
        cells = (
            _cells.intervals(database) if is_line else _cells.shapes(database, size, self.crs, clip)
        )
        joined = _with_sites(without_geometry(self._frame), cells)
        return joined if is_line else gpd.GeoDataFrame(joined, geometry="geometry")

    def impact(
        self,
        points: Table,
        radius: float,
        weight: Column | None = None,
        objective: Objective = "coverage",
    ) -> Any:
        """The sites, each with its `demand`, the `loss` without it and the gain of its `repair`.

        `weight` is given as `p` is. By default it is the column `weight`, or else 1.
        """
        with self._database.briefly():
            options = self._demand(points, radius, weight, objective)
            found = self._database.table("lnn_impact", "sites", "points", options=options)
        found.index = pd.Index(_rows(self._frame.index, found.pop("id")))
        results = found.reindex(range(len(self))).astype(float)
        return in_kind(self._inputs["sites"], beside(self._frame, dict(results.items())))

    def choose(
        self,
        candidates: Table,
        points: Table,
        k: int,
        radius: float,
        weight: Column | None = None,
        objective: Objective = "coverage",
        *,
        p: Column | None = None,
        most: int = 1,
        effort: float = 1,
    ) -> Any:
        """The k candidates that together improve the objective most: `rank`, `gain` and `total`.

        `p` is the candidates' own, by default in the column named as the sites' is. `most` lets a
        candidate take several units, and `effort` scales the search.
        """
        frame = as_frame(candidates)
        named = str(self._p.name) if p is None and self._p.name in frame else p
        chances, by_label = self._probabilities(frame, named), self._inputs["costs"] is not None
        places = frame[[]] if by_label else self._place.of(frame, self._database)
        with self._database.briefly():
            self._create("candidates", places, chances, {} if by_label else self._place.options())
            demand = self._demand(points, radius, weight, objective)
            options = {**demand, "k": k, "most": most, "effort": effort}
            found = self._database.table(
                "lnn_choose", "sites", "candidates", "points", options=options
            )
        if not is_labelled(candidates):
            return in_kind(candidates, found)
        return _with_sites(frame, found)

    def _probabilities(self, frame: pd.DataFrame, p: Column | None) -> pd.Series:
        if p is None:
            first = {"x": next(iter(frame.columns), None)}
            p = self._database.defaults(frame, first)["p"]
        return column(frame, p, "p")

    def _links(
        self, network: pd.DataFrame | None, costs: pd.DataFrame | None, links: Options
    ) -> Options:
        """Stores the network or the costs, and returns the options that name them."""
        tables = {
            name: as_frame(it)
            for name, it in [("network", network), ("costs", costs)]
            if it is not None
        }
        if links and not tables:
            raise TypeError(f"Sites got the unexpected argument {next(iter(links))!r}")
        options: dict[str, object] = {}
        for name, frame in tables.items():
            table = without_geometry(frame)
            # OSMnx keeps a link's nodes in the index.
            for level, label in enumerate(frame.index.names):
                if label is not None and label not in table:
                    table[label] = frame.index.get_level_values(level)
            if has_geometry(frame):
                lines = frame.geometry
                table["geometry"] = (
                    lines.to_crs(self.crs) if lines.crs and self.crs else lines
                ).to_wkb()
            self._database.store(name, table)
            options |= {name: name} | {f"{name}.{key}": value for key, value in links.items()}
        return options

    def _create(self, name: str, places: pd.DataFrame, p: pd.Series, options: Options) -> Any:
        labels = places.index
        if labels.has_duplicates:
            twice = labels[labels.duplicated()].tolist()[0]
            raise ValueError(f"two {name} have the label {twice!r}; reset_index() numbers them")
        ids = labels if _are_ids(labels) else range(len(labels))
        if str(p.name).lower() in (str(column).lower() for column in places):
            p = p.rename(f"{p.name} as p")
        table = pd.DataFrame(places).assign(**{str(p.name): p, _ID: ids})
        return self._database.create(
            name, table, {"p": p.name, "id": _ID, **options, **self._travel}
        )

    def _demand(
        self, points: Table, radius: float, weight: Column | None, objective: str
    ) -> Options:
        """Stores the points, and returns the options of a planning function."""
        frame = as_frame(points)
        table = self._place.of(frame, self._database)
        weights = column(frame, frame.get("weight", 1) if weight is None else weight, "weight")
        self._database.store("points", table.assign(weight=weights))
        return {"radius": radius, "objective": objective, **self._place.options()}

    def _measure(self, points: Table, *question: object) -> Any:
        places = self._place.of(as_frame(points), self._database)
        blobs = [self._ask(question, places.iloc[piece]) for piece in pieces(*places.shape)]
        found = np.concatenate([np.frombuffer(blob, "<f8") for blob in blobs])
        return pd.Series(found, places.index, name=question[0]) if is_labelled(points) else found

    def _ask(self, question: tuple[object, ...], places: pd.DataFrame) -> Any:
        if any(value != value for value in question):
            raise ValueError(f"{question[0]}: expected a number, found NaN")
        if isinstance(self._place, Nodes):
            ids = places.iloc[:, 0].convert_dtypes().to_json(orient="records")
            return self._database.batch(question, ids, places.index)
        return self._database.batch(question, numbers(places).tobytes(), places.index)


def _are_ids(labels: pd.Index) -> bool:
    """Whether SQLite can hold these labels. Sites with others go by their row numbers."""
    return labels.inferred_type in ("integer", "string")


def _rows(labels: pd.Index, ids: Any) -> NDArray[np.intp]:
    return labels.get_indexer(ids) if _are_ids(labels) else np.asarray(ids, np.intp)


def _with_sites(frame: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The frame's row for each result's `id`, beside the result."""
    rows = frame.take(_rows(frame.index, results.pop("id")))
    return beside(rows, dict(results.items()))
