import gzip

import pytest

from alertsieve.errors import UserError
from alertsieve.experiments.data.tables import read_table, read_tables
from alertsieve.experiments.options import Options


def read(tmp_path, text, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(Options(path, **options))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,size,proto,label\n1,1.5,tcp,normal.\n2,,udp,dos\n", {}),
        (
            '\ufeff Size ;"Proto";Label;\r\n\r\n1,5; tcp ;BENIGN;\r\n;;;\r\nN/A;udp;DoS ;',
            {"decimal_comma": True},
        ),
        (
            "size\tproto\tlabel\tattack_type\n1.5\ttcp\tfalse-positive\t\nInfinity\tudp\ttrue-positive\tdos\n",
            {},
        ),
        (
            "size,proto,x,truth\n1.5,tcp,1,ok\n,udp,2,dos",
            {"label": "Truth", "normal": ("OK",), "drop": ("x",)},
        ),
    ],
)
def test_spellings_of_one_table(tmp_path, text, options):
    table = read(tmp_path, text, **options)
    assert table.features.to_dict(as_series=False) == {"size": [1.5, None], "proto": ["tcp", "udp"]}
    assert table.types.tolist() == ["normal", "dos"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,label\n1,0\n".encode("utf-16"), "not UTF-8"),
        ("My flows\na,label\n1,0\n", "line 2: .* column names must come first"),
        ("a,b\n1,0\n", "no label column"),
        ("a,label\n1,0\n2,\n", "line 3: the row has no label"),
        ("a,a,label\n1,1,0\n", "two columns"),
        ("a;label\n1,5;0\n2,5;1\n", "line 2: '1,5' in column 'a' .* --decimal-comma"),
        ("a,label\n1,0\n2,0\nl2,1\n", "line 4: 'l2'"),
        ("a,label\n1,normal\n2,Normal traffic\n", "is 'normal traffic' an attack"),
        ("label\n0\n", "no other columns"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_addresses_are_text_and_numbers_can_be(tmp_path):
    table = read(tmp_path, "ip,port,label\n10.0.0.1,80,0\n10.0.0.2,443,1\n", categorical=("port",))
    assert table.features.row(0) == ("10.0.0.1", "80")


def test_filtering_keeps_equal_rows_of_different_types(tmp_path):
    text = "a,label\n1,normal\n1,normal\n1,dos\n2,scan\n"
    assert read(tmp_path, text, unique=True, accept=("DoS",)).types.tolist() == ["normal", "dos"]
    with pytest.raises(UserError, match="--accept worm"):
        read(tmp_path, text, accept=("worm",))


def test_the_nsl_kdd_folder_has_its_own_test_file(tmp_path):
    row = "0,tcp" + ",0" * 39
    (tmp_path / "KDDTrain+.txt").write_text(f"{row},normal,21\n{row},back,3\n")
    (tmp_path / "KDDTest+.csv.gz").write_bytes(gzip.compress(f"{row},saint,9\n{row},back,9\n".encode()))
    training, test = read_tables(Options(tmp_path))
    assert (training.types.tolist(), test.types.tolist()) == (["normal", "back"], ["saint", "back"])
    assert training.features.width == 41
