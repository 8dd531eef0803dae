import pytest

from tests.support.site import steady


def test_a_query_gives_the_same_values_on_both_databases(site):
    site.ingest(steady(2))
    query = "/* why */ SELECT time, sum(id) AS n, 1 AS n FROM alerts WHERE signature LIKE 'Rule%' GROUP BY 1"
    assert site.json("sql", f"{query} ORDER BY 1 LIMIT 1;") == [
        {"time": "2026-03-14T00:00:00.000000Z", "n": 1, "n_2": 1}
    ]
    assert site.run("sql", "-", "--csv", stdin="SELECT id FROM alerts WHERE id < 0") == "id\n"
    assert "nowhere" in site.fails("sql", "SELECT * FROM nowhere")


def test_nothing_but_reading_is_allowed(site, tmp_path):
    site.ingest(steady(2))
    target = tmp_path / "written"
    for statement in (
        "DELETE FROM alert_rows",
        "SELECT 1; DELETE FROM alert_rows",
        "SELECT 1; COMMIT; DELETE FROM alert_rows; COMMIT",
        "WITH gone AS (DELETE FROM alert_rows RETURNING id) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM alert_rows",
        "WITH one AS (SELECT 1) UPDATE sqlite_master SET sql = ''",
        "SELECT * INTO copied FROM alert_rows",
        "SELECT * FROM alert_rows FOR UPDATE",
        f"ATTACH '{target}' AS other",
        f"VACUUM INTO '{target}'",
        f"COPY alert_rows TO '{target}'",
        f"SELECT lo_export(lo_from_bytea(0, 'x'), '{target}')",
        "PRAGMA user_version = 5",
        "SELECT * FROM pragma_optimize",
        "SELECT setval('alert_rows_id_seq', 1)",
        'SELECT "pg_reload_conf"/**/()',
        'SELECT U&"pg_reload_con\\0066"()',
        "SELECT query_to_xml('SELECT pg_reload' || '_conf()', true, true, '')",
    ):
        assert site.fails("sql", statement).startswith("Error: "), statement
    assert site.column("SELECT count(*) FROM alerts") == [2]
    assert not target.exists()


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_table_functions_can_be_read(site):
    site.ingest(steady(1))
    assert site.json("sql", "SELECT value FROM json_each('[7]')") == [{"value": 7}]
