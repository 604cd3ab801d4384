"""The package's calls, against the command's JSON and the declared result types."""

import json
import logging
import multiprocessing
import subprocess
import typing
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import rtlens

REQUEST = "The watchdog should count every 1024 clocks instead of every 256"
TROJAN = rtlens.PREFIX / "share/rtlens/examples/trojans/ht_data/memory/sequence"


def assert_has_type(value, expected_type):
    origin, arguments = typing.get_origin(expected_type), typing.get_args(expected_type)
    if typing.is_typeddict(expected_type):
        key_types = typing.get_type_hints(expected_type)
        assert expected_type.__required_keys__ <= value.keys()
        for key in value.keys() & key_types.keys():
            assert_has_type(value[key], key_types[key])
    elif origin in (list, dict):
        assert isinstance(value, origin)
        for item in value.values() if origin is dict else value:
            assert_has_type(item, arguments[-1])
    else:
        assert isinstance(value, expected_type)


@pytest.fixture(scope="module")
def context():
    return rtlens.Context("lite")


def test_locate_equals_the_command(context, repository, run_rtlens):
    result = context.locate(REQUEST, repository, top_k=3)
    output = run_rtlens("locate", "--model=lite", "--format=json", "--top=3", REQUEST, repository)
    assert result == json.loads(output)
    assert result["results"][0]["module"] == "timer_watchdog"
    assert_has_type(result, rtlens.LocateResult)


def test_locate_passes_context_options(repository):
    context = rtlens.Context("lite", repository=repository, exclude=["*watchdog*"], kinds="assign")
    hits = context.locate(REQUEST, ["hw/ip/timer"], revision="HEAD~1")["results"]
    assert {hit["kind"] for hit in hits} == {"assign"}
    assert "timer_watchdog" not in {hit["module"] for hit in hits}


def test_locate_sees_edits_and_logs_gaps(context, tmp_path, caplog):
    (tmp_path / "old.sv").write_text("module n(output watchdog); assign watchdog = 0; endmodule\n")
    assert context.locate(REQUEST, tmp_path)["unread"] == []
    (tmp_path / "new.sv").write_text('module m;\n`include "100%s.svh"\nendmodule\n')
    result = context.locate(REQUEST, tmp_path)
    assert_has_type(result, rtlens.LocateResult)
    assert "100%s.svh" in result["unread"][0]["reason"]
    assert ("rtlens", logging.WARNING) in [record[:2] for record in caplog.record_tuples]


def test_locate_diff_equals_the_command(context, repository, run_rtlens, tmp_path, monkeypatch):
    monkeypatch.chdir(repository)
    diff = subprocess.check_output(["git", "log", "-1", "-p", "--format=", "*.sv"], text=True)
    (tmp_path / "change.diff").write_text(diff)
    result = context.locate_diff(diff, "hw")
    output = run_rtlens("locate", "--format=json", "--diff", tmp_path / "change.diff", "hw")
    assert result["sites"] and result == json.loads(output)
    assert_has_type(result, rtlens.DiffResult)


def test_context_is_shared_by_threads(context, repository):
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(context.locate, [REQUEST] * 8, [repository] * 8))
    assert results == [context.locate(REQUEST, repository)] * 8


@pytest.mark.filterwarnings("ignore:.*fork")
def test_locate_runs_in_a_forked_process(repository):
    def locate():
        assert rtlens.Context("lite", no_cache=True).locate(REQUEST, repository)["results"]

    locate()
    process = multiprocessing.get_context("fork").Process(target=locate, daemon=True)
    process.start()
    process.join(timeout=120)
    assert process.exitcode == 0


@pytest.mark.parametrize(
    "name, arguments, flags",
    [
        ("timer_watchdog.slow_tick", {}, []),
        (
            "timer_watchdog.armed",
            {"direction": "loads", "depth": 1},
            ["--direction=loads", "--depth=1"],
        ),
        ("timer_watchdog.slow_count", {"includes_clocks": True}, ["--clocks"]),
        ("timer_watchdog", {"target_module": "uart"}, ["--to=uart"]),
    ],
)
def test_trace_equals_the_command(repository, run_rtlens, name, arguments, flags):
    result = rtlens.trace(name, repository, **arguments)
    output = run_rtlens("trace", "--format=json", *flags, name, repository)
    first, *rest = map(json.loads, output.splitlines())
    assert {key: first.pop(key) for key in ("unread", "truncated")}.items() <= result.items()
    assert result["steps"] == [first, *rest]
    assert_has_type(result, rtlens.TraceResult)


def test_embed_equals_the_command(run_directory, run_rtlens):
    context, texts = rtlens.Context(run_directory), [REQUEST, "50 µs"]
    vectors = context.embed(texts, max_tokens=8)
    output = run_rtlens("embed", "--max-tokens=8", run_directory, *texts)
    expected = [json.loads(line)["embedding"] for line in output.splitlines()]
    assert vectors.dtype == numpy.float32
    numpy.testing.assert_allclose(vectors, expected, atol=1e-6)
    assert context.embed([]).shape == (0, vectors.shape[1])


def test_scan_equals_the_command(run_rtlens):
    result = rtlens.scan(TROJAN, top_k=2, confidence=0.9)
    output = run_rtlens("scan", "--format=json", "--top=2", "--confidence=0.9", TROJAN)
    assert result == json.loads(output)
    assert len(result["findings"]) > 0
    assert_has_type(result, rtlens.ScanResult)


def test_scan_raises_at_its_gate():
    with pytest.raises(rtlens.GateError) as caught:
        rtlens.scan(TROJAN, fail_at=0.01)
    assert caught.value.result["findings"] == rtlens.scan(TROJAN)["findings"]


@pytest.mark.parametrize(
    "message, arguments",
    [
        ("no-such-path", {"paths": "no-such-path"}),
        ("paths contains a NUL", {"paths": [".\0x"]}),
        ("top_k is 4294967297", {"top_k": (1 << 32) + 1}),
    ],
)
def test_locate_rejects_bad_arguments(context, message, arguments):
    with pytest.raises(rtlens.InputError, match=message):
        context.locate(REQUEST, **arguments)
