"""Loads the extension in the way that the first argument names, and prints what it answers."""

import ctypes
import ctypes.util
import sqlite3
import sys

case, extension, path = sys.argv[1:]
QUERY = "SELECT lnn('s', 0)"

if case == "libraries":
    import apsw
    import sqlcipher3

    connections = []
    for connect in [sqlite3.connect, apsw.Connection, sqlcipher3.connect] * 2:
        db = connect(path)
        db.enable_load_extension(True)
        db.load_extension(extension)
        connections.append(db)
        print(*connections[0].execute(QUERY).fetchall()[0])
    for db in connections:
        print(*db.execute(QUERY).fetchall()[0])
        db.close()
else:

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    def next_extension(*_):
        print("next")
        return 0

    sqlite = ctypes.CDLL(ctypes.util.find_library("sqlite3"))
    sqlite.sqlite3_auto_extension(ctypes.CDLL(extension).sqlite3_lnn_init)
    sqlite.sqlite3_auto_extension(next_extension)
    print(*sqlite3.connect(path).execute(QUERY).fetchall()[0])
