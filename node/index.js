"use strict";

const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { platform, prebuilds, library } = require("./location.js");

function loadablePath() {
  const path = join(prebuilds, library);
  if (!existsSync(path)) {
    throw new Error(
      `this sqlite-lnn package has no extension for ${platform}; ` +
        "build one with `npm pack` in the node folder of its source",
    );
  }
  return path;
}

/** @param {import("./index.js").Database} db */
function load(db) {
  db.loadExtension(loadablePath());
}

module.exports = { load, loadablePath };
