"""Where the rows of a frame are, in the terms of one dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyproj import CRS

from ._database import Database, Options
from ._frames import centroids, has_geometry, is_numbered, reprojected

LONGITUDE_LATITUDE = CRS(4326)


@dataclass(frozen=True)
class Positions:
    """Coordinates under these column names, in this system."""

    names: list[str]
    crs: CRS | None
    are_given: bool
    """Whether the sites' frame has these columns, so that other frames may have them too."""

    def of(self, frame: pd.DataFrame, database: Database) -> pd.DataFrame:
        known = self.are_given and set(self.names) <= set(frame) and not has_geometry(frame)
        found, crs = positions(frame, database, self.names if known else None)
        if found.shape[1] != len(self.names):
            raise ValueError(f"expected {len(self.names)} coordinates, found {found.shape[1]}")
        return reprojected(found.set_axis(self.names, axis="columns"), crs, self.crs)

    def options(self) -> Options:
        crs = "none" if self.crs is None else self.crs.to_wkt()
        return {"coords": ",".join(self.names), "crs": crs}


@dataclass(frozen=True)
class Nodes:
    """The ids of nodes or origins: in the column of this name, the only column, or the index."""

    name: str

    def of(self, frame: pd.DataFrame, _: Database) -> pd.DataFrame:
        if self.name in frame:
            return pd.DataFrame(frame[[self.name]])
        if frame.shape[1] == 1 and is_numbered(frame):
            return frame.set_axis([self.name], axis="columns")
        if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
            raise ValueError(f"expected ids in the column {self.name!r} or in the index")
        return frame.index.to_frame(name=self.name)

    def options(self) -> Options:
        return {"node": self.name}


def positions(
    frame: pd.DataFrame, database: Database, names: Sequence[str] | None
) -> tuple[pd.DataFrame, Any]:
    """A frame's coordinates, and the system that it declares."""
    if names is not None:
        return pd.DataFrame(frame[list(names)]), None
    if has_geometry(frame):
        return pd.DataFrame(centroids(frame), frame.index, ["x", "y"]), frame.crs
    if is_numbered(frame):
        axes = ["x", "y", "z", *(f"x{axis}" for axis in range(4, frame.shape[1] + 1))]
        return frame.set_axis(axes[: frame.shape[1]], axis="columns"), None
    found = database.defaults(frame, {"p": 1})
    if "lonlat" in found:
        return frame[found["lonlat"]], LONGITUDE_LATITUDE
    return frame[found["coords"]], None
