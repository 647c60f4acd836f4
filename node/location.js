"use strict";

// Where the package keeps this platform's extension.

const { join } = require("node:path");

/** @type {Partial<Record<NodeJS.Platform, string>>} */
const libraries = { win32: "lnn.dll", darwin: "liblnn.dylib" };

/** Node's report names the C library only if that is glibc. */
function isMusl() {
  const report = /** @type {{header: {glibcVersionRuntime?: string}}} */ (process.report.getReport());
  return !report.header.glibcVersionRuntime;
}

const suffix = process.platform === "linux" && isMusl() ? "-musl" : "";
const platform = `${process.platform}-${process.arch}${suffix}`;

module.exports = {
  platform,
  prebuilds: join(__dirname, "prebuilds", platform),
  library: libraries[process.platform] ?? "liblnn.so",
};
