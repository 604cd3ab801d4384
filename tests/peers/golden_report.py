"""Writes tests/golden/report.json: scikit-learn, SciPy and NumPy results on seeded samples."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

GOLDEN_PATH = Path(__file__).parent.parent / "golden" / "report.json"
WORDS = [
    "fifo",
    "scl",
    "sda",
    "key",
    "digest",
    "alert",
    "reset",
    "wake",
    "stall",
    "parity",
    "seed",
    "mask",
]
rng = np.random.default_rng(7)


def make_routing_case(concentrations: list[list[float]]) -> dict[str, Any]:
    """Samples router weights from a Dirichlet mixture, with words correlated with each mode."""
    modes = rng.integers(len(concentrations), size=90)
    points = np.array([rng.dirichlet(concentrations[mode]) for mode in modes]).round(4)
    texts = [
        sorted({WORDS[(3 * mode + step) % len(WORDS)] for step in rng.geometric(0.3, size=4)})
        for mode in modes
    ]
    kmeans = KMeans(4, n_init=200, tol=0, random_state=0).fit(points)
    pca = PCA(2).fit(points)
    vectorizer = TfidfVectorizer(analyzer=list)
    tfidf = vectorizer.fit_transform(texts).toarray()
    in_cluster = kmeans.labels_ == 0
    tfidf_margin = tfidf[in_cluster].mean(axis=0) - tfidf[~in_cluster].mean(axis=0)
    words = vectorizer.get_feature_names_out()
    return {
        "points": points.tolist(),
        "texts": [" ".join(text) for text in texts],
        "labels": kmeans.labels_.tolist(),
        "projected": pca.transform(points).round(9).tolist(),
        "shares": pca.explained_variance_ratio_.tolist(),
        "keywords": [
            [words[i], tfidf_margin[i]] for i in np.argsort(-tfidf_margin) if tfidf_margin[i] > 0
        ],
    }


def make_paired_case(group_count: int, shift: float) -> dict[str, Any]:
    """Differences in groups of unequal sizes. SciPy's test is exact for up to 16 groups."""
    groups: Any = np.repeat(np.arange(group_count), rng.integers(1, 6, size=group_count))
    values = (rng.normal(shift, 1, size=len(groups)) * 4).round() / 4
    sums = np.bincount(groups, weights=values)
    test = stats.permutation_test(
        (sums,), np.sum, permutation_type="samples", n_resamples=200_000, rng=rng
    )
    return {
        "values": values.tolist(),
        "groups": [f"ip{group}" for group in groups],
        "p": test.pvalue,
        "mean": values.mean(),
        "spread": values.std(ddof=1),
        "quantiles": np.quantile(values, [0, 0.25, 0.5, 0.9, 1]).tolist(),
    }


def main() -> None:
    golden = {
        "routing": [
            make_routing_case([[20, 4, 4], [4, 20, 4], [4, 4, 20], [12, 12, 12]]),
            make_routing_case([[6, 2, 9]]),
        ],
        "paired": [
            make_paired_case(2, 1),
            make_paired_case(7, 0),
            make_paired_case(10, 0.5),
            make_paired_case(14, -0.3),
            make_paired_case(70, 0.1),
        ],
    }
    GOLDEN_PATH.write_text(json.dumps(golden, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
