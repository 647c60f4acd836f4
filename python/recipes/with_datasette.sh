#!/bin/sh
# Serves a database, read-only, with the lnn functions. Usage: with_datasette.sh DATABASE [PORT]
set -eu
extension=$(python -c 'import sqlite_lnn; print(sqlite_lnn.loadable_path())')
exec datasette serve --immutable "$1" --load-extension "$extension" --host 127.0.0.1 --port "${2:-8001}"
