"""Why a model did not decide on an alert, which `explain` used to work out from the model."""

import io
import json
import zipfile
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("alert_rows", sa.Column("cause", sa.SmallInteger()))
    op.execute("""
        UPDATE alert_rows SET cause = 1
        WHERE decision = 11 AND model_id IN (SELECT id FROM models WHERE threshold IS NOT NULL)""")
    unfamiliar = (
        op.get_bind()
        .exec_driver_sql("""
        SELECT DISTINCT model_id, signature_id, rule
        FROM alert_rows JOIN signatures ON signatures.id = signature_id WHERE decision = 12""")
        .all()
    )
    known = {model_id: _signatures_of(model_id) for model_id in {row.model_id for row in unfamiliar}}
    if pairs := [
        f"({model:d}, {id_:d})" for model, id_, key in unfamiliar if key not in (known[model] or [key])
    ]:
        op.execute(f"""
            UPDATE alert_rows SET cause = 2
            WHERE decision = 12 AND (model_id, signature_id) IN (VALUES {", ".join(pairs)})""")


def _signatures_of(model_id: int) -> set[str]:
    """Those that a model was trained on, or none if it is damaged or gone."""
    data = op.get_bind().scalar(sa.text("SELECT data FROM models WHERE id = :id"), {"id": model_id})
    # Damaged bytes can raise anything.
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return set(json.loads(archive.read("manifest.json"))["signatures"]["rule"])
    return set()
