-- A dump of a database as the first release wrote it. It must never be edited: every release reads it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE s(id TEXT PRIMARY KEY, kind TEXT, x REAL, y REAL, p REAL);
INSERT INTO s VALUES('A','a',1.0,0.0,0.4000000000000000222);
INSERT INTO s VALUES('B','b',2.0,0.0,0.5);
INSERT INTO s VALUES('C','a',3.0,0.0,0.9000000000000000222);
CREATE TABLE lnn_schema(level INTEGER NOT NULL);
INSERT INTO lnn_schema VALUES(2);
CREATE TABLE lnn_datasets(
  name TEXT NOT NULL UNIQUE COLLATE NOCASE,
  number INTEGER NOT NULL, -- names its triggers and its range of lnn_log
  source TEXT NOT NULL,    -- the table of sites
  options TEXT NOT NULL,   -- a JSON object, with every default resolved
  triggers TEXT NOT NULL   -- a hash of its triggers as they were created
);
INSERT INTO lnn_datasets VALUES('s',1,'s','{"id":"id","coords":["x"],"p":"p","index":"auto"}','ed8a82e23e8cab39');
INSERT INTO lnn_datasets VALUES('globe',2,'s','{"id":"id","lonlat":["x","y"],"p":"p / 2","where":"x < 3","partition":"kind","index":"pareto"}','b58005bcb45be1ca');
CREATE TABLE lnn_log(
  seq INTEGER PRIMARY KEY, -- the dataset's number times 2^44, plus a counter
  token INTEGER,           -- random, since a counter repeats after a rollback or in a copy
  event INTEGER,           -- 0 anything; 1, 2 before, after an insert; 3, 4 before, after another write
  id,                      -- the site that may have changed
  part                     -- and its partition
);
INSERT INTO lnn_log VALUES(17592186044417,-3266574940843839887,0,NULL,NULL);
INSERT INTO lnn_log VALUES(17592186044418,-7484164642813719160,3,'A',NULL);
INSERT INTO lnn_log VALUES(17592186044419,-6217232763515486558,4,'A',NULL);
INSERT INTO lnn_log VALUES(35184372088833,-3058380011634028159,0,NULL,NULL);
INSERT INTO lnn_log VALUES(35184372088834,8263624822140095710,3,'A','a');
INSERT INTO lnn_log VALUES(35184372088835,-3944596997166794778,4,'A','a');
CREATE TRIGGER lnn_log_trim AFTER INSERT ON lnn_log WHEN NEW.seq & 1023 = 0
BEGIN
  DELETE FROM lnn_log WHERE seq BETWEEN NEW.seq >> 44 << 44 AND NEW.seq - 32768;
END;
CREATE TRIGGER lnn_1_after_delete AFTER DELETE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 4, OLD."id", NULL);
END;
CREATE TRIGGER lnn_1_after_insert AFTER INSERT ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 2, NEW."id", NULL);
  SELECT CASE
    WHEN NEW."x" NOT BETWEEN -1e100 AND 1e100 THEN RAISE(ABORT, 'lnn: in dataset ''s'', x must be a number of magnitude at most 1e100')
    WHEN NEW."p" NOT BETWEEN -1e-9 AND 1.000000001 THEN RAISE(ABORT, 'lnn: in dataset ''s'', p must be a probability from 0 to 1, not a percentage')
    WHEN typeof(NEW."id") NOT IN ('integer', 'text') OR NEW."id" = '' THEN RAISE(ABORT, 'lnn: in dataset ''s'', id must be an integer or text')
  END WHERE NEW."x" <> '' COLLATE BINARY AND NEW."p" <> '' COLLATE BINARY;
END;
CREATE TRIGGER lnn_1_after_update AFTER UPDATE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 4, NEW."id", NULL);
  SELECT CASE
    WHEN NEW."x" NOT BETWEEN -1e100 AND 1e100 THEN RAISE(ABORT, 'lnn: in dataset ''s'', x must be a number of magnitude at most 1e100')
    WHEN NEW."p" NOT BETWEEN -1e-9 AND 1.000000001 THEN RAISE(ABORT, 'lnn: in dataset ''s'', p must be a probability from 0 to 1, not a percentage')
    WHEN typeof(NEW."id") NOT IN ('integer', 'text') OR NEW."id" = '' THEN RAISE(ABORT, 'lnn: in dataset ''s'', id must be an integer or text')
  END WHERE NEW."x" <> '' COLLATE BINARY AND NEW."p" <> '' COLLATE BINARY;
END;
CREATE TRIGGER lnn_1_before_delete BEFORE DELETE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 3, OLD."id", NULL);
END;
CREATE TRIGGER lnn_1_before_insert BEFORE INSERT ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 1, NEW."id", NULL);
END;
CREATE TRIGGER lnn_1_before_move BEFORE UPDATE ON "s"
WHEN NEW."id" IS NOT OLD."id" COLLATE BINARY
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 3, NEW."id", NULL);
END;
CREATE TRIGGER lnn_1_before_update BEFORE UPDATE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 3, OLD."id", NULL);
END;
CREATE TRIGGER lnn_1_insert_displaces_1 BEFORE INSERT ON "s"
WHEN EXISTS (SELECT 1 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY)
BEGIN
  INSERT INTO lnn_log SELECT coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 3, site."id", NULL FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY LIMIT 1;
END;
CREATE TRIGGER lnn_1_update_displaces_1 BEFORE UPDATE ON "s"
WHEN (NEW."rowid" IS NOT OLD."rowid" COLLATE BINARY) AND EXISTS (SELECT 1 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY)
BEGIN
  INSERT INTO lnn_log SELECT coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 17592186044416 AND 35184372088831 ORDER BY seq DESC LIMIT 1), 17592186044417), random(), 3, site."id", NULL FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY LIMIT 1;
END;
CREATE TRIGGER lnn_2_after_delete AFTER DELETE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 4, OLD."id", OLD."kind");
END;
CREATE TRIGGER lnn_2_after_insert AFTER INSERT ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 2, NEW."id", NEW."kind");
  SELECT CASE
    WHEN NEW."x" NOT BETWEEN -360 AND 360 THEN RAISE(ABORT, 'lnn: in dataset ''globe'', x must be a longitude from -360 to 360')
    WHEN NEW."y" NOT BETWEEN -90 AND 90 THEN RAISE(ABORT, 'lnn: in dataset ''globe'', y must be a latitude from -90 to 90')
    WHEN (SELECT p / 2 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY) NOT BETWEEN CAST(-1e-9 AS REAL) AND CAST(1.000000001 AS REAL) THEN RAISE(ABORT, 'lnn: in dataset ''globe'', p / 2 must be a probability from 0 to 1, not a percentage')
    WHEN typeof(NEW."id") NOT IN ('integer', 'text') OR NEW."id" = '' THEN RAISE(ABORT, 'lnn: in dataset ''globe'', id must be an integer or text')
  END WHERE NEW."x" <> '' COLLATE BINARY AND NEW."y" <> '' COLLATE BINARY AND NEW."kind" <> '' COLLATE BINARY AND (SELECT p / 2 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY) <> '' COLLATE BINARY AND (SELECT x < 3 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY);
END;
CREATE TRIGGER lnn_2_after_update AFTER UPDATE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 4, NEW."id", NEW."kind");
  SELECT CASE
    WHEN NEW."x" NOT BETWEEN -360 AND 360 THEN RAISE(ABORT, 'lnn: in dataset ''globe'', x must be a longitude from -360 to 360')
    WHEN NEW."y" NOT BETWEEN -90 AND 90 THEN RAISE(ABORT, 'lnn: in dataset ''globe'', y must be a latitude from -90 to 90')
    WHEN (SELECT p / 2 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY) NOT BETWEEN CAST(-1e-9 AS REAL) AND CAST(1.000000001 AS REAL) THEN RAISE(ABORT, 'lnn: in dataset ''globe'', p / 2 must be a probability from 0 to 1, not a percentage')
    WHEN typeof(NEW."id") NOT IN ('integer', 'text') OR NEW."id" = '' THEN RAISE(ABORT, 'lnn: in dataset ''globe'', id must be an integer or text')
  END WHERE NEW."x" <> '' COLLATE BINARY AND NEW."y" <> '' COLLATE BINARY AND NEW."kind" <> '' COLLATE BINARY AND (SELECT p / 2 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY) <> '' COLLATE BINARY AND (SELECT x < 3 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY);
END;
CREATE TRIGGER lnn_2_before_delete BEFORE DELETE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 3, OLD."id", OLD."kind");
END;
CREATE TRIGGER lnn_2_before_insert BEFORE INSERT ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 1, NEW."id", NEW."kind");
END;
CREATE TRIGGER lnn_2_before_move BEFORE UPDATE ON "s"
WHEN NEW."id" IS NOT OLD."id" COLLATE BINARY OR NEW."kind" IS NOT OLD."kind" COLLATE BINARY
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 3, NEW."id", NEW."kind");
END;
CREATE TRIGGER lnn_2_before_update BEFORE UPDATE ON "s"
BEGIN
  INSERT INTO lnn_log VALUES (coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 3, OLD."id", OLD."kind");
END;
CREATE TRIGGER lnn_2_insert_displaces_1 BEFORE INSERT ON "s"
WHEN EXISTS (SELECT 1 FROM "s" AS site WHERE site."id" = NEW."id" COLLATE BINARY)
BEGIN
  INSERT INTO lnn_log SELECT coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 3, site."id", site."kind" FROM "s" AS site WHERE site."id" = NEW."id" COLLATE BINARY LIMIT 1;
END;
CREATE TRIGGER lnn_2_insert_displaces_2 BEFORE INSERT ON "s"
WHEN EXISTS (SELECT 1 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY)
BEGIN
  INSERT INTO lnn_log SELECT coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 3, site."id", site."kind" FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY LIMIT 1;
END;
CREATE TRIGGER lnn_2_update_displaces_1 BEFORE UPDATE ON "s"
WHEN (NEW."id" IS NOT OLD."id" COLLATE BINARY) AND EXISTS (SELECT 1 FROM "s" AS site WHERE site."id" = NEW."id" COLLATE BINARY)
BEGIN
  INSERT INTO lnn_log SELECT coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 3, site."id", site."kind" FROM "s" AS site WHERE site."id" = NEW."id" COLLATE BINARY LIMIT 1;
END;
CREATE TRIGGER lnn_2_update_displaces_2 BEFORE UPDATE ON "s"
WHEN (NEW."rowid" IS NOT OLD."rowid" COLLATE BINARY) AND EXISTS (SELECT 1 FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY)
BEGIN
  INSERT INTO lnn_log SELECT coalesce((SELECT seq + 1 FROM lnn_log WHERE seq BETWEEN 35184372088832 AND 52776558133247 ORDER BY seq DESC LIMIT 1), 35184372088833), random(), 3, site."id", site."kind" FROM "s" AS site WHERE site."rowid" = NEW."rowid" COLLATE BINARY LIMIT 1;
END;
COMMIT;
