"""Running the migrations, when nothing speaks against it."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

from alertsieve_db.admin import restores
from alertsieve_db.backends.base import backend_of, daemon_lock, stream_lock
from alertsieve_db.errors import Unavailable
from alertsieve_db.schema import revisions, views
from alertsieve_db.schema.revisions import VERSION_TABLE, refuse_newer, revision_of

MIGRATIONS = Path(__file__).parents[1] / "migrations"


def alembic_config(connection: Connection) -> Config:

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    """Migrate, unless another process has done so meanwhile."""
    backend_of(connection).serialise(connection, "migrate")
    if (found := revision_of(connection)) is not None:
        refuse_newer(backend_of(connection).name, found)
    if found == revisions.REVISION:
        return

    if found is None:
        backend_of(connection).require_unicode(connection)
    else:
        _require_owner(connection)
        _require_no_writer(connection)
    with views.remade(connection):
        command.upgrade(alembic_config(connection), "head")
    restores.note_first_origin(connection)


def _require_owner(connection: Connection) -> None:
    backend = backend_of(connection)
    if not backend.owns(connection, VERSION_TABLE):
        raise Unavailable(
            f"database {backend.name} needs an upgrade, which only its owner may make: "
            "as the owner, run `alertsieve grants --apply`"
        )


def _require_no_writer(connection: Connection) -> None:
    """An older daemon or `ingest` would go on writing in the old way. Each is known by its lock."""

    backend, ask = backend_of(connection), connection.exec_driver_sql
    writers = {
        daemon_lock(host, pid): f"the daemon on {host}" for host, pid in ask("SELECT host, pid FROM daemons")
    }
    writers |= {stream_lock(stream): "an ingest" for (stream,) in ask("SELECT id FROM streams")}
    for lock, writer in writers.items():
        if not backend.try_lock(lock):
            raise Unavailable(
                f"database {backend.name} needs an upgrade, "
                f"but {writer} is using it with an older alertsieve: stop that first"
            )
        backend.unlock(lock)
