"""Compiles the extension and the command with Cargo, and adds both to the wheel."""

import json
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("cargo") is None:
            raise RuntimeError("building sqlite-lnn from source needs Rust: see https://rustup.rs")
        extension = self.build("cdylib", "extension")
        command = self.build("bin", "build", "--release")
        build_data["force_include"][str(extension)] = f"sqlite_lnn/{extension.name}"
        build_data["shared_scripts"][str(command)] = command.name
        # Neither file links to Python, so one wheel serves every version of it.
        build_data["tag"] = f"py3-none-{platform_tag()}"
        build_data["pure_python"] = False

    def build(self, crate_type: str, *command: str) -> Path:
        """Runs Cargo, and returns the file of this type that it made."""
        cargo = ["cargo", *command, "--locked", "--message-format=json-render-diagnostics"]
        lines = subprocess.check_output(cargo, cwd=self.root, encoding="utf-8").splitlines()
        made = [message for message in map(json.loads, lines) if "filenames" in message]
        ours = [artifact for artifact in made if crate_type in artifact["target"]["crate_types"]]
        files = map(Path, ours[-1]["filenames"])
        return next(file for file in files if file.suffix not in (".a", ".lib"))


def platform_tag() -> str:
    if sys.platform == "darwin":
        # Python may be a universal build, but Cargo compiles for one processor.
        return f"macosx_11_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
