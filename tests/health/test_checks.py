import json
import subprocess

import psycopg
import pytest

from tests.released.conftest import ReleasedSite
from tests.support import postgres
from tests.support.running import PROGRAM
from tests.support.site import Site, steady


def problems(site, *paths):
    result = site.attempt("check", "--json", *paths)
    found = [each["message"] for each in json.loads(result.stdout) if each["level"] == "problem"]
    assert result.exit_code == bool(found)
    return found


def test_a_sound_site_passes_and_nothing_is_created(site):
    site.append(steady(3))
    assert "3 alerts read" in site.run("check", site.log)
    assert "creates one" in site.fails("models")
    site.run("ingest", site.log)
    assert problems(site, site.log) == []


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        ("[retention]\nkeep = 'long'", "`keep`"),
        ("[metrics]\nprot = 1", "prot"),
        ("rules = 'absent.toml'", "absent.toml"),
        ("[[source]]\npath = 'absent.log'", "correct the path"),
        ("[[source]]\npath = 'alert_fast.txt'\ntimezone = 'Mars'", "Mars"),
        ("[[source]]\npath = 'alert_fast.txt'\nformat = 'unified2'", "alert_fast.txt"),
        ("[disk]\npath = 'absent'", "disk.path"),
        (f"[disk]\nmin_free_mb = {2**40}", "make room"),
        ("[[output]]\nname = 'a'\nto = 'absent/a'", "absent"),
        ("[[output]]\nname = 'a'\nto = 'a'\n[[output]]\nname = 'a'\nto = 'b'", "two outputs"),
    ],
)
def test_each_problem_is_named(sqlite_site, more, advice):
    sqlite_site.ingest(steady(30))
    sqlite_site.configure(more=more)
    (problem,) = problems(sqlite_site)
    assert advice in problem


def test_a_server_that_is_down_is_a_problem_without_the_password(tmp_path):
    site = Site(f"postgresql://me:hunter2@127.0.0.1:{postgres.free_port()}/alerts", tmp_path)
    (problem,) = problems(site)
    assert "see that it is running" in problem
    assert "hunter2" not in problem


@pytest.mark.parametrize(
    "to", ["127.0.0.1:514", "siem.example.org:514", "[::1]:514", "192.0.2.1", "@@siem:514", "hooks:8080/ids"]
)
def test_an_address_is_not_taken_for_a_file(sqlite_site, to):
    sqlite_site.configure(more=f"[[output]]\nname = 'a'\nto = '{to}'")
    (problem,) = problems(sqlite_site)
    assert "put udp://, tcp:// or tls:// before it" in problem


def test_a_file_may_be_named_like_an_address(sqlite_site):
    sqlite_site.configure(more="[[output]]\nname = 'a'\nto = './siem:514'")
    assert problems(sqlite_site) == []


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf_8_is_refused(postgres_server, tmp_path, encoding):
    with psycopg.connect(postgres_server.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE in_{encoding} ENCODING '{encoding}' TEMPLATE template0")
    site = Site(f"{postgres_server.url.rpartition('/')[0]}/in_{encoding.lower()}", tmp_path)
    site.append(steady(1))
    (problem,) = problems(site)
    assert f"has the encoding {encoding}" in problem
    assert "need UTF8" in site.fails("ingest", site.log)
    daemon = subprocess.run([PROGRAM, *site.arguments("run", site.log)], capture_output=True, timeout=120)
    assert daemon.returncode == 1
    assert b"need UTF8" in daemon.stderr
    assert b"Traceback" not in daemon.stderr


def test_what_was_stored_in_another_encoding_still_opens(postgres_server, tmp_path):
    with psycopg.connect(postgres_server.url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE from_before ENCODING 'SQL_ASCII' TEMPLATE template0")
    site = ReleasedSite(f"{postgres_server.url.rpartition('/')[0]}/from_before", tmp_path)
    assert site.json("ingest", site.log)["stored"] > 100
    assert "has the encoding SQL_ASCII" in site.attempt("check").stdout
