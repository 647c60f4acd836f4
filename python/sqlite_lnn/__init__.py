"""Most likely nearest neighbours in SQLite, for the standard sqlite3 module and for apsw."""

from ._batch import Answers, query
from ._extension import Connection, load, loadable_path

__all__ = ["Answers", "Connection", "load", "loadable_path", "query"]
