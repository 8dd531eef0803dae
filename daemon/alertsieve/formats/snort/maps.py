"""Signature text and classes, for the formats that store only numbers."""

import logging
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.formats.values.columns import nulls, per_distinct

STANDARD_FOLDERS = tuple(
    map(Path, ("/etc/snort", "/usr/local/etc/snort", "/usr/local/snort/etc/snort", "/usr/local/etc/rules"))
)
SECONDS_BETWEEN_CHECKS = 1.0

_log = logging.getLogger(__name__)

_FILE_PATTERNS = ("classification*.config", "*.map", "*.rules", "*/*.rules")
_CLASS = re.compile(r"^\s*config\s+classification:([^,\n]+),(.*),\s*([0-9]{1,9})\s*$", re.MULTILINE)
_RULE_START = re.compile(r"\s*(#?)\s*\w+[^(]*\(")
_RULE_OPTION = re.compile(r'\s*([\w.-]+)\s*(?::((?:[^;"\\]|\\.|"(?:[^"\\]|\\.)*+")*+))?;')
_FACTS = pl.Schema({"signature": pl.String(), "classification": pl.String(), "priority": pl.Int64()})


@dataclass(frozen=True)
class _Signature:
    message: str | None
    class_name: str | None = None
    priority: int | None = None


@dataclass
class _Tables:
    rules: dict[str, _Signature] = field(default_factory=dict)
    # Short name to text and priority, in the sensor's order.
    classes: dict[str, tuple[str, int]] = field(default_factory=dict)


class Maps:
    """The map and rule files of a folder. They are read when first needed, and again when they change."""

    def __init__(self, folder: Path | None) -> None:
        if folder is not None and not folder.is_dir():
            raise UserError(f"the maps folder {folder} does not exist, or is not a folder")
        self._folders = STANDARD_FOLDERS if folder is None else (folder,)
        self._tables = _Tables()
        self._versions: list[tuple[Path, int, int]] = []
        self._next_check = 0.0
        if folder is not None and not self._find_files():
            raise UserError(f"the maps folder {folder} has no .map, .rules or classification.config file")

    def signature_facts(self, rules: pl.Series) -> pl.DataFrame:
        """The `signature`, `classification` and `priority` of each "gid:sid", where known."""
        tables = self._current()
        if not tables.rules:
            rules = nulls(len(rules))

        def facts(key: str) -> tuple[str | None, str | None, int | None]:
            rule = tables.rules.get(key)
            if rule is None:
                return None, None, None
            text, priority = tables.classes.get(rule.class_name or "", (rule.class_name, None))
            return rule.message, text, rule.priority or priority

        return per_distinct(rules, facts, _FACTS)

    def class_texts(self, class_ids: pl.Series) -> pl.Series:
        """Class text by unified2's class id, which counts from 1."""
        texts = pl.Series([None, *(text for text, _ in self._current().classes.values())], dtype=pl.String)
        return texts.gather(class_ids * (class_ids < len(texts)))

    def _current(self) -> _Tables:
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + SECONDS_BETWEEN_CHECKS
            versions = self._find_files()
            if versions != self._versions:
                self._tables, self._versions = _load([path for path, _, _ in versions]), versions
        return self._tables

    def _find_files(self) -> list[tuple[Path, int, int]]:
        versions = []
        for pattern in _FILE_PATTERNS:
            for folder in self._folders:
                try:
                    for path in sorted(filter(Path.is_file, folder.glob(pattern))):
                        status = path.stat()
                        versions.append((path, status.st_ctime_ns, status.st_size))
                except OSError:
                    continue  # A rule update is replacing the files; the next check finds them.
        return versions


def _load(paths: list[Path]) -> _Tables:
    tables = _Tables()
    for path in paths:
        try:
            text = path.read_text("utf-8-sig", errors="replace").replace("\0", "\ufffd")
        except OSError as error:
            # Alerts are worth storing without their text.
            _log.warning("cannot read %s, so some alerts may lack their signature text: %s", path, error)
            continue
        if path.suffix == ".config":
            for name, description, priority in _CLASS.findall(text):
                tables.classes.setdefault(name.strip(), (description.strip(), int(priority)))
        elif path.suffix == ".map":
            tables.rules.update(_map_entries(text))
        else:
            for key, rule, enabled in _rule_entries(text):
                if enabled or key not in tables.rules:
                    tables.rules[key] = rule
    return tables


def _map_entries(text: str) -> Iterator[tuple[str, _Signature]]:
    for line in text.split("\n"):
        fields = [part.strip() for part in line.split("||")]
        numbers = [_number(part) for part in fields[:5]]
        if len(fields) < 2 or numbers[0] is None:
            continue
        if len(fields) >= 6 and None not in numbers[:3]:
            class_name = None if fields[3] == "NOCLASS" else fields[3]
            yield f"{numbers[0]}:{numbers[1]}", _Signature(fields[5], class_name, numbers[4])
        elif len(fields) >= 3 and numbers[1] is not None:
            yield f"{numbers[0]}:{numbers[1]}", _Signature(fields[2])
        else:
            yield f"1:{numbers[0]}", _Signature(fields[1])


def _rule_entries(text: str) -> Iterator[tuple[str, _Signature, bool]]:
    """Yield each rule, and whether it is enabled. Older logs hold alerts of those commented out."""
    # Snort 2 continues a line with a backslash. Snort 3 lets a rule run on until its closing bracket.
    joined = re.sub(r"\\\n|\n(?=[ \t]*(?:[()]|[\w.-]+[ \t]*[:;]))", " ", text)
    for line in joined.split("\n"):
        if not (start := _RULE_START.match(line)):
            continue
        options: dict[str, str] = {}
        position = start.end()
        while option := _RULE_OPTION.match(line, position):
            options[option[1]], position = (option[2] or "").strip(), option.end()
        if (sid := _number(options.get("sid", ""))) is not None:
            message = re.sub(r"\\(.)", r"\1", options.get("msg", "")[1:-1]) or None
            rule = _Signature(message, options.get("classtype"), _number(options.get("priority", "")))
            yield f"{_number(options.get('gid', '')) or 1}:{sid}", rule, not start[1]


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= 10 else None
