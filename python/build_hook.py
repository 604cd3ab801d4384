"""Hatchling's build hook: adds an installation of rtlens to the wheel, as rtlens/prefix.

RTLENS_BUILD names a finished build directory. Without it, as under pip, the hook runs `make`.
"""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def read_cache_entry(build_directory: Path, name: str) -> str:
    cache = (build_directory / "CMakeCache.txt").read_text()
    return re.findall(rf"^{name}:\w+=(.*)$", cache, re.MULTILINE)[0]


def build_project(source_directory: Path) -> Path:
    # pip isolates a build through PYTHONPATH, which would break conda, itself a Python program.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(["make", "BUILD=build"], cwd=source_directory, env=variables, check=True)
    return source_directory / "build"


class InstallationHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_directory = Path(os.environ.get("RTLENS_BUILD") or build_project(Path(self.root)))
        self.staging = tempfile.TemporaryDirectory()
        prefix = Path(self.staging.name)
        cmake = read_cache_entry(build_directory, "CMAKE_COMMAND")
        subprocess.run(
            [cmake, "--install", str(build_directory), "--strip", "--prefix", str(prefix)],
            env=os.environ | {"DESTDIR": ""},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        # These serve only the linking of C programs, and a wheel cannot hold the symbolic link.
        (prefix / "lib/librtlens.so").unlink()
        for directory in ("include", "lib/cmake", "lib/pkgconfig"):
            shutil.rmtree(prefix / directory)
        # The package uses ctypes, so it depends on no Python ABI.
        is_portable = read_cache_entry(build_directory, "RTLENS_BUNDLE_FROM")
        system = "manylinux_2_28" if is_portable else "linux"
        build_data["tag"] = f"py3-none-{system}_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"][str(prefix)] = "rtlens/prefix"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
