"""NumPy arrays of points through the SQL function lnn_batch, which uses every core."""

from __future__ import annotations

import json
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable

    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from ._extension import Connection

# The most answers or coordinates in one call, which keeps its blobs under SQLite's limit of 1 GB.
_CALL_SIZE = 1 << 24
_NO_ANSWER, _TEXT_ID = 0, 2


class Answers(NamedTuple):
    """Arrays of shape (points,) for k = 1, else (points, k), masked where there is no answer."""

    id: np.ma.MaskedArray[Any, np.dtype[Any]]
    """int64, or Python objects where some id is text."""
    likeliness: np.ma.MaskedArray[Any, np.dtype[np.float64]]
    distance: np.ma.MaskedArray[Any, np.dtype[np.float64]]


def query(
    connection: Connection,
    name: str,
    points: ArrayLike,
    k: int = 1,
    partition: str | float | None = None,
) -> Answers:
    """The k most likely nearest sites of each point, most likely first.

    `points` has a row for each point, longitude before latitude; in one dimension it may be flat.
    A point with a NaN or a masked coordinate has no answer. The extension must be loaded.
    """
    # Imported here, so that a program that only loads the extension does not wait for NumPy.
    import numpy as np

    k = checked_k(k)
    rows = coordinates(points)
    # SQLite would take a NumPy number for a blob.
    where = [] if partition is None else [np.asarray(partition).item()]
    # The blob has no shape, so an ordinary query checks the number of coordinates.
    _call(connection, "lnn", name, *where, json.dumps([0] * rows.shape[1]))

    def ask(piece: slice) -> Any:
        return _call(connection, "lnn_batch", name, k, *where, rows[piece].tobytes())

    return rankings(ask, rows.shape, k)


def checked_k(k: int) -> int:
    if operator.index(k) < 1:
        raise ValueError(f"expected k to be at least 1, found {k}")
    return operator.index(k)


def coordinates(points: ArrayLike) -> NDArray[np.float64]:
    """A row of little-endian doubles for each point, with NaN for what is masked."""
    import numpy as np

    if isinstance(points, np.ma.MaskedArray):
        points = np.where(points.mask, np.nan, points.data)
    rows = np.ascontiguousarray(points, dtype="<f8")
    if rows.ndim > 2:
        raise ValueError(f"expected points of shape (n, dimensions), found {rows.shape}")
    return rows[:, np.newaxis] if rows.ndim == 1 else rows


def pieces(count: int, width: int) -> list[slice]:
    """The points of each call, if each has `width` coordinates or answers."""
    step = max(1, _CALL_SIZE // width)
    return [slice(start, min(count, start + step)) for start in range(0, max(1, count), step)]


def rankings(ask: Callable[[slice], bytes], size: tuple[int, ...], k: int) -> Answers:
    """Decodes what `ask` gets from lnn_batch for each piece of an array of points of this size."""
    import numpy as np

    count, dimensions = size
    decoded = [
        _decode(ask(piece), (piece.stop - piece.start) * k)
        for piece in pieces(count, max(k, dimensions))
    ]
    shape = (count,) if k == 1 else (count, k)
    *columns, missing = (
        np.concatenate(parts).reshape(shape) for parts in zip(*decoded, strict=True)
    )
    return Answers(*(np.ma.MaskedArray(column, mask=missing.copy()) for column in columns))


def _call(connection: Connection, function: str, *arguments: object) -> Any:
    cursor = connection.cursor()
    try:
        # The connection may be set to make rows into something other than tuples.
        if hasattr(cursor, "row_factory"):
            cursor.row_factory = None
        elif hasattr(cursor, "row_trace"):
            cursor.row_trace = lambda _, row: row
        cursor.execute(f"SELECT {function}({', '.join('?' * len(arguments))})", arguments)
        return cursor.fetchone()[0]
    finally:
        cursor.close()


def _decode(blob: bytes, slots: int) -> tuple[NDArray[Any], ...]:
    """The ids, likelinesses and distances in a result of lnn_batch, and where there are none."""
    import numpy as np

    ids: NDArray[Any] = np.frombuffer(blob, "<i8", slots)
    likeliness, distance = np.frombuffer(blob, "<f8", 2 * slots, offset=8 * slots).reshape(2, slots)
    kinds = np.frombuffer(blob, "u1", slots, offset=24 * slots)
    if texts := json.loads(blob[25 * slots :]):
        is_text = kinds == _TEXT_ID
        numbers, ids = ids, np.empty(slots, object)
        ids[is_text] = np.array(texts, object)[numbers[is_text]]
        ids[~is_text] = numbers[~is_text]
    return ids, likeliness, distance, kinds == _NO_ANSWER
