"use strict";

// Where the package keeps this platform's extension.

const { join } = require("node:path");

/** @type {Partial<Record<NodeJS.Platform, string>>} */
const libraries = { win32: "lnn.dll", darwin: "liblnn.dylib" };
const platform = `${process.platform}-${process.arch}`;

module.exports = {
  platform,
  prebuilds: join(__dirname, "prebuilds", platform),
  library: libraries[process.platform] ?? "liblnn.so",
};
