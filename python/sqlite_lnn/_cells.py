"""The diagram as a frame."""

import json
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely
from pyproj import CRS

from ._database import Database


def intervals(database: Database) -> pd.DataFrame:
    rows = database.rows("SELECT id, lo, hi FROM lnn_cells('sites')")
    return pd.DataFrame(rows, columns=["id", "lo", "hi"])


def shapes(database: Database, size: str, crs: CRS | None, clip: Any) -> gpd.GeoDataFrame:
    """Each site's id, its cell's `size`, which is area or length, and the cell."""
    select = f"SELECT id, {size}, wkb FROM lnn_cells('sites')"
    if clip is None:
        rows = database.rows(select)
    else:
        outline = _outline(clip, crs)
        rows = database.rows(f"{select} WHERE bbox = ?", json.dumps(outline.total_bounds.tolist()))
    frame = pd.DataFrame(rows, columns=["id", size, "wkb"])
    cells = gpd.GeoDataFrame(frame, geometry=gpd.GeoSeries.from_wkb(frame.pop("wkb"), crs=crs))
    if clip is None or cells.empty:
        return cells
    parts = cells.clip(outline, keep_geom_type=True).sort_index()
    part, whole = parts.geometry, cells.loc[parts.index].geometry
    if crs is not None:
        # A cell keeps the share of its size that is left of it in an equal-area projection.
        lon, lat = outline.to_crs(4326).get_coordinates().iloc[0]
        local = CRS(proj="laea", lon_0=lon, lat_0=lat)
        part, whole = part.to_crs(local), whole.to_crs(local)
    parts[size] *= getattr(part, size) / getattr(whole, size)
    return parts


def _outline(clip: Any, crs: CRS | None) -> gpd.GeoSeries:
    if isinstance(clip, gpd.GeoDataFrame | gpd.GeoSeries):
        if clip.crs and crs:
            return clip.geometry.to_crs(crs)
        return gpd.GeoSeries(clip.geometry.to_numpy(), crs=crs)
    area = clip if isinstance(clip, shapely.Geometry) else shapely.box(*clip)
    return gpd.GeoSeries([area], crs=crs)
