// Run from a project that has installed the packed package and better-sqlite3.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { test } from "node:test";
import Database from "better-sqlite3";
import { load } from "sqlite-lnn";

const require = createRequire(import.meta.url);

function sites() {
  const db = new Database(":memory:");
  load(db);
  db.exec(`CREATE TABLE sites(id TEXT PRIMARY KEY, x REAL, p REAL);
           INSERT INTO sites VALUES ('near', 1, 0.25), ('far', 2, 0.5);
           SELECT lnn_create('sites')`);
  return db;
}

test("require gives the same function as import", () => {
  assert.equal(require("sqlite-lnn").load, load);
});

test("the extension has the version of the package", () => {
  const version = sites().prepare("SELECT lnn_version()").pluck().get();
  assert.equal(version, require("sqlite-lnn/package.json").version);
});

test("a likelier site beats a nearer one", () => {
  const ranking = sites().prepare("SELECT id, round(likeliness, 9) FROM lnn('sites', ?) WHERE k = ?");
  assert.deepEqual(ranking.raw().all(0, 2), [["far", 0.375], ["near", 0.25]]);
});

test("a prepared statement sees a later write", () => {
  const db = sites();
  const best = db.prepare("SELECT lnn('sites', ?)").pluck();
  assert.equal(best.get(0), "far");
  db.exec("UPDATE sites SET p = 0.9 WHERE id = 'near'");
  assert.equal(best.get(0), "near");
});

test("a mistake is an exception that names it", () => {
  assert.throws(() => sites().prepare("SELECT lnn('stes', 0)").get(), /stes/);
});

test("on musl the error names it and the remedy", { skip: process.platform !== "linux" }, () => {
  const script = "process.report.getReport = () => ({ header: {} }); require('sqlite-lnn').loadablePath()";
  const { stderr } = spawnSync(process.execPath, ["-e", script], { encoding: "utf8" });
  assert.match(stderr, /no extension for linux-\w+-musl; its Linux builds need glibc 2\.28/);
});
