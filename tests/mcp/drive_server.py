"""Drives `rtlens mcp` with the official client, in both protocol generations.

usage: drive_server.py RTLENS
"""

import asyncio
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import jsonschema
from mcp import Client, MCPError, StdioServerParameters

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
MAX_RESULT_BYTES = 20000
WATCHDOG = "hw/ip/timer/rtl/timer_watchdog.sv"
OUTSIDE_RTL = "module vault(input a, output y); assign y = a ^ outside_secret; endmodule\n"


async def call_tool(client: Client, name: str, /, **arguments: Any) -> Any:
    result = await client.call_tool(name, arguments)
    (content,) = result.content
    assert not result.is_error, content.text
    assert len(content.text.encode()) <= MAX_RESULT_BYTES
    assert json.loads(content.text) == result.structured_content
    return result.structured_content


async def expect_error(client: Client, message: str, tool: str, /, **arguments: Any) -> None:
    result = await client.call_tool(tool, arguments)
    assert result.is_error and message in result.content[0].text, result.content


def assert_lines_match_files(root: Path, entries: list[Any]) -> None:
    assert entries
    for entry in entries:
        source = (root / entry["file"]).read_text(encoding="utf-8-sig").split("\n")
        assert entry["lines"]
        for number, text in entry["lines"].items():
            assert entry["first_line"] <= int(number) <= entry["last_line"]
            assert text == source[int(number) - 1]


async def test_tools_have_valid_schemas(client: Client, root: Path) -> None:
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["locate", "trace", "scan"]
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert tool.annotations.read_only_hint


async def test_results_carry_source_lines(client: Client, root: Path) -> None:
    ranking = await call_tool(client, "locate", request="The watchdog should count more slowly")
    for entries in ranking["sites"], ranking["results"]:
        assert entries[0]["file"] == WATCHDOG
        assert_lines_match_files(root, entries)
    for site in ranking["sites"]:
        assert len(site["lines"]) == site["last_line"] - site["first_line"] + 1
    trace = await call_tool(client, "trace", name="timer_watchdog.expired", direction="loads")
    assert any("reset_request <= expired" in step["text"] for step in trace["steps"])
    screening = await call_tool(client, "scan", paths=["memory"])
    assert_lines_match_files(root, screening["findings"])
    assert all(str(finding["line"]) in finding["lines"] for finding in screening["findings"])


async def test_edit_between_calls_is_seen(client: Client, root: Path) -> None:
    request = "Invert the zebra strobe"
    assert "zebra" not in json.dumps(await call_tool(client, "locate", request=request))
    await expect_error(client, "zebra_strobe", "trace", name="zebra_strobe")
    path = root / WATCHDOG
    text = path.read_text().replace("slow_tick", "zebra_strobe")
    path.write_bytes(("\ufeff// Edited\n" + text).replace("\n", "\r\n").encode())
    ranking = await call_tool(client, "locate", request=request)
    for entries in ranking["sites"], ranking["results"]:
        assert "zebra_strobe" in json.dumps(entries[0]["lines"])
        assert_lines_match_files(root, entries)
    assert (await call_tool(client, "trace", name="zebra_strobe"))["steps"]


async def test_bad_arguments_are_reported(client: Client, root: Path) -> None:
    await expect_error(client, '"request" is required', "locate")
    await expect_error(client, '"request" must be a string', "locate", request=7)
    await expect_error(client, "NUL", "locate", request="a\0b")
    await expect_error(client, '"top" must be an integer from 1', "locate", request="a", top=0)
    await expect_error(client, '"paths[0]" must be a string', "scan", paths=[1])
    await expect_error(client, '"paths" must be an array', "scan", paths="hw")
    await expect_error(client, 'unknown argument "path"', "scan", path="hw")
    await expect_error(client, '"direction" must be one of', "trace", name="a", direction="up")
    await expect_error(client, "cannot read missing", "scan", paths=["missing"])
    try:
        await client.call_tool("mine", {})
    except MCPError as error:
        assert error.code == -32602
    else:
        raise AssertionError("expected an error for an unknown tool")


async def test_paths_outside_roots_are_refused(client: Client, root: Path) -> None:
    outside = root.parent / "chip-private"
    outside.mkdir()
    (outside / "vault.sv").write_text(OUTSIDE_RTL)
    (root / "linked").symlink_to(outside)
    (root / "vault.sv").symlink_to(outside / "vault.sv")
    (root / "wrapper.sv").write_text(f'`include "{outside}/vault.sv"\n`include "vault.sv"\n')
    for path in [
        str(outside),
        "..",
        "../chip-private/vault.sv",
        "../missing",
        "linked",
        "vault.sv",
    ]:
        await expect_error(client, "is outside", "locate", request="vault", paths=[path])
        await expect_error(client, "is outside", "trace", name="y", paths=[path])
        await expect_error(client, "is outside", "scan", paths=[path])
        await expect_error(client, "is outside", "scan", paths=["memory"], against=[path])
    ranking = await call_tool(client, "locate", request="Change outside_secret in vault.sv")
    assert "outside_secret" not in json.dumps(ranking)
    assert {"linked", "vault.sv", "wrapper.sv"} <= {gap["file"] for gap in ranking["unread"]}


async def test_large_result_is_truncated(client: Client, root: Path) -> None:
    statement = "assign wide_{0} = " + " ^ ".join(["operand"] * 200) + ";\n"
    body = "".join(statement.format(i) for i in range(60))
    (root / "wide.sv").write_text(f"module wide(input operand);\n{body}endmodule\n")
    ranking = await call_tool(client, "locate", request="operand", paths=["wide.sv"], top=50)
    assert len(ranking["results"]) + ranking["omitted"]["results"] == 50
    assert all(text.endswith("…") for text in ranking["results"][0]["lines"].values())


async def run_tests(program: str, mode: str, expected_version: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory) / "chip"
        shutil.copytree(EXAMPLES / "soc", root)
        shutil.copytree(EXAMPLES / "trojans/ht_data/memory/sequence", root / "memory")
        server = StdioServerParameters(
            command=program,
            args=["mcp", "--model", "lite"],
            cwd=root,
            env={"RTLENS_CACHE": f"{directory}/cache"},
        )
        async with Client(server, mode=mode, read_timeout_seconds=120) as client:
            assert client.protocol_version == expected_version
            assert client.server_info.name == "rtlens"
            for name, test in list(globals().items()):
                if name.startswith("test_"):
                    await test(client, root)
                    print(f"passed with {expected_version}: {name}")


if __name__ == "__main__":
    rtlens = str(Path(sys.argv[1]).resolve())
    asyncio.run(run_tests(rtlens, "auto", "2026-07-28"))
    asyncio.run(run_tests(rtlens, "legacy", "2025-11-25"))
