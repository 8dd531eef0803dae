"""Which files the watches mean."""

import fnmatch
import glob
import os
import re
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from alertsieve.tail.batch import STANDARD_INPUT, Watch
from alertsieve.tail.discovery import names, own_files
from alertsieve.tail.discovery.folders import Folders
from alertsieve.tail.discovery.own_files import OwnFiles
from alertsieve.tail.discovery.survey import Choice, File, Found, Grouping, Survey, file_below
from alertsieve.tail.files.permission_errors import cannot_read

NO_LOGS = "the folder holds no alert logs"
OWN_OUTPUT = "this is the file of one of alertsieve's own outputs, which is never read back"
EXTRACTED = "the files that Suricata has extracted from traffic are never read"

_YEAR_OR_MONTH = re.compile(r"/(?:19|20)\d\d(?:/\d\d)?\Z")


class Discovery:
    def __init__(self, watches: Sequence[Watch], *, follow: bool, own_file: str | None) -> None:
        self._watches = watches
        self._follow = follow
        self._own_file = own_file
        self._survey = Survey()
        self._folders = Folders()
        self._settles_at = 0.0
        self._settled = False

    def survey(self, *, afresh: bool) -> Survey:
        """The same object as last time, at the cost of one `stat` a folder, unless a folder has changed."""
        if self._settled and not afresh and not self._folders.have_changed():
            return self._survey
        started = time.monotonic()
        search = _Search(self._survey, self._follow, self._own_file)
        survey, folders = search.run(self._watches, started), search.folders
        if folders.stamps != self._folders.stamps:
            self._settles_at = folders.settle_at
        self._survey, self._folders, self._settled = survey, folders, started >= self._settles_at
        return survey


class _Search:
    """One pass over the watches."""

    def __init__(self, before: Survey, follow: bool, own_file: str | None) -> None:
        self.folders = Folders()
        self._survey = Survey()
        self._before = before
        self._follow = follow
        self._own_file = own_file
        self._grouping = Grouping(before.sources)
        self._families: dict[str, dict[str, list[str]]] = {}

    def run(self, watches: Sequence[Watch], started: float) -> Survey:
        survey = self._survey
        for watch in watches:
            self._search(watch)
        for found in self._grouping.sources():
            folders = filter(
                None, (found.folder, found.watch.archive and os.path.realpath(found.watch.archive))
            )
            found.folder_stamps = tuple((each, self.folders.stamps.get(each)) for each in folders)
            found.listed_at = started
            survey.sources[found.watch.sensor, found.name] = found
        with_logs = {found.folder for found in survey.sources.values()}
        survey.folders = sorted(self.folders.latest_first(), key=lambda folder: folder not in with_logs)
        self.folders.finish()
        return survey

    def _search(self, watch: Watch) -> None:
        survey = self._survey
        is_input = watch.pattern == STANDARD_INPUT
        given = STANDARD_INPUT if is_input else str(Path(watch.pattern).expanduser().absolute())
        mode = None if is_input else _mode(given)
        if is_input or (mode and (stat.S_ISFIFO(mode) or stat.S_ISCHR(mode))):
            if not is_input and os.path.realpath(given) in map(os.path.realpath, watch.outputs):
                survey.searched.add((watch.sensor, given))
                survey.problems[watch.sensor, given] = OWN_OUTPUT
            else:
                survey.sources[watch.sensor, given] = Found(watch, given, Choice.NAMED, [], True)
            return
        problems = len(survey.problems)
        if mode and stat.S_ISDIR(mode):
            choice, missing, top = Choice.FOLDER, NO_LOGS, os.path.realpath(given)
            root = _root(top)
            files = [file_below(root, path) for path in self._in_folder(watch, top)]
        elif mode is None and glob.escape(watch.pattern) != watch.pattern:
            choice, missing = Choice.GLOB, "no file matches this pattern"
            root = _root(os.path.realpath(next(p for p in Path(given).parents if not glob.has_magic(str(p)))))
            files = list(self._matching(watch, given, root))
        else:
            choice, missing = Choice.NAMED, "no such file or folder"
            self.folders.note(str(Path(given).parent))
            given = os.path.realpath(given)
            root = given.rpartition("/")[0]
            files = self._named(watch, given, exists=mode is not None)
        if watch.archive:
            files = self._with_archive(watch, files, root, given if choice is Choice.NAMED else None)
        for file in files:
            self._grouping.add(watch, choice, file)
        survey.roots.add(root)
        survey.searched.add((watch.sensor, given))
        if not files and len(survey.problems) == problems:
            survey.problems[watch.sensor, given] = missing + ("; waiting" if self._follow else "")

    def _named(self, watch: Watch, path: str, *, exists: bool) -> list[File]:
        folder, _, name = path.rpartition("/")
        self.folders.note(folder or "/")
        if OwnFiles(watch.outputs).holds(path):
            self._survey.problems[watch.sensor, path] = OWN_OUTPUT
            return []
        files = [file_below(folder, path)] * exists
        if exists and not self._follow:
            return files
        for each in self._family(watch, folder, name):
            files.append(file_below(folder, f"{folder}/{each}", implied=name not in _meanings(each)))
        return files

    def _family(self, watch: Watch, folder: str, name: str) -> list[str]:
        """The files in a folder that may be rotations of one. A command line can name thousands there."""
        if folder not in self._families:
            families = self._families[folder] = {}
            for each in self._list(watch, folder or "/", with_extracted=True)[0]:
                for key in {*_meanings(each), _unnumbered(each)}:
                    families.setdefault(key, []).append(each)
        return self._families[folder].get(name, [])

    def _matching(self, watch: Watch, pattern: str, root: str) -> Iterator[File]:
        parent, _, leaf = pattern.rpartition("/")
        matches: Callable[[str], object] = re.compile(fnmatch.translate(leaf)).match
        for folder in self.folders.matching(pattern if leaf == "**" else parent or "/"):
            if folder.startswith(f"{root}/") and own_files.FILESTORE in folder[len(root) :].split("/"):
                continue
            files, subfolders = self._list(watch, folder)
            folder = folder.rstrip("/")
            for name in files:
                meant = any(map(matches, _meanings(name) if self._follow else [name]))
                if (meant or (self._follow and matches(_unnumbered(name)))) and self._may_be_log(
                    folder, name
                ):
                    yield file_below(root, f"{folder}/{name}", implied=not meant)
            for name in filter(matches, subfolders):
                yield from (file_below(root, path) for path in self._in_folder(watch, f"{folder}/{name}"))

    def _in_folder(
        self, watch: Watch, folder: str, enter: Callable[[str], object] = lambda name: True
    ) -> Iterator[str]:
        files, subfolders = self._list(watch, folder)
        folder = folder.rstrip("/")
        yield from (f"{folder}/{name}" for name in files if self._may_be_log(folder, name))
        for name in filter(enter, subfolders):
            yield from self._in_folder(watch, f"{folder}/{name}", enter)

    def _with_archive(self, watch: Watch, files: list[File], root: str, named: str | None) -> list[File]:
        """Add the archived files to the sources whose name they have."""
        archive = os.path.realpath(watch.archive or "/").rstrip("/")
        # Other folders than dated ones may hold another sensor's logs.
        paths = list(self._in_folder(watch, archive or "/", re.compile(r"\d").search))
        if archive == root:
            return files
        archived = {path: file for path in paths if "/" not in (file := file_below(archive, path)).name.base}
        inside = {file.path for file in files}.intersection(archived)
        files = [file for file in files if file.path not in inside]
        sources = [found.name for found in self._before.sources.values() if found.watch == watch]
        sources += [file.source for file in files] + ([named] if named else [])
        homes = {name: folder for folder, _, name in (each.rpartition("/") for each in reversed(sources))}
        for path, file in archived.items():
            home = homes.get(file.name.base, homes.get(_unnumbered(file.name.base)))
            if home is not None or path in inside:
                implied = home is not None and file.name.base not in homes
                files.append(
                    file._replace(root=root if home is None else home, archived=True, implied=implied)
                )
        return files

    def _may_be_log(self, folder: str, name: str) -> bool:
        base = names.split(name).base
        return names.may_be_log(base) and self._own_file not in (f"{folder}/{base}", f"{folder}/{name}")

    def _list(
        self, watch: Watch, folder: str, *, with_extracted: bool = False
    ) -> tuple[list[str], list[str]]:
        """The names of a folder's files and folders, without those that must never be read."""
        survey = self._survey
        survey.searched.add((watch.sensor, folder))
        try:
            listing = self.folders.listing(folder)
        except (FileNotFoundError, NotADirectoryError):
            return [], []
        except OSError as error:
            survey.problems[watch.sensor, folder] = cannot_read(folder, error)
            return [], []
        own = OwnFiles(watch.outputs).among(folder, listing)
        if with_extracted:
            return [name for name in listing.files if name not in own], []
        extracted, stores = (
            own_files.extracted_files(listing.files),
            own_files.extracted_folders(listing.folders),
        )
        if own:
            survey.passed_over[f"{folder}/{min(own, key=len)}"] = OWN_OUTPUT
        if extracted or stores:
            survey.passed_over[
                f"{folder}/{own_files.FILESTORE}" if own_files.FILESTORE in stores else folder
            ] = EXTRACTED
        return (
            [name for name in listing.files if name not in own and name not in extracted],
            [name for name in listing.folders if name not in stores and names.may_be_log(name)],
        )


def _meanings(file: str) -> tuple[str, str, str]:
    """The names under which a follower may be asked for a file."""
    name = names.split(file)
    return file, name.stem, name.base


def _unnumbered(file: str) -> str:
    base = names.split(file).base
    return inner[0] if (inner := names.numbered(base)) else base


def _root(folder: str) -> str:
    """The folder below which names are searched for dates, which must not start inside one."""
    return _YEAR_OR_MONTH.sub("", folder).rstrip("/")


def _mode(path: str) -> int | None:
    try:
        return Path(path).stat().st_mode
    except OSError:
        return None
