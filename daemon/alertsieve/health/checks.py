"""Finding what would keep the daemon from working, before it is started."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from alertsieve.admin.disk import MB, DiskGuard
from alertsieve.admin.sandbox import needs_of
from alertsieve.admin.unit import UNIT, shut_out
from alertsieve.config.loading import SYSTEM_CONFIG
from alertsieve.config.outputs import Output
from alertsieve.config.settings import Config
from alertsieve.errors import UserError
from alertsieve.health import damage
from alertsieve.health.findings import OK, PROBLEM, WARNING, Finding, Findings, about
from alertsieve.health.source_checks import source_findings
from alertsieve.pipeline.sources import watches
from alertsieve.text import counted
from alertsieve.triage.rule_files import read_rules
from alertsieve_db.admin import grants
from alertsieve_db.backends.locations import is_url
from alertsieve_db.database import Database
from alertsieve_db.errors import NoDatabase, OldSchema, StoreError, Unavailable


def findings(path: Path | None, config: Config, location: str, paths: Sequence[str]) -> Iterator[Finding]:
    """Try the configuration, database, outputs and sources, without creating or storing anything."""
    yield from about("configuration", lambda: _configuration(path, config))
    yield from about("rules", lambda: _rules(config))
    yield from about("database", lambda: _database(location, config))
    for output in config.output:
        yield from about("output", partial(_output, output))
    if path == SYSTEM_CONFIG:
        yield from about("service", lambda: _service(config))
    if not paths and not config.source:
        yield Finding(WARNING, "sources", "there are none: add a [[source]], or give `run` its paths")
        return
    yield from source_findings(watches(config, paths), config)


def _configuration(path: Path | None, config: Config) -> Findings:
    yield OK, str(path) if path else "there is no file, so the defaults apply"
    has_secrets = config.triage.audit_key or config.output or is_url(config.database or "")
    if path and has_secrets and _is_public(path):
        yield WARNING, f"every user can read its secrets: chmod o-rwx {path}"
    if config.disk.path and not Path(config.disk.path).exists():
        yield PROBLEM, f"disk.path, {config.disk.path}, does not exist: name a folder on the database's disk"


def _service(config: Config) -> Findings:
    root = Path("/")
    for path in shut_out(root, needs_of(config)) if (root / UNIT).exists() else ():
        advice = "run `alertsieve install` again, or add a drop-in for it, and restart"
        yield WARNING, f"its sandbox shuts out {path}: {advice}"


def _rules(config: Config) -> Findings:
    if config.triage.rules:
        rules = read_rules(Path(config.triage.rules))
        yield OK, f"{counted(len(rules), 'rule')} in {config.triage.rules}"


def _database(location: str, config: Config) -> Findings:
    try:
        with Database.open_as_it_is(location) as unchecked, unchecked.read() as connection:
            unchecked.backend.require_unicode(connection)
        database = Database.open(location, create=False, upgrade=False)
    except OldSchema as error:
        yield WARNING, str(error)
        return
    except Unavailable as error:
        raise StoreError(
            f"{error}; see that it is running, and that the address and password are right"
        ) from error
    except NoDatabase as error:
        yield _creatable(location, error)
        return
    with database:
        yield OK, database.name
        if is_url(location):
            yield from _rights(database, config)
        else:
            yield from _file_access(Path(database.name))
        with database.read() as connection:
            if unusable := damage.of_active_model(connection, load=True):
                yield PROBLEM, unusable
            yield from ((WARNING, message) for message in damage.of_snapshots(connection))
        disk = DiskGuard(database, config.disk)
        if shortage := disk.shortage():
            yield PROBLEM, f"{shortage}: make room, or set [retention]"
        elif (free := disk.free()) is not None:
            yield OK, f"{free // MB:,} MB free on the disk of {disk.folder}"


def _creatable(location: str, error: StoreError) -> tuple[str, str]:
    if not is_url(location):
        folder = next(filter(os.path.exists, Path(location).expanduser().absolute().parents))
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            return (
                PROBLEM,
                f"cannot create {location} in {folder}: choose another path, or allow writing there",
            )
    return OK, str(error)


def _rights(database: Database, config: Config) -> Findings:
    for role in (grants.SENSOR, grants.UPKEEP) if config.retention.is_on else (grants.SENSOR,):
        with database.read() as connection:
            if tables := grants.lacking(connection, role):
                yield PROBLEM, f"this user cannot write {', '.join(tables[:3])}; a daemon's user needs {role}"


def _file_access(path: Path) -> Findings:
    if _is_public(path):
        yield WARNING, f"every user can read the alerts: chmod o-rwx {path}"
    if not os.access(path.parent, os.W_OK):
        yield PROBLEM, f"SQLite must write beside the database: join the group that owns {path.parent}"


def _is_public(path: Path) -> bool:
    is_reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in path.absolute().parents)
    return is_reachable and bool(path.stat().st_mode & stat.S_IROTH)


def _output(output: Output) -> Findings:
    """See that an output's files can be used, without sending anything."""
    for name in filter(None, (output.ca_file, output.cert_file, output.key_file)):
        if not os.access(name, os.R_OK):
            raise UserError(f"{output.name}: {name} does not exist, or this user may not read it")
    if output.scheme == "file":
        path = Path(output.to)
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UserError(f"{output.name}: cannot write {path}: name a file in a folder open to this user")
    yield OK, f"{output.name} to {output.destination}"
