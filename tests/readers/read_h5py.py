"""Checks that the mined example's shards, read with plain h5py, match `rtlens export`.

usage: read_h5py.py RTLENS
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import h5py
from example import mine_example, run_rtlens

SPLITS = ["train", "validation", "test"]
KINDS = ["assign", "always", "always_ff", "always_comb", "always_latch"]

Record = dict[str, Any]


def read_rows(file: h5py.File, table: str) -> list[Any]:
    values, offsets = file[table]["values"][:], file[table]["offsets"][:]
    return [values[start:end] for start, end in zip(offsets[:-1], offsets[1:], strict=True)]


def read_strings(file: h5py.File, table: str) -> list[str]:
    return [row.tobytes().decode() for row in read_rows(file, table)]


def decode_block(block: Any, names: list[str]) -> Record:
    return {
        "file": names[block["file"]],
        "first_line": int(block["first_line"]),
        "last_line": int(block["last_line"]),
        "kind": KINDS[block["kind"]],
        "module": names[block["module"]],
    }


def check_graphs(shard: h5py.File) -> None:
    for node_table, edge_table in [("dfg_nodes", "dfg_edges"), ("blocks", "dtg_edges")]:
        for nodes, edges in zip(
            read_rows(shard, node_table), read_rows(shard, edge_table), strict=True
        ):
            assert (edges["from"] < len(nodes)).all() and (edges["to"] < len(nodes)).all()


def read_snapshots(paths: list[Path]) -> list[list[tuple[Record, str]]]:
    """Returns each snapshot's blocks with their texts."""
    texts: list[str] = []
    snapshots = []
    for path in paths:
        with h5py.File(path) as shard:
            check_graphs(shard)
            texts += read_strings(shard, "texts")
            names = read_strings(shard, "names")
            for blocks in read_rows(shard, "blocks"):
                snapshots.append([(decode_block(b, names), texts[b["text_id"]]) for b in blocks])
    return snapshots


def check_comments(paths: list[Path]) -> None:
    """Checks that each distinct comment is stored once and referenced by a block."""
    comments: list[str] = []
    used_ids: set[int] = set()
    for path in paths:
        with h5py.File(path) as shard:
            comments += read_strings(shard, "comments")
            used_ids.update(shard["blocks"]["values"]["comment_id"].tolist())
    assert used_ids == set(range(len(set(comments))))
    assert any(comments) and all(text[:2] in ("", "//", "/*") for text in comments)


def read_requests(path: Path, snapshots: list[list[tuple[Record, str]]]) -> list[Record]:
    with h5py.File(path) as file:
        columns = [read_strings(file, table) for table in ["ids", "commits", "ips", "texts"]]
        return [
            dict(zip(["id", "commit", "ip", "request"], fields, strict=True))
            | {
                "split": SPLITS[request["split"]],
                "blocks": [snapshots[request["snapshot"]][i][0] for i in relevant_indices],
            }
            for (request,), relevant_indices, *fields in zip(
                read_rows(file, "requests"), read_rows(file, "answers"), *columns, strict=True
            )
        ]


def main(work_directory: Path) -> None:
    data = mine_example(work_directory)
    manifest = json.loads((data / "manifest.json").read_bytes())
    shards = [data / name for name in manifest["shards"]]
    check_comments(shards)
    snapshots = read_snapshots(shards)
    requests = read_requests(data / manifest["requests"], snapshots)
    assert len(requests) > 50
    records = [json.loads(line) for line in run_rtlens("export", data).splitlines()]
    assert requests == [{key: record[key] for key in requests[0]} for record in records]

    run_rtlens("export", data, "--format", "beir", "--out", work_directory / "beir")
    exported: list[list[tuple[Record, str]]] = [[] for _ in snapshots]
    for line in (work_directory / "beir/corpus.jsonl").read_bytes().splitlines():
        document = json.loads(line)
        block = document["metadata"]
        exported[block.pop("snapshot")].append((block, document["text"]))
    assert snapshots == exported
    print(f"h5py {h5py.__version__}: {len(requests)} requests, {sum(map(len, snapshots))} blocks")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
