import hashlib
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import LinearRegression

from alertsieve.errors import UserError
from alertsieve.learn.originality import OriginalityDetector
from alertsieve.learn.registry import MODELS, make_model
from alertsieve.learn.storage import DIGEST_BYTES, MANIFEST, dump, load

X = np.random.default_rng(0).random((120, 3)).astype(np.float32)
Y = (X[:, 0] * 3).astype(int)
LOAD_AND_SCORE = """
import json, pathlib, sys, numpy
from alertsieve.learn.storage import load
folder = pathlib.Path(sys.argv[1])
X = numpy.load(folder / "X.npy")
models = {path.stem: load(path.read_bytes()) for path in folder.glob("*.model")}
print(json.dumps({name: model.predict_proba(X).tolist() for name, model in models.items()}))
"""


def members(blob):
    archive = zipfile.ZipFile(io.BytesIO(blob[DIGEST_BYTES:]))
    return {name: archive.read(name) for name in archive.namelist()}


def sealed(contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return hashlib.sha256(buffer.getvalue()).digest() + buffer.getvalue()


def test_another_process_gives_every_models_scores(tmp_path):
    np.save(tmp_path / "X.npy", X)
    expected = {}
    for name in MODELS:
        model = make_model(name, "smote").fit(X, Y)
        (tmp_path / f"{name}.model").write_bytes(dump(model))
        expected[name] = model.predict_proba(X).tolist()
    assert json.loads(subprocess.check_output([sys.executable, "-c", LOAD_AND_SCORE, tmp_path])) == expected


def test_originality_detector_survives():
    detector = OriginalityDetector().fit(X, Y)
    np.testing.assert_array_equal(load(dump(detector)).votes(X * 1.3), detector.votes(X * 1.3))


def test_damage_is_noticed():
    blob = dump(make_model("logistic").fit(X, Y))
    for damaged in (b"", blob[:-1], blob[:100] + bytes([blob[100] ^ 1]) + blob[101:]):
        with pytest.raises(UserError, match="damaged"):
            load(damaged)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_names_no_module(name):
    assert b"alertsieve" not in members(dump(make_model(name).fit(X, Y)))[MANIFEST]


def test_only_listed_types_load():
    contents = members(dump(make_model("tree").fit(X, Y)))
    renamed = contents[MANIFEST].replace(b'"tree"', b'"collections:Counter"')
    with pytest.raises(UserError, match="Counter is not a type"):
        load(sealed(contents | {MANIFEST: renamed}))
    with pytest.raises(UserError, match="LinearRegression is not a type"):
        load(sealed(contents | {"1": skops.io.dumps(LinearRegression())}))


def test_an_array_of_objects_does_not_load():
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    with pytest.raises(UserError, match="pickle"):
        load(sealed(members(dump(make_model("logistic").fit(X, Y))) | {"0": pickled.getvalue()}))


def test_a_tree_that_points_outside_itself_does_not_load():
    model = make_model("tree").fit(X, Y)
    model.tree_.tree_.children_right[0] = 10_000
    with pytest.raises(UserError, match="does not exist"):
        load(dump(model))
