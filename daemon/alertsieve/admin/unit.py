"""The text of the systemd unit, for this installation and its configuration."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import alertsieve
import alertsieve_db
from alertsieve.admin import sandbox
from alertsieve.admin.sandbox import Needs

UNIT = Path("etc/systemd/system/alertsieve.service")

_KEPT = "# Paths let through. `alertsieve install` keeps the lines here, and adds to them.\n"
_DERIVED = "# Paths from the configuration. `alertsieve install` writes these afresh.\n"
_OPENING = re.compile(r"^(?:BindReadOnlyPaths|BindPaths|ReadWritePaths)=(.*)\n", re.MULTILINE)


def unit_text(template: str, root: Path, sources: Sequence[str], needs: Needs) -> str:
    """Return the unit, which lets through all that the one already under `root` does."""
    program = [sys.prefix, sys.base_prefix, *alertsieve.__path__, *alertsieve_db.__path__]
    program.append(str(Path(alertsieve_db.__path__[0], "migrations").resolve()))
    own = {path for path in map(Path, program) if sandbox.is_hidden(path)} | sandbox.to_read(sources, root)
    earlier = re.sub(f"{re.escape(_DERIVED)}(?:.+\n)*", "", _read(root / UNIT))
    kept = [found[0] for found in _OPENING.finditer(earlier)] + _lines("BindReadOnlyPaths", _outermost(own))

    written = sandbox.to_write(needs.written, root)
    read = sandbox.to_read(needs.read, root)
    measured = sandbox.to_measure(needs.measured, root)
    used = own | read | written | set(_paths_in("".join(kept) + _drop_ins(root)))
    # Free space can be read only from a folder that is in sight, but what it holds need not be.
    closed = (
        entry
        for entries in measured.values()
        for entry in entries
        if not any(path.is_relative_to(entry) or entry.is_relative_to(path) for path in used)
    )
    derived = [
        *_lines("BindReadOnlyPaths", _outermost(read | set(measured)) - written),
        *_lines("InaccessiblePaths", closed),
        # ReadWritePaths cannot reach under an empty file system, and would stop the unit.
        *_lines("BindPaths", filter(sandbox.is_hidden, written)),
        *_lines("ReadWritePaths", (path for path in written if not sandbox.is_hidden(path))),
    ]
    # Of two mounts on one folder, systemd would take the read-only one.
    overruled = _lines("BindReadOnlyPaths", written)
    kept = [line for line in dict.fromkeys(kept) if line not in overruled]
    return (
        template.replace(
            "ExecStart=/usr/bin/env alertsieve", f"ExecStart={_quoted(sys.executable)} -I -m alertsieve"
        )
        .replace(_KEPT, _KEPT + "".join(kept))
        .replace(_DERIVED, _DERIVED + "".join(line for line in derived if line not in kept))
    )


def shut_out(root: Path, needs: Needs) -> list[Path]:
    """Return the paths that neither the installed unit nor a drop-in lets through."""
    opened = _paths_in(_read(root / UNIT) + _drop_ins(root))
    hidden = [Path(path) for path in (*needs.read, *needs.written) if sandbox.is_hidden(Path(path))]
    wanted = {*hidden, *sandbox.to_write(needs.written, root), *sandbox.to_measure(needs.measured, root)}
    return sorted(_outermost({path for path in wanted if not any(map(path.is_relative_to, opened))}))


def _drop_ins(root: Path) -> str:
    return "".join(map(_read, (root / f"{UNIT}.d").glob("*.conf")))


def _paths_in(text: str) -> list[Path]:
    words = (word for value in _OPENING.findall(text) for word in re.findall(r'"([^"]*)"|([^\s"]+)', value))
    return [
        Path((quoted or bare.partition(":")[0]).lstrip("-+").replace("%%", "%")) for quoted, bare in words
    ]


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace") + "\n"
    return ""


def _outermost(paths: set[Path]) -> set[Path]:
    return {path for path in paths if not paths.intersection(path.parents)}


def _lines(setting: str, paths: Iterable[Path]) -> list[str]:
    # With the dash, a folder that does not exist yet does not stop the unit.
    return [f"{setting}={_quoted(f'-{path}')}\n" for path in sorted(paths)]


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    return word if re.fullmatch(r"[\w%./-]+", word) else json.dumps(word, ensure_ascii=False)
