"""libpq's `key=value` strings as the database."""

import pytest
from click.testing import CliRunner

from alertsieve.cli.main import main
from alertsieve_db.backends.locations import is_local
from tests.support.postgres import free_port
from tests.support.site import Site, steady


@pytest.fixture
def conninfo(postgres_server):
    name = postgres_server.create_database().rpartition("/")[2]
    return f"host=127.0.0.1 port={postgres_server.port} user=postgres password='hunter2 ://' dbname={name}"


def test_a_string_works_in_the_option_the_environment_and_the_file(conninfo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Site(conninfo, tmp_path).ingest(steady(2))
    (config := tmp_path / "other.toml").write_text(f'database = "{conninfo.replace(" ://", "")}"')
    for arguments, environment in ((["--config", str(config)], {}), ([], {"ALERTSIEVE_DB": conninfo})):
        for command in ("check", "status"):
            output = CliRunner(env=environment).invoke(main, [*arguments, command]).output
            assert "postgresql://postgres@127.0.0.1" in output
            assert "hunter2" not in output
    assert not list(tmp_path.glob("host=*"))


def test_a_string_can_be_moved_to(conninfo, sqlite_site):
    sqlite_site.ingest(steady(2))
    assert "hunter2" not in sqlite_site.run("move", conninfo)
    assert Site(conninfo, sqlite_site.folder).column("SELECT count(*) FROM alerts") == [2]


@pytest.mark.parametrize(
    "text",
    [
        "host=127.0.0.1 port={} password=hunter2",
        "host=127.0.0.1 port={} password=a hunter2",
        "host=127.0.0.1 port={} password='hunter2",
        "port={} host=127.0.0.1;password=hunter2",
        "Host=127.0.0.1;Port={};Password=hunter2",
        "'host=127.0.0.1 port={} password=hunter2'",
        "alerts port={} password=hunter2",
    ],
)
def test_a_string_that_fails_is_neither_a_file_nor_printed(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    site = Site(text.format(free_port()), tmp_path)
    site.append(steady(1))
    assert "hunter2" not in site.fails("ingest", site.log)
    assert not list(tmp_path.glob("*hunter2*"))


def test_a_server_on_this_host_is_told_from_others():
    here = [
        "postgresql:///a",
        "postgresql://u@localhost:5/a",
        "postgresql://[::1]/a",
        "dbname=a",
        "host=/run",
    ]
    away = ["postgresql://u:p@db/a", "postgresql:///a?host=db", "dbname=a host=db", "hostaddr=192.0.2.1"]
    assert list(filter(is_local, here + away)) == here
