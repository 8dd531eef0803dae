"""Fitted estimators as data, never pickles: several hosts load them from a shared database.

A blob is a SHA-256 digest and then a zip file. Its manifest describes each estimator's attributes, and
refers to members that hold NumPy arrays (among them the boosters' own formats) or skops files.
"""

import hashlib
import io
import json
import zipfile
from pkgutil import resolve_name
from typing import Any

import numpy as np

from alertsieve.errors import UserError
from alertsieve.learn.registry import MODELS

FORMAT = 2
MANIFEST = "manifest.json"
DIGEST_BYTES = hashlib.sha256().digest_size
# The tags are stored, so they stay as they are wherever the classes move.
TYPES = {
    **{name: kind.place for name, kind in MODELS.items()},
    "iur": "alertsieve.learn.iur:IURScaler",
    "originality": "alertsieve.learn.originality:OriginalityDetector",
    "log-scaler": "alertsieve.learn.scaling:LogScaler",
    "x-means": "alertsieve.learn.models.xmrf:XMeans",
}
_TAGS = {place: tag for tag, place in TYPES.items()}
# Format 1 stored `module:Class`, with these classes.
_FORMAT_1_TAGS = {
    "BoostedTrees": "xgboost",
    "ANFIS": "anfis",
    "EmSM": "emsm",
    "XMeansForest": "xm-rf",
    "Logistic": "logistic",
    "Neighbours": "knn",
    "Tree": "tree",
    "LeafwiseTrees": "lightgbm",
    "IURScaler": "iur",
    "OriginalityDetector": "originality",
    "LogScaler": "log-scaler",
    "XMeans": "x-means",
}


def dump(estimator: Any) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        manifest = {"format": FORMAT, "estimator": _encode(estimator, archive)}
        archive.writestr(MANIFEST, json.dumps(manifest))
    return hashlib.sha256(buffer.getvalue()).digest() + buffer.getvalue()


def load(blob: bytes, *path: str) -> Any:
    """The estimator; or only the attribute that `path` leads to, which spares importing its libraries."""
    digest, body = blob[:DIGEST_BYTES], blob[DIGEST_BYTES:]
    if hashlib.sha256(body).digest() != digest:
        raise UserError("the stored model is damaged (its checksum does not match)")
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise ValueError(f"it is in format {manifest['format']}, and this version reads {FORMAT}")
            node = manifest["estimator"]
            for attribute in path:
                node = node["state"][attribute]
            return _decode(node, archive)
    except (zipfile.BadZipFile, AttributeError, EOFError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"the stored model cannot be loaded: {error}") from error


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str | dict):
        return value
    if isinstance(value, list | tuple):
        return [_encode(item, archive) for item in value]
    if tag := _TAGS.get(f"{type(value).__module__}:{type(value).__name__}"):
        state = {key: _encode(item, archive) for key, item in value.__getstate__().items()}
        return {"type": tag, "state": state}
    member = str(len(archive.filelist))
    if isinstance(value, np.ndarray):
        with archive.open(member, "w") as file:
            np.save(file, value, allow_pickle=False)
        return {"array": member}
    from alertsieve.learn.stored_trees import dump_trees

    archive.writestr(member, dump_trees(value))
    return {"trees": member}


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case list():
            return [_decode(item, archive) for item in node]
        case {"array": member}:
            return np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
        case {"trees": member}:
            from alertsieve.learn.stored_trees import load_trees

            return load_trees(archive.read(member))
        case {"type": name, "state": state}:
            tag = _FORMAT_1_TAGS.get(name.partition(":")[2], name)
            if tag not in TYPES:
                raise ValueError(f"{name} is not a type that a model may hold")
            estimator = object.__new__(resolve_name(TYPES[tag]))
            restore = getattr(estimator, "__setstate__", vars(estimator).update)
            restore({key: _decode(item, archive) for key, item in state.items()})
            return estimator
    return node
