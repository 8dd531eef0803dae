"""Drafts the next revision from what has changed in the tables: `make revision MESSAGE="..."`."""

import sys
import tempfile
from pathlib import Path

from alembic import command

from alertsieve_db.admin import upgrading
from alertsieve_db.database import Database
from alertsieve_db.schema import revisions


def draft(message: str) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Database.open(str(Path(folder, "scratch.db"))) as database,
        database.read() as connection,
    ):
        number = f"{int(revisions.REVISION) + 1:04d}"
        command.revision(upgrading.alembic_config(connection), message, autogenerate=True, rev_id=number)
    print(f'Check the draft, and set REVISION to "{number}" in schema/revisions.py.')


if __name__ == "__main__":
    draft(sys.argv[1])
