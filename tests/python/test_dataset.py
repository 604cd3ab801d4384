"""rtlens.Dataset, against the shards as h5py reads them and against `rtlens export`."""

import gc
import json
import pickle
import subprocess

import h5py
import numpy
import pytest

import rtlens


@pytest.fixture(scope="module")
def dataset(dataset_directory):
    return rtlens.Dataset(dataset_directory)


def read_row(shard, table, index):
    start, end = shard[table]["offsets"][index : index + 2]
    return shard[table]["values"][start:end]


def assert_edges_equal(edge_index, edge_type, expected):
    assert edge_index.tolist() == [expected["from"].tolist(), expected["to"].tolist()]
    assert edge_type.tolist() == (3 * expected["role"] + expected["timing"]).tolist()


def test_requests_equal_the_export(dataset, dataset_directory, run_rtlens):
    requests = dataset.requests
    assert requests.keys() == rtlens.Requests.__required_keys__
    exported = [json.loads(line) for line in run_rtlens("export", dataset_directory).splitlines()]
    assert len(requests["id"]) == len(exported) > 50
    for i, expected in enumerate(exported):
        snapshot = dataset.read_snapshot(requests["snapshot"][i])
        start, end = requests["relevant_offsets"][i : i + 2]
        blocks = [
            {name: snapshot[name][block] for name in rtlens.Block.__required_keys__}
            for block in requests["relevant_blocks"][start:end]
        ]
        assert blocks == expected["blocks"]
        assert requests["text"][i] == expected["request"]
        for name in ("id", "commit", "ip", "split"):
            assert requests[name][i] == expected[name]


def test_snapshot_equals_the_shard(dataset, dataset_directory):
    index = dataset.snapshot_count - 1
    snapshot = dataset.read_snapshot(index)
    assert snapshot.keys() == rtlens.Snapshot.__required_keys__
    (shard_name,) = json.loads((dataset_directory / "manifest.json").read_text())["shards"]
    with h5py.File(dataset_directory / shard_name) as shard:
        edges = read_row(shard, "dtg_edges", index)
        assert len(edges) > 0
        assert_edges_equal(snapshot["edge_index"], snapshot["edge_type"], edges)
        blocks = read_row(shard, "blocks", index)
        for name in ("first_line", "last_line", "text_id", "dfg_id"):
            assert snapshot[name].tolist() == blocks[name].tolist()
        for i, block in enumerate(blocks):
            assert (
                snapshot["text"][i].encode() == read_row(shard, "texts", block["text_id"]).tobytes()
            )
            start, end = snapshot["dfg_offsets"][i : i + 2]
            nodes = read_row(shard, "dfg_nodes", block["dfg_id"])
            for name in ("name_hash", "width", "category", "operator_type"):
                assert snapshot[f"dfg_{name}"][start:end].tolist() == nodes[name].tolist()
            sources = snapshot["dfg_edge_index"][0]
            is_inside = (start <= sources) & (sources < end)
            assert_edges_equal(
                snapshot["dfg_edge_index"][:, is_inside] - start,
                snapshot["dfg_edge_type"][is_inside],
                read_row(shard, "dfg_edges", block["dfg_id"]),
            )


def test_sites_index_the_parent_commit(dataset_directory, repository):
    def run_git(*arguments):
        return subprocess.check_output(["git", "-C", repository, *arguments], text=True)

    dataset = rtlens.Dataset(dataset_directory, sites=True)
    requests = dataset.requests
    edits = (requests["hunk_action"] == "edit").nonzero()[0]
    assert len(edits) > 50
    for hunk in edits[::10]:
        request = numpy.searchsorted(requests["hunk_offsets"], hunk, side="right") - 1
        snapshot = dataset.read_snapshot(requests["snapshot"][request])
        commit, file = requests["commit"][request], requests["hunk_file"][hunk]
        path, text = snapshot["file_path"][file], snapshot["file_text"][file]
        assert text == run_git("show", f"{commit}^:{path}")
        diff = run_git("show", commit, "--", path).splitlines()
        for name in ("hunk_first_line", "hunk_last_line"):
            assert "-" + text.splitlines()[requests[name][hunk] - 1] in diff


def test_arrays_outlive_their_dataset(dataset):
    expected = dataset.read_snapshot(0)["edge_index"].copy()
    view = pickle.loads(pickle.dumps(dataset)).read_snapshot(0)["edge_index"][1]
    gc.collect()
    dataset.read_snapshot(dataset.snapshot_count - 1)  # would reuse freed memory
    assert numpy.array_equal(view, expected[1])


def test_dataset_rejects_bad_arguments(dataset, tmp_path):
    with pytest.raises(rtlens.InputError, match=str(tmp_path)):
        rtlens.Dataset(tmp_path)
    for index in (-1, dataset.snapshot_count, 1 << 32, 1 << 64):
        with pytest.raises(rtlens.InputError, match=f"is {index}"):
            dataset.read_snapshot(index)
