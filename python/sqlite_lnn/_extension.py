"""Finding the extension and loading it."""

import sqlite3
import sys
from pathlib import Path
from typing import Any, Protocol


class Connection(Protocol):
    """A connection of the standard sqlite3 module or of apsw."""

    def cursor(self) -> Any: ...


def loadable_path() -> str:
    """The extension's file, for any program that loads SQLite extensions."""
    name = {"win32": "lnn.dll", "darwin": "liblnn.dylib"}.get(sys.platform, "liblnn.so")
    return str(Path(__file__).with_name(name))


def load(connection: Connection) -> None:
    """Adds the lnn functions to a connection, and leaves the loading of extensions switched off."""
    host: Any = connection
    if not hasattr(host, "cursor") or isinstance(host, sqlite3.Cursor):
        raise TypeError(f"expected a sqlite3 or apsw connection, found {type(host).__name__}")
    if not hasattr(host, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            "this connection cannot load SQLite extensions. Use apsw (pip install apsw), or a "
            "Python built with --enable-loadable-sqlite-extensions, such as Debian's or Homebrew's"
        )
    host.enable_load_extension(True)
    try:
        host.load_extension(loadable_path())
    finally:
        host.enable_load_extension(False)
