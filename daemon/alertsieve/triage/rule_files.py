"""Rules from files and mutes from the database, kept up to date."""

import logging
from dataclasses import dataclass
from pathlib import Path

from alertsieve import times
from alertsieve.config.sections import Section, read_toml
from alertsieve.digests import digest
from alertsieve.errors import UserError
from alertsieve.triage.rules import Rule, RuleSet
from alertsieve_db.database import Database
from alertsieve_db.queries.desk import rules as stored_rules

log = logging.getLogger(__name__)


class _RuleFile(Section, frozen=True, kw_only=True):
    rule: tuple[Rule, ...] = ()


def rule_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    try:
        return sorted(
            file
            for file in path.iterdir()
            if file.suffix.lower() == ".toml" and not file.name.startswith(".")
        )
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def read_rules(path: Path) -> list[Rule]:
    """The rules in a file, or in a folder's .toml files in order of name."""
    return [rule for file in rule_files(path) for rule in read_toml(file, _RuleFile).rule]


def rule_digest(rule: Rule) -> int:
    return digest(rule.to_json().encode())


@dataclass(frozen=True)
class ListedRule:
    # None for a rule in a file that no daemon has loaded yet.
    id: int | None
    origin: str
    rule: Rule
    hits: int
    last_hit: int | None


def list_rules(database: Database, path: Path | None, *, with_mutes: bool) -> list[ListedRule]:
    with database.read() as connection:
        ids, hits = stored_rules.ids_by_digest(connection), stored_rules.hits(connection)
        mutes = stored_rules.mutes(connection) if with_mutes else []
    files = rule_files(path) if path else []
    found = [(ids.get(rule_digest(rule)), file.name, rule) for file in files for rule in read_rules(file)]
    found += [(mute.id, f"mute by {mute.who}", Rule.from_json(mute.definition)) for mute in mutes]
    return [ListedRule(key, origin, rule, *hits.get(key or 0, (0, None))) for key, origin, rule in found]


class RuleBook:
    """The rules in force. Wrong ones are an error at first; later the last good ones stay."""

    def __init__(self, database: Database, path: str | None) -> None:
        self._database = database
        self._path = Path(path) if path else None
        self._stamps = self._file_stamps()
        self._from_files = read_rules(self._path) if self._path else []
        self._mute_revision: int | None = None
        self._rule_set = RuleSet({})
        self._next_expiry: int | None = None

    def current(self, mute_revision: int) -> RuleSet:
        now = times.now()
        expired = self._next_expiry is not None and self._next_expiry <= now
        if self._reload_files() or expired or mute_revision != self._mute_revision:
            self._mute_revision = None
            rules = {key: rule for key, rule in self._all_rules().items() if not rule.is_expired(now)}
            self._rule_set = RuleSet(rules)
            self._next_expiry = min(filter(None, (rule.expires_at for rule in rules.values())), default=None)
            self._mute_revision = mute_revision
        return self._rule_set

    def _all_rules(self) -> dict[int, Rule]:
        rules = {}
        if by_digest := {rule_digest(rule): rule for rule in self._from_files}:
            with self._database.write() as connection:
                definitions = {key: rule.to_json() for key, rule in by_digest.items()}
                ids = stored_rules.register(connection, definitions, times.now())
            rules = {ids[key]: rule for key, rule in by_digest.items()}
        with self._database.read() as connection:
            return rules | {
                mute.id: Rule.from_json(mute.definition) for mute in stored_rules.mutes(connection)
            }

    def _file_stamps(self) -> object:
        try:
            stats = {file: file.stat() for file in rule_files(self._path)} if self._path else {}
        except (OSError, UserError):
            return None
        return [(file, stat.st_ctime_ns, stat.st_size) for file, stat in stats.items()]

    def _reload_files(self) -> bool:
        stamps = self._file_stamps()
        if self._path is None or stamps == self._stamps:
            return False
        self._stamps = stamps
        try:
            self._from_files = read_rules(self._path)
        except UserError as error:
            log.error("keeping the previous rules: %s", error)
            return False
        log.info("loaded %d rules from %s", len(self._from_files), self._path)
        return True
