"""Every sampler in the papers is some oversamplers, merged, and then perhaps a cleaner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn import under_sampling
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from alertsieve.learn.arrays import Array, Rows
from alertsieve.learn.sampling.oversampling import synthesise
from alertsieve.learn.sampling.thinning import thin, unique_rows

MERGED = ("smote", "adasyn", "svm-smote")
MERGED_RATIO = 0.3
# A cleaner needs a row and its three neighbours.
MIN_ROWS_TO_CLEAN = 4
# Left alone, ENN can erase a noisy class, and OSS condenses a well separated one to a single row.
MIN_ROWS_KEPT = 50

SAMPLERS: dict[str, dict[str, Any]] = {
    "none": {},
    "rus": {"cleaner": "random"},
    "enn": {"cleaner": "enn", "cleans": "not smallest"},
    "tomek": {"cleaner": "tomek", "cleans": "not smallest"},
    "ros": {"oversamplers": ("random",)},
    "smote": {"oversamplers": ("smote",)},
    "b-smote": {"oversamplers": ("b-smote",)},
    "adasyn": {"oversamplers": ("adasyn",)},
    "svm-smote": {"oversamplers": ("svm-smote",)},
    "smote-enn": {"oversamplers": ("smote",), "cleaner": "enn"},
    "smote-tomek": {"oversamplers": ("smote",), "cleaner": "tomek"},
    "mas-ncr": {"oversamplers": MERGED, "ratio": MERGED_RATIO, "cleaner": "ncr", "cleans": "negative"},
    "mas-oss": {"oversamplers": MERGED, "ratio": MERGED_RATIO, "cleaner": "oss", "cleans": "negative"},
}

# Cleaners compare every row with every other.
MAX_ROWS = 40_000
NEGLIGIBLE = 2.0**-20
HEAVY = 2


@dataclass(kw_only=True, eq=False)
class MixedSampler(BaseEstimator):
    """A sampler for imbalanced-learn's pipelines that never loses a class.

    Each oversampler starts from the original rows and brings each class to `ratio` of the largest.
    The cleaner then removes rows from the classes that `cleans` names: "all", "not smallest" or
    "negative". The negative class is the first of two, or the largest of more, and is judged against
    the original rows alone.
    `removed_indices_` lists the original rows that it removed.
    """

    oversamplers: tuple[str, ...] = ()
    ratio: float = 1.0
    cleaner: str | None = None
    cleans: str = "all"
    seed: int = 0

    def fit_resample(self, X: Array, y: Array) -> tuple[Array, Array]:
        classes, counts = np.unique(y, return_counts=True)
        self.removed_indices_ = np.arange(0)
        if len(classes) < 2:
            return X, y
        target = int(self.ratio * counts.max())
        parts = [(X, y)]
        for method in self.oversamplers:
            for label in classes[counts < target]:
                rows = synthesise(method, X, y == label, target, self.seed)
                parts.append((rows, np.full(len(rows), label)))
        X, y = np.concatenate([rows for rows, _ in parts]), np.concatenate([labels for _, labels in parts])
        judged = slice(counts.sum() if self.cleans == "negative" else None)
        keep = np.ones(len(y), dtype=bool)
        if self.cleaner is not None and len(y[judged]) >= MIN_ROWS_TO_CLEAN:
            by_size = classes[np.argsort(counts, kind="stable")].tolist()
            negative = classes[:1].tolist() if len(classes) == 2 else by_size[-1:]
            cleaned = {"all": by_size, "negative": negative, "not smallest": by_size[1:]}[self.cleans]
            cleaner = self._cleaner(cleaned, _search_for(X))
            cleaner.fit_resample(X[judged], y[judged])
            keep[judged] = False
            keep[cleaner.sample_indices_] = True
            self._restore_small_classes(keep, y)
        self.removed_indices_ = np.flatnonzero(~keep[: counts.sum()])
        return X[keep], y[keep]

    def _restore_small_classes(self, keep: Array, y: Array) -> None:
        classes, counts = np.unique(y, return_counts=True)
        floor = min(MIN_ROWS_KEPT, counts.min())
        for label in classes:
            removed = np.random.default_rng(self.seed).permutation(np.flatnonzero(~keep & (y == label)))
            keep[removed[: max(floor - keep[y == label].sum(), 0)]] = True

    def _cleaner(self, classes: list[Any], search: str) -> Any:
        def edited(kind: str) -> Any:
            neighbours = NearestNeighbors(n_neighbors=4, algorithm=search)
            return under_sampling.EditedNearestNeighbours(
                sampling_strategy=classes, n_neighbors=neighbours, kind_sel=kind
            )

        match self.cleaner:
            case "random":
                return under_sampling.RandomUnderSampler(random_state=self.seed)
            case "enn":
                return edited("all")
            case "tomek":
                return under_sampling.TomekLinks(sampling_strategy=classes)
            case "ncr":
                return under_sampling.NeighbourhoodCleaningRule(
                    sampling_strategy=classes,
                    edited_nearest_neighbours=edited("mode"),
                    n_neighbors=KNeighborsClassifier(3, algorithm=search),
                )
            case "oss":
                return under_sampling.OneSidedSelection(
                    sampling_strategy=classes,
                    n_neighbors=KNeighborsClassifier(1, algorithm=search),
                    random_state=self.seed,
                )
        raise ValueError(f"there is no cleaner {self.cleaner!r}")


def _search_for(X: Array) -> str:
    """Choose a k-d tree where three columns hold nearly all the variance: only there is it quicker."""
    variances = np.sort(X.var(axis=0, dtype=np.float64))
    return "kd_tree" if variances[-3:].sum() >= 0.999 * variances.sum() else "auto"


def make_sampler(name: str, seed: int = 0) -> MixedSampler:
    return MixedSampler(**SAMPLERS[name], seed=seed)


def resample(name: str, X: Array, y: Array, weight: Array, seed: int) -> Rows:
    """Resample the unique rows. A synthetic row's weight lies between those of its two parents."""
    X, y, weight = thin(*unique_rows(X, y, weight), MAX_ROWS, seed)
    spread = X.std(axis=0, dtype=np.float64)
    # The weight rides along as one more column, too small to count in any distance.
    units = np.append(np.where(spread > 0, spread, 1), weight.max() / NEGLIGIBLE)
    # Powers of two, so that the original rows come back exactly.
    units = 2 ** np.round(np.log2(units))
    sampler = make_sampler(name, seed)
    rows, new_y = sampler.fit_resample(np.column_stack([X, weight]) / units, y)
    rows = rows * units
    # SVMSMOTE also extrapolates.
    new_weight = np.clip(rows[:, -1], weight.min(), weight.max())
    back = np.intersect1d(sampler.removed_indices_, _heavy_rows(y, weight))
    return (
        np.vstack([rows[:, :-1], X[back]], dtype=X.dtype),
        np.append(new_y, y[back]),
        np.append(new_weight, weight[back]),
    )


def _heavy_rows(y: Array, weight: Array) -> Array:
    """Return the rows that weigh far more than is usual, which a cleaner must not take for lone noise."""
    classes, codes = np.unique(y, return_inverse=True)
    usual = np.array([np.median(weight[y == label]) for label in classes])
    return np.flatnonzero(weight >= HEAVY * usual[codes])
