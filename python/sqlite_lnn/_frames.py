"""Inputs as data frames, and results in the kind of their input."""

import os
from collections.abc import Hashable
from typing import Any, TypeAlias, TypeGuard

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS, Transformer

from ._batch import coordinates

Labelled: TypeAlias = "pd.DataFrame | pd.Series[Any]"
Table: TypeAlias = "Labelled | ArrayLike"
Column: TypeAlias = "str | float | ArrayLike"


def is_labelled(table: Table) -> bool:
    return isinstance(table, pd.DataFrame | pd.Series)


def as_frame(table: Table) -> pd.DataFrame:
    """A series is a frame of one column, and an array one of numbered rows and columns."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, gpd.GeoSeries):
        return gpd.GeoDataFrame(geometry=table)
    if isinstance(table, pd.Series):
        return table.to_frame()
    if isinstance(table, str | os.PathLike):
        raise TypeError(f"expected a frame or an array, found {table!r}: read the file first")
    array = np.atleast_1d(np.asanyarray(table))
    if array.dtype == object and shapely.is_valid_input(array).all():
        return gpd.GeoDataFrame(geometry=gpd.GeoSeries(array))
    return pd.DataFrame(array if array.dtype.kind in "OU" else coordinates(array))


def in_kind(table: Table, result: pd.DataFrame) -> Any:
    return result if is_labelled(table) else result.to_records(index=False)


def has_geometry(frame: pd.DataFrame) -> TypeGuard[gpd.GeoDataFrame]:
    return isinstance(frame, gpd.GeoDataFrame) and frame.active_geometry_name in frame


def is_numbered(frame: pd.DataFrame) -> bool:
    """Whether its columns have no names, as those of an array."""
    return frame.columns.equals(pd.RangeIndex(frame.shape[1]))


def without_geometry(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(frame.loc[:, frame.dtypes.astype(str) != "geometry"])


def centroids(frame: gpd.GeoDataFrame) -> NDArray[np.float64]:
    """The x and y of each geometry, which are NaN if it is missing or empty."""
    shapes = frame.geometry.to_numpy(copy=True)
    others = shapely.get_type_id(shapes) > 0
    shapes[others] = shapely.centroid(shapes[others])
    found, rows = shapely.get_coordinates(shapes, return_index=True)
    positions = np.full((len(shapes), 2), np.nan)
    positions[rows] = found
    return positions


def numbers(positions: pd.DataFrame) -> NDArray[np.float64]:
    """The coordinates as doubles, with NaN for the missing ones."""
    if all(dtype == np.float64 for dtype in positions.dtypes):
        return coordinates(positions.to_numpy())
    parsed = positions.apply(pd.to_numeric, errors="coerce")
    if len(bad := positions[(parsed.isna() & positions.notna()).any(axis="columns")]):
        label, values = bad.index.tolist()[0], bad.iloc[0].tolist()
        raise ValueError(f"expected numbers for the position of {label!r}, found {values}")
    return coordinates(parsed.to_numpy(float, na_value=np.nan))


def reprojected(positions: pd.DataFrame, own: CRS | None, sites: CRS | None) -> pd.DataFrame:
    """Positions that declare no system are in that of the sites."""
    if own is None or own == sites:
        return positions
    if sites is None:
        raise ValueError(f"this is in {own.name}, but the sites have no system: give Sites a crs=")
    x, y = numbers(positions).T
    moved = Transformer.from_crs(own, sites, always_xy=True).transform(x, y)
    return pd.DataFrame(
        np.where(np.isnan(x + y), np.nan, moved).T, positions.index, positions.columns
    )


def column(frame: pd.DataFrame, given: Column, name: str) -> pd.Series:
    """A column by its name, or a new one of this name: a constant, an array or a series."""
    if not isinstance(given, str):
        return pd.Series(given, frame.index, name=name)
    if given not in frame:
        raise ValueError(f"{name}: no column {given!r} among {list(frame.columns)}")
    return frame[given]


def beside(frame: pd.DataFrame, results: dict[Hashable, Any]) -> pd.DataFrame:
    """The frame with more columns. One of its own with such a name gets the suffix _left."""
    frame = frame.rename(columns={name: f"{name}_left" for name in results if name in frame})
    more = pd.DataFrame(results).set_axis(frame.index)
    return pd.concat([frame, more], axis="columns")
