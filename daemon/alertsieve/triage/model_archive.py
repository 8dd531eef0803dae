"""A model as the database stores it: a zip file of a manifest and the estimators."""

import io
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from typing import Any

import msgspec
import numpy as np
import polars as pl

from alertsieve.alerts import ALERT_SCHEMA
from alertsieve.errors import UserError
from alertsieve.features.attributes import ATTRIBUTE_NAMES
from alertsieve.features.catalogue import CONTEXT, FEATURES, LABEL_STATS, keys
from alertsieve.learn import storage
from alertsieve.learn.arrays import Array
from alertsieve.learn.registry import DEFAULT_MODEL, MODELS
from alertsieve.triage.model import Model

FORMAT = 2
_MANIFEST = "manifest.json"
_ESTIMATORS = ("scorer", "typer", "originality")
_SIGNATURE_SCHEMA = {
    "rule": pl.String(),
    **dict.fromkeys(keys(LABEL_STATS), pl.Float32()),
    "usual_minute": pl.Int64(),
    "usual_hour": pl.Int64(),
    "directions": pl.Int64(),
}

# Format 1 did not record its inputs or directions, and kept label statistics under captions.
_FORMAT_1_STATS = {
    "signature's share of true groups": "true_share",
    "signature's false alerts": "false_alerts",
    "signature's false alerts a group": "false_alerts_per_group",
}
_FORMAT_1_ANFIS = "sid rev src_ip dst_ip src_port dst_port length protocol"
_FORMAT_1_INPUTS = """
    true_share false_alerts false_alerts_per_group lower_port towards_lower_port datagram_length priority
    group_seconds group_minute group_hour group_total group_age group_gap pair_minute pair_groups_hour
    src_minute src_hour src_groups_minute src_groups_hour src_peers_hour src_rare_minute src_new_groups_hour
    dst_minute dst_hour dst_groups_minute dst_groups_hour dst_peers_hour dst_rare_minute dst_new_groups_hour
    signature_minute signature_hour signature_groups_hour signature_total signature_gap"""
_FORMAT_1_REQUESTS = """
    path_length query_length body_length
    path_sql path_script path_shell path_traversal path_directory path_template path_control
    query_sql query_script query_shell query_traversal query_directory query_template query_control
    body_sql body_script body_shell body_traversal body_directory body_template body_control
    request_quotes request_angles request_brackets request_separators request_comments request_slashes
    request_dots request_equals request_ampersands request_spaces request_digits request_non_ascii
    """ + " ".join(f"request_words_{bucket}" for bucket in range(16))


# Two threads that import SciPy together can each find the other's half-made modules.
_importing = threading.Lock()


class UnusableModelError(UserError):
    """The stored bytes give no model that this version can use."""


class _Manifest(msgspec.Struct):
    format: int
    kind: str
    threshold: float | None
    input_keys: tuple[str, ...]
    estimators: tuple[str, ...]
    attack_types: tuple[str, ...]
    signatures: dict[str, list[Any]]
    home_networks: tuple[str, ...]
    is_counterfeit: bool = False


def dump(model: Model) -> bytes:
    estimators = {name: found for name in _ESTIMATORS if (found := getattr(model, name)) is not None}
    manifest = _Manifest(
        FORMAT,
        model.kind,
        model.threshold,
        model.input_keys,
        tuple(estimators),
        model.attack_types,
        model.signatures.rename({"signature_key": "rule"}).to_dict(as_series=False),
        model.home_networks,
        model.is_counterfeit,
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST, msgspec.json.encode(manifest), zipfile.ZIP_DEFLATED)
        for name, estimator in estimators.items():
            archive.writestr(name, storage.dump(estimator))
    return buffer.getvalue()


def import_libraries() -> None:
    """Import XGBoost now, which spares the first model the second that it takes."""
    with _importing:
        resolve_name(MODELS[DEFAULT_MODEL].place)


def load(data: bytes) -> Model:
    """The model, which has been seen to score an alert."""
    with _importing, _opened(data) as (archive, manifest):
        model = Model(
            kind=manifest.kind,
            signatures=pl.DataFrame(manifest.signatures, _SIGNATURE_SCHEMA).rename({"rule": "signature_key"}),
            input_keys=manifest.input_keys,
            attack_types=manifest.attack_types,
            threshold=manifest.threshold,
            home_networks=manifest.home_networks,
            is_counterfeit=manifest.is_counterfeit,
            **{name: storage.load(archive.read(name)) for name in manifest.estimators},
        )
        blank = ALERT_SCHEMA.to_frame().clear(1).with_columns(signature_key=pl.lit(""))
        model.assess(blank, np.zeros((1, len(CONTEXT)), np.uint8))
    return model


def usable(data: bytes | None) -> Model | None:
    """The same, or None if it is gone or cannot be loaded."""
    with suppress(UnusableModelError):
        return load(data or b"")
    return None


def verify(data: bytes) -> None:
    """Check the checksums and inputs, without the second that loading the libraries takes."""
    with _opened(data) as (archive, manifest):
        for name in manifest.estimators:
            archive.read(name)


def attribute_ranges(data: bytes) -> tuple[Array, Array] | None:
    """The least and greatest of each attribute, if the model scales those. No library is loaded."""
    with _opened(data) as (archive, manifest):
        if manifest.input_keys != ATTRIBUTE_NAMES:
            return None
        scorer = archive.read("scorer")
        return storage.load(scorer, "scaler_", "min_"), storage.load(scorer, "scaler_", "max_")


@contextmanager
def _opened(data: bytes) -> Iterator[tuple[zipfile.ZipFile, _Manifest]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield archive, _read_manifest(archive)
    except UserError as error:
        raise UnusableModelError(str(error)) from error
    except MemoryError:
        raise
    # Damaged bytes can make zipfile, zlib and each estimator's library raise anything.
    except Exception as error:
        summary = str(error).partition("\n")[0][:200] or type(error).__name__
        raise UnusableModelError(f"the stored model is damaged ({summary})") from error


def _read_manifest(archive: zipfile.ZipFile) -> _Manifest:
    fields = msgspec.json.decode(archive.read(_MANIFEST))
    if fields["format"] > FORMAT:
        raise UserError(f"the stored model is in format {fields['format']}, from a newer alertsieve")
    if fields["format"] == 1:
        fields |= _lacking_in_format_1(fields, archive.namelist())
    manifest = msgspec.convert(fields, _Manifest)
    if unknown := [key for key in manifest.input_keys if key not in FEATURES]:
        raise UserError(f"the stored model needs the input {unknown[0]!r}, which this version does not have")
    return manifest


def _lacking_in_format_1(fields: dict[str, Any], members: list[str]) -> dict[str, Any]:
    inputs = _FORMAT_1_INPUTS + (_FORMAT_1_REQUESTS if fields["with_requests"] else "")
    signatures = {_FORMAT_1_STATS.get(name, name): rows for name, rows in fields["signatures"].items()}
    return {
        "input_keys": (_FORMAT_1_ANFIS if fields["kind"] == "anfis" else inputs).split(),
        "estimators": [name for name in members if name != _MANIFEST],
        "signatures": signatures | {"directions": [None] * len(signatures["rule"])},
        "home_networks": (),
    }
