-- The catalogue. Every migration can be run again without harm, which is how a dropped table is
-- restored. `{schema}` stands for the database's name on the connection.

-- One row: how many migrations have been applied. `PRAGMA user_version` belongs to the user.
CREATE TABLE IF NOT EXISTS {schema}.lnn_schema(level INTEGER NOT NULL);

-- One row for each dataset, under a random rowid: a dump renumbers it, and so gives itself away.
CREATE TABLE IF NOT EXISTS {schema}.lnn_datasets(
  name TEXT NOT NULL UNIQUE COLLATE NOCASE,
  number INTEGER NOT NULL, -- names its triggers and its log
  source TEXT NOT NULL,    -- the table of sites
  options TEXT NOT NULL,   -- a JSON object, with every default resolved
  triggers TEXT NOT NULL   -- a hash of its triggers as they were created
);
