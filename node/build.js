"use strict";

// Compiles the extension for this platform and copies it, with the licences, into the package.

const { execFileSync } = require("node:child_process");
const { cpSync } = require("node:fs");
const { join, resolve } = require("node:path");
const { prebuilds, library } = require("./location.js");

const root = join(__dirname, "..");
const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");

execFileSync("cargo", ["extension", "--locked"], { cwd: root, stdio: "inherit" });
cpSync(join(target, "release", library), join(prebuilds, library));
for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) {
  cpSync(join(root, licence), join(__dirname, licence));
}
