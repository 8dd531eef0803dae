import csv
import io
from html.parser import HTMLParser
from pathlib import Path

import psycopg
import pytest

from alertsieve.text import plain
from alertsieve_db.database import Database
from alertsieve_db.queries.desk.reports import REPORT_ORDERS
from alertsieve_db.schema.views import VIEWS
from tests.support.hostile import MESSAGES, SECRET, hostile_log, is_inert
from tests.support.site import Site, line, steady

DAY = 86_400


def fill(site):
    site.ingest([*steady(60), line(3600, sid=2, src="192.0.2.1", dst="10.0.0.3", port=22)])
    site.run("label", "--group", 1, "--as", "fp", "--note", "backup")
    site.run("label", 61, "--as", "tp")
    site.ingest([*steady(3, DAY), line(DAY + 200, sid=2, src="192.0.2.1", dst="10.0.0.3", port=22)])


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_the_figures(site):
    fill(site)
    assert picked(site.json("report", "daily"), "day", "alerts", "escalated", "suppressed", "reduction") == [
        ("2026-03-15", 4, 1, 3, 0.75),
        ("2026-03-14", 61, 0, 0, 0),
    ]
    assert picked(site.json("report", "signatures"), "sid", "alerts", "false_positive_rate") == [
        (1000, 63, 1),
        (2, 2, 0),
    ]
    assert picked(site.json("report", "hosts", "--limit", 2), "host", "as_source", "as_destination") == [
        ("10.0.0.2", 0, 63),
        ("10.0.0.1", 63, 0),
    ]
    assert picked(site.json("report", "suppressed"), "group_id", "suppressed", "last_seen") == [
        (1, 3, "2026-03-15T00:02:00.000000Z")
    ]
    assert picked(site.json("report", "labels"), "labelled_true", "labelled_false", "note") == [
        (1, 0, None),
        (0, 60, "backup"),
    ]


def test_filters(site):
    fill(site)
    for options, expected in {
        ("daily", "--since", "2026-03-15T12:00"): [4],
        ("daily", "--until", "2026-03-15"): [61],
        ("daily", "--src", "192.0.2.0/24"): [1, 1],
        ("signatures", "--port", "22"): [2],
        ("signatures", "--verdict", "suppress", "--sensor", "edge"): [3],
        ("verdicts", "--sid", "2"): [1, 1],
        ("hosts", "--sid", "2"): [2, 2],
        ("groups", "--message", "rule 1"): [63],
    }.items():
        assert [row["alerts"] for row in site.json("report", *options)] == expected, options
    assert picked(site.json("report", "labels", "--group", 1), "note") == [("backup",)]


def test_the_model_history(sqlite_site):
    sqlite_site.learn()
    (model,) = sqlite_site.json("report", "models")
    assert (model["model_id"], model["kind"], model["active"]) == (1, "xgboost", True)


def test_every_view_has_the_documented_columns(location):
    manual = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()
    with Database.open(location) as database, database.read() as connection:
        for view in VIEWS:
            section = manual.partition(f"## `{view}`\n")[2].partition("\n## ")[0]
            names = connection.exec_driver_sql(f"SELECT * FROM {view}").keys()
            assert [name for name in names if f"`{name}`" not in section] == [], view


def test_reports_need_only_their_views(postgres_server, tmp_path):
    site = Site(postgres_server.create_database(), tmp_path)
    fill(site)
    with psycopg.connect(site.location, autocommit=True) as connection:
        connection.execute("CREATE ROLE view_reader LOGIN")
        views = ", ".join(view for view in VIEWS if view != "alerts")
        connection.execute(f"GRANT SELECT ON alertsieve_version, {views} TO view_reader")
    reader = Site(site.location.replace("postgres@", "view_reader@"), tmp_path)
    for name in REPORT_ORDERS:
        assert reader.json("report", name) == site.json("report", name)
    assert "Rule 1000" in reader.run("report", "--html")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.add(data)


def test_the_page_is_self_contained_and_keeps_text_as_text(site, tmp_path):
    site.ingest(hostile_log())
    site.run("report", "--html", tmp_path / "page.html")
    page = Page(html := (tmp_path / "page.html").read_text())
    assert set(map(plain, MESSAGES)) <= page.texts
    assert "rect" in page.tags
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert SECRET not in html
    assert "No alerts" in site.run("report", "--html", "--sensor", "other")


@pytest.mark.parametrize(
    "command",
    [
        ("report", "signatures", "--csv"),
        ("sql", "SELECT signature FROM alerts", "--csv"),
        ("export", "--format", "csv"),
    ],
)
def test_csv_holds_no_formula(sqlite_site, command):
    sqlite_site.ingest(hostile_log())
    text = sqlite_site.run(*command)
    cells = {row["signature"] for row in csv.DictReader(io.StringIO(text))}
    assert cells == {*map(plain, MESSAGES[:3] + MESSAGES[4:]), "'=cmd|' /C calc'!A0;'=1+1"}
    assert is_inert(text)
    assert SECRET not in text
