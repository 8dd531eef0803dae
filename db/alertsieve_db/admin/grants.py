"""PostgreSQL roles with the least that each job needs. They cannot log in: grant them to users who can."""

from collections.abc import Iterator

from sqlalchemy import Connection, inspect

from alertsieve_db.backends.base import backend_of
from alertsieve_db.schema.revisions import VERSION_TABLE
from alertsieve_db.schema.tables import metadata
from alertsieve_db.schema.views import VIEWS

SENSOR, ANALYST = "alertsieve_sensor", "alertsieve_analyst"
UPKEEP, REPORTING = "alertsieve_upkeep", "alertsieve_reporting"

_TABLES = metadata.tables
# What may hold traffic itself: passwords, cookies, mail.
_PAYLOAD_TABLES = {"attachments", "rejects"}
_PAYLOAD_COLUMNS = {"extra", "request", "data", "parser_state", "forwarding_mark"}

_TRAINING = {
    "INSERT": "models activations",
    "INSERT, UPDATE": "trainings",
    "UPDATE (active_model_id, model_halted, halted_at_id, audit_after_id)": "control",
}
# Learning patterns and releasing in hindsight follow from alerts and from labels alike.
_PATTERNS = {
    "INSERT": "label_subjects label_contexts actions releases",
    "INSERT, UPDATE": "patterns",
    "INSERT, DELETE": "due_releases",
    "UPDATE (pattern_revision, home_networks)": "control",
}
_STANDING = {
    "INSERT, DELETE": "label_spans group_labels",
    "UPDATE (open_count, open_released, open_decision, top_score, original)": "alert_groups",
    "UPDATE (revision)": "sensors",
}
_INGEST = {
    "INSERT": "alert_rows attachments rejects signatures triage_rules",
    "UPDATE (length)": "alert_rows",
    "UPDATE (origin, forwarding_mark)": "control",
    "INSERT, UPDATE": (
        "sensors streams alert_groups daily_totals rule_hits pattern_hits model_totals source_progress "
        "generations generation_segments output_positions"
    ),
    "INSERT, UPDATE, DELETE": "sources source_files source_gaps",
    "INSERT, DELETE": "snapshots daemons",
}
_FEEDBACK = {
    "INSERT": "label_entries triage_rules",
    "UPDATE (removed_at)": "triage_rules",
    "DELETE": "source_gaps",
    "UPDATE (suppression_on, label_revision, mute_revision)": "control",
}
_RETENTION = {
    "DELETE": "alert_rows alert_groups attachments rejects models model_totals output_positions daemons",
    "INSERT, DELETE": "removed_ranges",
    "INSERT, UPDATE": "removals",
    "INSERT, UPDATE, DELETE": "daily_totals",
    "UPDATE (removed_count), DELETE": "signatures",
    "UPDATE (open_count, removed_count, peak_minute, peak_hour)": "alert_groups",
    "UPDATE (revision)": "sensors",
    "UPDATE (excess_bytes, pruned_at)": "control",
}
_WRITES = {
    SENSOR: (_INGEST, _PATTERNS, _TRAINING),
    ANALYST: (_FEEDBACK, _STANDING, _PATTERNS, _TRAINING),
    UPKEEP: (_RETENTION,),
}


def statements(connection: Connection) -> list[str]:
    """SQL that may be run again, as after an upgrade."""
    schema = connection.exec_driver_sql("SELECT quote_ident(current_schema())").scalar_one()
    everything = ", ".join([VERSION_TABLE, *sorted(_TABLES), *VIEWS])
    script = []
    for role in (*_WRITES, REPORTING):
        script += [
            f"DO $$ BEGIN IF to_regrole('{role}') IS NULL THEN CREATE ROLE {role}; END IF; END $$",
            f"GRANT USAGE ON SCHEMA {schema} TO {role}",
            f"REVOKE ALL ON {everything} FROM {role}",
        ]
        rights = _without_payloads(connection) if role == REPORTING else _for_writer(role, everything)
        script += [f"GRANT {right} TO {role}" for right in rights]
    return script


def apply(connection: Connection) -> None:
    for statement in statements(connection):
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def lacking(connection: Connection, role: str) -> list[str]:
    """The tables on which the current user lacks one of a role's rights to insert or delete."""
    wanted = [
        (right, name)
        for job in _WRITES[role]
        for rights, names in job.items()
        for right in ("INSERT", "DELETE")
        if right in rights
        for name in names.split()
    ]
    return sorted({name for right, name in wanted if not backend_of(connection).may(connection, right, name)})


def _for_writer(role: str, everything: str) -> Iterator[str]:
    yield f"SELECT ON {everything}"
    for job in _WRITES[role]:
        for rights, names in job.items():
            yield f"{rights} ON {', '.join(names.split())}"
            numbered = [name for name in names.split() if _TABLES[name].autoincrement_column is not None]
            if "INSERT" in rights and numbered:
                yield f"USAGE ON SEQUENCE {', '.join(f'{name}_id_seq' for name in numbered)}"
    if role == SENSOR:
        # A batch reserves its ids with setval.
        yield "UPDATE ON SEQUENCE alert_rows_id_seq, alert_groups_id_seq"


def _without_payloads(connection: Connection) -> Iterator[str]:
    for name in (VERSION_TABLE, *sorted(_TABLES.keys() - _PAYLOAD_TABLES), *VIEWS):
        columns = [column["name"] for column in inspect(connection).get_columns(name)]
        safe = [f'"{column}"' for column in columns if column not in _PAYLOAD_COLUMNS]
        yield f"SELECT ON {name}" if len(safe) == len(columns) else f"SELECT ({', '.join(safe)}) ON {name}"
