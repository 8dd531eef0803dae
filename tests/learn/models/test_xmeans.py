import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from alertsieve.learn.models.xmrf import XMeans


@pytest.mark.parametrize("count", [3, 7, 14])
def test_finds_the_true_clusters(count):
    X, y = make_blobs(60 * count, 6, centers=count, random_state=count)
    model = XMeans().fit(X)
    assert len(model.cluster_centers_) == count
    assert adjusted_rand_score(y, model.nearest(X)[0]) > 0.99


def test_stops_at_the_upper_bound_and_at_the_distinct_rows():
    assert len(XMeans(k_max=5).fit(make_blobs(500, 6, centers=10, random_state=0)[0]).cluster_centers_) == 5
    assert len(XMeans().fit(np.repeat([[0.0], [1.0]], 20, axis=0)).cluster_centers_) == 2
