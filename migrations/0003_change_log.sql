-- A change log, which the triggers on one table append to. `{log}` stands for its name.
--
-- Level 2 had one table, `lnn_log`, with these columns, in which dataset n owned the rowids from
-- n * 2^44. Queries still read that, and the first change to a dataset replaces it.

-- It has no primary key, so that SQLite's session extension leaves it out of changesets. The types are
-- those that a GeoPackage allows, and BLOB takes any value as it is.
CREATE TABLE IF NOT EXISTS {schema}.{log}(
  token INTEGER, -- random, since a rowid repeats after a rollback or in a copy
  event INTEGER, -- 0 anything; 1, 2 before, after an insert; 3, 4 before, after another write
  id BLOB,       -- the site that may have changed
  part BLOB      -- and its partition
);

-- Keeps the newest 32,768 entries, and at most 1,023 more.
CREATE TRIGGER IF NOT EXISTS {schema}.{log}_trim AFTER INSERT ON {log} WHEN NEW.rowid & 1023 = 0
BEGIN
  DELETE FROM {log} WHERE rowid <= NEW.rowid - 32768;
END;
