"use strict";

const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { platform, prebuilds, library } = require("./location.js");

function loadablePath() {
  const path = join(prebuilds, library);
  if (!existsSync(path)) {
    const remedy = platform.endsWith("-musl")
      ? "its Linux builds need glibc 2.28 or later, so use an image such as Debian's in place of Alpine's"
      : "build one with `npm pack` in the node folder of its source";
    throw new Error(`this sqlite-lnn package has no extension for ${platform}; ${remedy}`);
  }
  return path;
}

/** @param {import("./index.js").Database} db */
function load(db) {
  db.loadExtension(loadablePath());
}

module.exports = { load, loadablePath };
