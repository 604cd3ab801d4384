#!/bin/sh
# Runs drive_server.py, in which the official MCP client calls `rtlens mcp`.
# usage: run.sh PYTHON RTLENS
set -eu
script_directory=$(dirname "$0")
# shellcheck source=tests/support/skip.sh
. "$script_directory/../support/skip.sh"

"$1" -c "import importlib.metadata as metadata; metadata.version('mcp')" 2>/dev/null ||
    skip "$1 has no mcp; set RTLENS_PYTHON to a Python with $script_directory/requirements.txt"
exec "$1" -B "$script_directory/drive_server.py" "$2"
