"""Writes tests/golden/classifier.jsonl: scikit-learn's metrics and ANOVA F on seeded rows."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.feature_selection import f_classif


def make_case(seed: int, row_count: int, class_count: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    labels = np.concatenate(
        [np.arange(class_count), rng.integers(0, class_count, row_count - class_count)]
    )
    # Sixteenths are exact in float32, and give many ties.
    weights = (
        np.eye(class_count)[labels]
        + 1.5 * rng.dirichlet(np.ones(class_count), row_count) * class_count
    )
    probabilities = np.array([rng.multinomial(16, row / row.sum()) / 16 for row in weights])
    predictions = probabilities.argmax(axis=1)
    scores = probabilities[:, 1] if class_count == 2 else probabilities
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, predictions, average="binary" if class_count == 2 else "macro", zero_division=0
    )
    false_positive_rates, true_positive_rates, _ = metrics.roc_curve(
        labels == 1, probabilities[:, 1], drop_intermediate=False
    )
    return {
        "classes": labels.tolist(),
        "probabilities": probabilities.tolist(),
        "accuracy": metrics.accuracy_score(labels, predictions),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
        "brier": metrics.brier_score_loss(labels, scores),
        "confusion": metrics.confusion_matrix(labels, predictions).tolist(),
        "roc": np.column_stack([false_positive_rates, true_positive_rates]).tolist(),
        "anova": f_classif(probabilities, labels)[0].tolist(),
    }


def main() -> None:
    shapes = [(6, 2), (60, 2), (40, 3), (12, 6)]
    lines = [json.dumps(make_case(seed, *shape)) + "\n" for seed, shape in enumerate(shapes)]
    (Path(__file__).parents[1] / "golden" / "classifier.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
