-- The change log, which triggers on the tables of sites append to.

CREATE TABLE IF NOT EXISTS {schema}.lnn_log(
  seq INTEGER PRIMARY KEY, -- the dataset's number times 2^44, plus a counter
  token INTEGER,           -- random, since a counter repeats after a rollback or in a copy
  event INTEGER,           -- 0 anything; 1, 2 before, after an insert; 3, 4 before, after another write
  id,                      -- the site that may have changed
  part                     -- and its partition
);

-- Keeps each dataset's newest 32,768 entries, and at most 1,023 more.
CREATE TRIGGER IF NOT EXISTS {schema}.lnn_log_trim AFTER INSERT ON lnn_log WHEN NEW.seq & 1023 = 0
BEGIN
  DELETE FROM lnn_log WHERE seq BETWEEN NEW.seq >> 44 << 44 AND NEW.seq - 32768;
END;
