"""The wheel: its size, its command, and its isolation from the build's and host's libraries."""

import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import rtlens
from rtlens import _library

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).with_name("rtlens")


def test_wheel_is_small(pytestconfig):
    wheel = pytestconfig.getoption("wheel")
    assert wheel.name == f"rtlens-{rtlens.__version__}-py3-none-manylinux_2_28_x86_64.whl"
    with zipfile.ZipFile(wheel) as archive:
        members = archive.infolist()
    assert [m.filename for m in members if re.search("/lib(aws|s2n|icu)", m.filename)] == []
    cuda_bytes = sum(m.compress_size for m in members if m.filename.endswith("_cuda.so"))
    weights = (SOURCE_DIRECTORY / "models/weights").rglob("*.safetensors")
    assert wheel.stat().st_size - cuda_bytes - sum(w.stat().st_size for w in weights) < 35e6


def test_command_mines_trains_and_locates(repository, tmp_path, pytestconfig):
    variables = os.environ | {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    for arguments in [
        ["mine", repository, "--out", "data"],
        ["train", "configs/smoke.yaml", "data=data", "out=run"],
        ["locate", "--model=run", "--format=json", "Slow down the watchdog", repository],
    ]:
        output = subprocess.check_output([COMMAND, *arguments], cwd=tmp_path, env=variables)
    expected = rtlens.Context(tmp_path / "run").locate("Slow down the watchdog", repository)
    assert expected["results"] and json.loads(output) == expected
    log = "".join(path.read_text() for path in tmp_path.glob("loaded.*"))
    loaded = {Path(path).resolve() for path in re.findall("calling init: (.*)", log)}
    assert (rtlens.PREFIX / "lib/librtlens.so.0").resolve() in loaded
    environment = pytestconfig.getoption("build_environment").resolve()
    assert [path for path in loaded if path.is_relative_to(environment)] == []


def test_command_ends_on_sigpipe():
    read_end, write_end = os.pipe()
    os.close(read_end)
    assert subprocess.run([COMMAND, "--help"], stdout=write_end).returncode == -signal.SIGPIPE
    os.close(write_end)


@pytest.mark.parametrize("mode", [os.RTLD_LOCAL, os.RTLD_GLOBAL])
def test_library_loads_after_an_older_libstdcxx(repository, mode):
    cache = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    system_library = re.search(r"libstdc\+\+\.so\.6 .*x86-64.* => (.*)", cache)[1]
    script = f"""
import ctypes, sys
ctypes.CDLL({system_library!r}, {mode})
import rtlens
assert rtlens.Context("lite", no_cache=True).locate("watchdog", sys.argv[1])["results"]"""
    subprocess.run([sys.executable, "-c", script, repository], check=True)


def test_library_loads_before_another_libstdcxx():
    subprocess.run([sys.executable, "-c", "import rtlens, torch"], check=True)


def test_structs_match_the_header(pytestconfig):
    assertions = ["#include <rtlens/rtlens.h>"]
    for name, struct in vars(_library).items():
        if name.startswith("rtlens_"):
            # The header may have appended fields to a struct that has a `size`.
            comparison = ">=" if hasattr(struct, "size") else "=="
            assertions.append(
                f"static_assert(sizeof({name}) {comparison} {ctypes.sizeof(struct)});"
            )
            for member, _ in struct._fields_:
                field = getattr(struct, member)
                assertions.append(f"static_assert(offsetof({name}, {member}) == {field.offset});")
                assertions.append(f"static_assert(sizeof(({name}){{}}.{member}) == {field.size});")
    compiler = pytestconfig.getoption("build_environment") / "bin/x86_64-conda-linux-gnu-gcc"
    command = [
        compiler,
        "-std=c23",
        "-fsyntax-only",
        "-I",
        SOURCE_DIRECTORY / "include",
        "-xc",
        "-",
    ]
    subprocess.run(command, input="\n".join(assertions), text=True, check=True)
