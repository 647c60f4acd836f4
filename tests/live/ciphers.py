"""Makes a dataset in a database that a real cipher encrypts, and prints what lnn_info says."""

import sys

cipher, path, extension, script = sys.argv[1:]
if cipher == "sqlcipher":
    import sqlcipher3

    db = sqlcipher3.connect(path, isolation_level=None)
else:
    import apsw

    db = apsw.Connection(path)
db.enable_load_extension(True)
db.load_extension(extension)
db.execute("PRAGMA key = 'secret'")
for sql in script.splitlines():
    rows = db.execute(sql).fetchall()
print(*rows[0], sep="|")
