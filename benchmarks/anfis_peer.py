"""Our ANFIS beside anfis-toolbox: the same rows, bells, rules and epochs of hybrid learning.

pip install anfis-toolbox
python benchmarks/anfis_peer.py
"""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import process_time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from alertsieve.experiments.data.tables import labels_beside, read_log
from alertsieve.experiments.options import Options
from alertsieve.learn.arrays import Array
from alertsieve.learn.iur import IURScaler
from alertsieve.learn.models.anfis.model import ANFIS

LOG = Path(__file__).resolve().parents[2] / "shared" / "data" / "labelled" / "unsw-train.csv.gz"
# The sizes in the ANFIS paper.
TRAINING_ROWS, TEST_ROWS = 10_166, 4_355

Classify = Callable[[Array], Array]


def rows() -> tuple[str, Array, Array]:
    """Distinct alerts, since ours would merge duplicates and so have less to do."""
    random, count = np.random.default_rng(0), TRAINING_ROWS + TEST_ROWS
    if labels := labels_beside(LOG):
        alerts = read_log(labels, Options(LOG, unique=True))
        alerts = alerts[random.permutation(len(alerts))[:count]]
        return LOG.name, alerts.features.to_numpy(), alerts.is_attack
    X = random.random((count, 8))
    return "generated", X, (np.sin(4 * X[:, 0]) * X[:, 1] + X[:, 2] * X[:, 3] > 0.5).astype(int)


def train_ours(X: Array, y: Array, epochs: int) -> Classify:
    return ANFIS(epochs=epochs).fit(X, y).predict


def train_peer(X: Array, y: Array, epochs: int) -> Classify:
    """Only its regressor has hybrid learning, so its output is rounded, as in the paper."""
    from anfis_toolbox import ANFISRegressor

    scaler = IURScaler().fit(X)
    model = ANFISRegressor(n_mfs=2, mf_type="bell", optimizer="hybrid", epochs=epochs, random_state=0)
    model.fit(scaler.transform(X), y.astype(float))
    return lambda alerts: np.ravel(model.predict(scaler.transform(alerts))) > 0.5


def compare(repeats: int = 3, epochs: int = 3) -> dict[str, Any]:
    """Median CPU times on one thread, taken in turn. Raises ImportError without anfis-toolbox."""
    source, X, y = rows()
    trainers = {"anfis-toolbox": train_peer, "alertsieve": train_ours}
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in trainers}
    with threadpool_limits(1):
        for _ in range(repeats):
            for name, train in trainers.items():
                started = process_time()
                classify = train(X[:TRAINING_ROWS], y[:TRAINING_ROWS], epochs)
                trained = process_time()
                predicted = classify(X[TRAINING_ROWS:])
                runs[name].append(
                    {
                        "classify_us": 1e6 * (process_time() - trained) / TEST_ROWS,
                        "train_s": trained - started,
                        "accuracy": float(np.mean(predicted == y[TRAINING_ROWS:])),
                    }
                )
    peer, ours = ({key: median(run[key] for run in runs[name]) for key in runs[name][0]} for name in trainers)
    return {
        "input": source,
        "epochs": epochs,
        "alertsieve": ours,
        "anfis-toolbox": peer,
        "train_ratio": peer["train_s"] / ours["train_s"],
        "classify_ratio": peer["classify_us"] / ours["classify_us"],
    }


def main() -> None:
    try:
        print(json.dumps(compare(), indent=2))
    except ImportError as error:
        raise SystemExit(f"{error}; install it with `pip install anfis-toolbox`") from error


if __name__ == "__main__":
    main()
