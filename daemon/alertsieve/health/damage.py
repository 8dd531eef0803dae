"""Finding stored models and snapshots that cannot be used. Ingest goes on without them."""

from collections.abc import Iterator

from sqlalchemy import Connection

from alertsieve.features.context import Context, SnapshotError
from alertsieve.triage import model_archive
from alertsieve_db.queries import control, models
from alertsieve_db.queries.ingest import streams


def of_active_model(connection: Connection, *, load: bool = False) -> str | None:
    """Why the active model is unusable, if it is. `load` tries its libraries too, which takes a second."""
    if (model_id := control.read(connection).active_model_id) is None:
        return None
    try:
        (model_archive.load if load else model_archive.verify)(models.data(connection, model_id) or b"")
    except model_archive.UnusableModelError as error:
        return (
            f"model {model_id} is not in use: {error}; run `alertsieve train` or `alertsieve models rollback`"
        )
    return None


def of_snapshots(connection: Connection, most: int | None = None) -> Iterator[str]:
    """Say which snapshots are damaged, among all or the `most` that were written last."""
    for stream, sensor in streams.with_snapshots(connection, most):
        try:
            Context.load(streams.snapshot(connection, stream)[1] or b"")
        except SnapshotError as error:
            yield f"a context snapshot of sensor {sensor} is damaged ({error}); its next alert rebuilds it"
