"""Most likely nearest neighbours: for data frames, for the standard sqlite3 module and for apsw."""

from typing import TYPE_CHECKING

from ._batch import Answers, query
from ._extension import Connection, load, loadable_path

if TYPE_CHECKING:
    from ._sites import Sites as Sites
else:

    def __getattr__(name: str) -> type:
        # Only a program that uses Sites needs geopandas, or waits for it.
        if name != "Sites":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            from ._sites import Sites
        except ModuleNotFoundError as error:
            raise ImportError(f"{error}; run: pip install 'sqlite-lnn[frames]'") from error
        return Sites


__all__ = ["Answers", "Connection", "load", "loadable_path", "query"]
