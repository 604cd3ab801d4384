"""The pandas and scikit-learn side of bench/flows.py, and its large synthetic table."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier

LEAKAGE_DROP_REASON = "as identifiers, addresses, ports, times or labels"
LARGE_ROW_COUNT, LARGE_FEATURE_COUNT = 177_482, 78


def read_flows(data: Path) -> pd.DataFrame:
    """Returns the rows indexed by (file, line), like predictions.csv. Assumes no empty lines."""
    tables = {}
    for path in sorted(data.rglob("*.csv")) if data.is_dir() else [data]:
        table = pd.read_csv(path).rename(columns={"Label": "label"})
        if "label" not in table:
            table["label"] = path.parent.name
        table.index += 2
        tables[str(path.relative_to(data if data.is_dir() else data.parent))] = table
    return pd.concat(tables)


def score_forest(run_directory: Path) -> None:
    """Fits the default forest to the run's training rows, with every column that does not leak."""
    record = json.loads((run_directory / "run.json").read_text())
    leaking_columns = json.loads((run_directory / "results.json").read_text())["dropped"].get(
        LEAKAGE_DROP_REASON, []
    )
    test_rows = pd.MultiIndex.from_frame(
        pd.read_csv(run_directory / "predictions.csv")[["file", "line"]]
    )

    start = time.perf_counter()
    flows = read_flows(Path(record["data"]))
    is_test = flows.index.isin(test_rows)
    classes = np.unique(flows.pop("label"), return_inverse=True)[1]
    values = flows.drop(columns=leaking_columns).to_numpy(np.float32)
    values[np.isinf(values)] = np.nan
    forest = RandomForestClassifier(n_jobs=-1, random_state=record["identity"]["seed"])
    probabilities = forest.fit(values[~is_test], classes[~is_test]).predict_proba(values[is_test])
    scores, labels = (
        probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities,
        classes[is_test],
    )
    assert len(labels) == len(test_rows)
    results = {
        "accuracy": metrics.accuracy_score(labels, probabilities.argmax(axis=1)),
        "auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
        "brier": metrics.brier_score_loss(labels, scores),
    }
    print(json.dumps(results | {"seconds": time.perf_counter() - start}))


def write_synthetic_csv(path: Path) -> None:
    """Writes a CSV file of the paper's size. Label noise maximizes the size of the trees."""
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(LARGE_ROW_COUNT, 12))
    mixed = latents @ rng.normal(size=(12, LARGE_FEATURE_COUNT)) / 2
    values = np.exp(3 + mixed + rng.normal(size=mixed.shape) / 3)
    hosts = rng.integers(1, 255, (2, LARGE_ROW_COUNT)).astype(str)
    ports = rng.integers(1, 65536, (2, LARGE_ROW_COUNT))
    columns = {
        "Unnamed: 0": np.arange(LARGE_ROW_COUNT),
        "Flow ID": "192.0.2." + hosts[0] + "-198.51.100." + hosts[1] + "-" + ports[0].astype(str),
        "Source IP": "192.0.2." + hosts[0],
        "Source Port": ports[0],
        "Destination IP": "198.51.100." + hosts[1],
        "Destination Port": ports[1],
        "Timestamp": "01/02/2025 03:04:05",
    }
    for index, column in enumerate(values.T):
        columns[f"Measurement {index}"] = column.round(6) if index % 2 else column.astype(int)
    logits = latents[:, 0] + latents[:, 1] * latents[:, 2] + 1.3 * rng.normal(size=LARGE_ROW_COUNT)
    columns["Label"] = np.where(logits > 0, "Trojan", "Benign")
    pd.DataFrame(columns).to_csv(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["forest", "synthesise"])
    parser.add_argument("path", type=Path, help="a finished run, or the file to write")
    options = parser.parse_args()
    if options.job == "forest":
        score_forest(options.path)
    else:
        write_synthetic_csv(options.path)


if __name__ == "__main__":
    main()
