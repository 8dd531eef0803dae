import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from alertsieve.features.catalogue import CONTEXT
from alertsieve.learn.registry import make_model
from alertsieve.pipeline.pipeline import as_parsed
from alertsieve.triage import model_archive
from alertsieve.triage.model import Model
from alertsieve.triage.model_archive import UnusableModelError

ALERTS = as_parsed(pl.DataFrame({"signature_key": "1:1", "priority": [1, 3]})).alerts
LEVELS = np.full((2, len(CONTEXT)), 8, np.uint8)


@pytest.fixture(scope="module")
def model():
    """It sees only two of today's inputs, in an order of its own, and goes by the priority."""
    rows = np.array([[8, 1], [8, 3]] * 20, np.float32)
    scorer = make_model("logistic").fit(rows, np.array([1, 0] * 20))
    names = ("true_share", "false_alerts", "false_alerts_per_group", "usual_minute", "usual_hour")
    signatures = pl.DataFrame({"signature_key": ["1:1"], **{name: [0] for name in names}, "directions": [1]})
    return Model("logistic", signatures, ("group_hour", "priority"), scorer, attack_types=("scan",))


def test_a_model_gets_the_inputs_that_it_records(model):
    high, low = model_archive.load(model_archive.dump(model)).assess(ALERTS, LEVELS)["score"]
    assert low < 0.1 < 0.9 < high


@pytest.mark.parametrize("read", [model_archive.load, model_archive.verify])
def test_a_model_that_needs_an_unknown_input_is_unusable(model, read):
    with pytest.raises(UnusableModelError, match="needs the input 'moon_phase'"):
        read(model_archive.dump(replace(model, input_keys=("moon_phase", "priority"))))


def test_so_is_one_that_cannot_score_its_own_inputs(model):
    with pytest.raises(UnusableModelError, match="expected rows of 2 features"):
        model_archive.load(model_archive.dump(replace(model, input_keys=("priority",))))


def test_a_newer_format_is_named():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": model_archive.FORMAT + 1}))
    with pytest.raises(UnusableModelError, match="newer alertsieve"):
        model_archive.load(data.getvalue())


def test_any_damaged_byte_is_either_noticed_quickly_or_harmless(model):
    data, noticed = model_archive.dump(model), 0
    expected = model_archive.load(data).assess(ALERTS, LEVELS)
    for place in range(0, len(data), 3):
        damaged = data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]
        try:
            model_archive.verify(damaged)
        except UnusableModelError:
            noticed += 1
        else:
            assert model_archive.load(damaged).assess(ALERTS, LEVELS).equals(expected)
    assert noticed > len(data) / 4
