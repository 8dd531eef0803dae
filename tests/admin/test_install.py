import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from alertsieve.admin.sandbox import needs_of
from alertsieve.admin.unit import shut_out
from alertsieve.cli.main import main
from alertsieve.config.loading import load_config
from tests.support.running import PROGRAM, Daemon, stored, until
from tests.support.site import Site, steady

UNIT, CONFIG = "etc/systemd/system/alertsieve.service", "etc/alertsieve/alertsieve.toml"
SNORT, ANALYST, STRANGER = 60001, 60002, 60003

needs_systemd = pytest.mark.skipif(
    os.geteuid() != 0 or not all(map(shutil.which, ("systemd-analyze", "systemd-sysusers", "setpriv"))),
    reason="needs root and systemd's tools",
)


def install(root, *options):
    result = CliRunner().invoke(main, ["install", "--root", str(root), *map(str, options)])
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def root():
    # Other users cannot enter pytest's own folder.
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def as_user(uid, groups):
    """With the unit's capability, which analysts get only since this Python may lie in root's home."""
    identity = (f"--reuid={uid}", f"--regid={uid}", f"--groups={groups}", "--no-new-privs")
    return ("setpriv", *identity, "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search", PROGRAM)


def test_a_dry_run_changes_nothing(tmp_path):
    assert f"would write {tmp_path / UNIT}" in install(tmp_path, "--dry-run")
    assert not list(tmp_path.iterdir())


@needs_systemd
def test_the_unit_is_valid_and_tight(root):
    install(root, "--source", "/home/logs with 100%/alert")
    verified = subprocess.run(["systemd-analyze", "verify", root / UNIT], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")
    rating = subprocess.check_output(
        ["systemd-analyze", "security", "--offline=true", root / UNIT], text=True
    )
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", rating)[1]) <= 2.0


@needs_systemd
def test_the_units_command_starts_the_daemon_on_the_installed_configuration(root):
    install(root, "--source", root / "alert")
    (root / CONFIG).write_text(re.sub('"(?=/(etc|var)/)', f'"{root}', (root / CONFIG).read_text()))
    command = re.search("^ExecStart=(.*)", (root / UNIT).read_text(), re.MULTILINE)[1]
    with Daemon((), program=shlex.split(command.replace(f"/{CONFIG}", str(root / CONFIG)))) as daemon:
        daemon.stop()
        assert f"following {root}/alert into {root}/var/lib/alertsieve/alerts.db" in daemon.log


@needs_systemd
def test_the_configuration_is_private_unique_and_kept(root, tmp_path):
    install(root, "--source", '/var/log/a "b"')
    install(tmp_path)
    config = load_config(root / CONFIG)
    assert [source.path for source in config.source] == ['/var/log/a "b"']
    assert config.triage.audit_key != load_config(tmp_path / CONFIG).triage.audit_key
    assert (root / CONFIG).stat().st_mode & 0o777 == 0o640
    assert f"keep {root / CONFIG}" in install(root)
    assert load_config(root / CONFIG) == config


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_user_outside_the_group_is_told_of_it(root):
    (root / "a.toml").touch(0o640)
    os.chown(root / "a.toml", 0, 1)
    os.seteuid(STRANGER)
    try:
        result = CliRunner().invoke(main, ["models", "--config", str(root / "a.toml")])
    finally:
        os.seteuid(0)
    assert "join the group" in result.stderr


@needs_systemd
def test_an_unprivileged_daemon_reads_snorts_files_while_a_second_user_labels(root):
    install(root)
    _, _, uid, gid, *_ = (root / "etc/passwd").read_text().split(":")
    site = Site(str(root / "var/lib/alertsieve/alerts.db"), root)
    (root / "snort").mkdir(0o700)
    site.log = root / "snort" / "alert_fast.txt"

    def snort_writes(lines):
        site.log.touch(0o600)
        os.chown(site.log, SNORT, SNORT)
        site.append(lines)

    def label(user, *options):
        command = [*user, *site.arguments("label", 1, "--as", "true-positive", *options)]
        return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "USER": "analyst"})

    snort_writes(steady(3))
    settings = {"program": as_user(uid, gid), "environment": {"WATCHDOG_USEC": "400000"}}
    with Daemon(site.arguments("run", site.log), **settings) as daemon:
        until(lambda: stored(site) == 3 and "WATCHDOG=1" in daemon.notices)
        assert "join the group" in label(as_user(STRANGER, STRANGER)).stderr
        labelled = label(as_user(ANALYST, gid))
        assert labelled.returncode == 0, labelled.stderr
        daemon.reload()
        site.log.rename(f"{site.log}.1773446400")
        snort_writes(steady(1, start=600))
        until(lambda: stored(site) == 4)
        assert site.column("SELECT verdict FROM alerts WHERE id = 4") == ["escalate"]
        assert not [path for path in Path(site.location).parent.rglob("*") if path.stat().st_mode & 0o007]
        daemon.stop()


def opened(root, setting="BindReadOnlyPaths"):
    return re.findall(f'^{setting}="?-([^"\n]*)', (root / UNIT).read_text(), re.MULTILINE)


@needs_systemd
def test_installing_again_keeps_what_the_unit_let_through(root):
    (root / UNIT).parent.mkdir(parents=True)
    (root / UNIT).write_text(
        "[Service]\nTemporaryFileSystem=/var/lib:ro\nBindReadOnlyPaths=-/home/old/logs\n"
    )
    install(root, "--source", "/var/spool/snort/alert")
    first = (root / UNIT).read_text()
    install(root)
    assert {"/home/old/logs", "/var/spool/snort"} <= set(opened(root))
    assert (root / UNIT).read_text() == first
    assert not re.search("InaccessiblePaths=.*/var/spool", first)


@needs_systemd
def test_the_configurations_paths_are_let_through_while_it_names_them(root):
    install(root)
    (root / "var/lib/postgresql/15").mkdir(parents=True)
    (root / "var/lib/real").mkdir()
    (root / "var/log/linked").symlink_to("../lib/real")
    (root / CONFIG).write_text("""
        database = "host=/run/postgresql dbname=alerts"
        maps = "/var/lib/maps"
        source = [{path = "/home/ids/*/eve.json"}, {path = "/var/log/linked/alert"}, {path = "/srv/alert"}]
        output = [{name = "a", to = "/var/lib/siem/a.json"}, {name = "b", to = "/srv/out/b.json"}]
    """)
    needs = needs_of(load_config(root / CONFIG))
    assert Path("/var/lib/postgresql") in shut_out(root, needs)
    before = set(opened(root))
    install(root)
    assert set(opened(root)) - before == {
        "/home/ids",
        "/var/lib/maps",
        "/var/lib/real",
        "/var/lib/postgresql",
    }
    assert "/var/lib/postgresql/15" in opened(root, "InaccessiblePaths")
    assert (opened(root, "BindPaths"), opened(root, "ReadWritePaths")) == (["/var/lib/siem"], ["/srv/out"])
    assert shut_out(root, needs) == []
    (root / CONFIG).write_text("")
    install(root)
    assert (set(opened(root)), opened(root, "BindPaths")) == (before, [])


@pytest.mark.parametrize("path", ["/var/lib", "/var/lib/no such folder"])
def test_the_service_says_so_when_it_cannot_see_the_disk(sqlite_site, path):
    sqlite_site.configure(more=f"[disk]\npath = '{path}'")
    sqlite_site.append(steady(1))
    inside = {"STATE_DIRECTORY": "/var/lib/alertsieve"}
    with Daemon(sqlite_site.arguments("run", sqlite_site.log), environment=inside) as daemon:
        until(lambda: stored(sqlite_site) == 1)
        assert daemon.log.count("disk.min_free_mb is not in force") == 1
