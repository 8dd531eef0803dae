"""An alert's eight attributes, raw and scaled by IUR."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from sqlalchemy import Connection

from alertsieve.desk.details import Details
from alertsieve.features.attributes import ATTRIBUTE_NAMES, attributes
from alertsieve.learn.arrays import Array
from alertsieve.learn.iur import extremes, to_unit_range
from alertsieve.learn.registry import MODELS
from alertsieve.triage.model_archive import UnusableModelError, attribute_ranges
from alertsieve_db.queries import models
from alertsieve_db.queries.desk import history

RANGE_ALERTS = 10_000


@dataclass(frozen=True)
class Attribute:
    raw: int | str | None
    number: int | None
    min: int
    max: int
    normalised: float


@dataclass(frozen=True)
class Normalised:
    attributes: Mapping[str, Attribute]
    normalised_by: str


def normalised(connection: Connection, alert: Details) -> Normalised:
    """Scale by the range of the ANFIS model that scored the alert, or else of the newest stored alerts."""
    batch = alert.as_frame()
    values = attributes(batch)
    if trained := _trained_range(connection, alert.model_id):
        least, greatest = trained
        basis = f"the training set of ANFIS model {alert.model_id}"
    else:
        newest = history.newest_alerts(connection, RANGE_ALERTS, ("signature_key", *ATTRIBUTE_NAMES))
        least, greatest = extremes(
            attributes(pl.concat([newest, batch.select(newest.columns)], how="vertical_relaxed"))
        )
        basis = f"this alert and the newest {newest.height:,} stored"
    columns = zip(
        ATTRIBUTE_NAMES, values[0], least, greatest, to_unit_range(values, least, greatest)[0], strict=True
    )
    found = {
        name: Attribute(
            getattr(alert, name),
            None if math.isnan(number) else int(number),
            int(low),
            int(high),
            round(float(scaled), 6),
        )
        for name, number, low, high, scaled in columns
    }
    return Normalised(found, basis)


def _trained_range(connection: Connection, model_id: int | None) -> tuple[Array, Array] | None:
    model = model_id and models.describe(connection, model_id)
    # Other kinds of model are too large to fetch for nothing.
    if not (model and model["kind"] in MODELS and MODELS[model["kind"]].takes_eight):
        return None
    try:
        return attribute_ranges(models.data(connection, model["id"]) or b"")
    except UnusableModelError:
        return None
