"""scikit-learn's trees and forests as skops files."""

from typing import Any

import numpy as np
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

TRUSTED_TYPES = ["sklearn.tree._tree.Tree"]


def dump_trees(estimator: Any) -> bytes:
    _trees(estimator)
    data: bytes = skops.io.dumps(estimator)
    return data


def load_trees(data: bytes) -> Any:
    estimator = skops.io.loads(data, trusted=TRUSTED_TYPES)
    for tree in _trees(estimator):
        _check_nodes(tree.tree_, min(tree.n_features_in_, estimator.n_features_in_))
    return estimator


def _trees(estimator: Any) -> list[Any]:
    trees = estimator.estimators_ if type(estimator) is RandomForestClassifier else [estimator]
    for tree in trees:
        if type(tree) is not DecisionTreeClassifier:
            raise TypeError(f"{type(tree).__name__} is not a type that a model may hold")
    return list(trees)


def _check_nodes(tree: Any, feature_count: int) -> None:
    """Refuse indices that are out of range, since scikit-learn follows them in C without checking."""
    if not 0 < tree.node_count <= tree.capacity:
        raise ValueError("a tree has the wrong number of nodes")
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    features = tree.feature[splits]
    if (
        (children <= splits) | (children >= tree.node_count) | (features < 0) | (features >= feature_count)
    ).any():
        raise ValueError("a tree refers to a node or a feature that does not exist")
