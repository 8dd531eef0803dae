import gzip

import pytest

from alertsieve.errors import UserError
from alertsieve.feedback.files.label_file import read_labels
from alertsieve.feedback.files.text_files import LONGEST_LINE, MOST_LINES
from tests.support.memory import peak_megabytes
from tests.support.site import line


def read(tmp_path, text):
    (path := tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_labels(path).rows()


@pytest.mark.parametrize(
    "text",
    [
        "id,label,attack_type\n1,true-positive,port scan\n2,false-positive,\n",
        "\ufeffID;Label;Attack Type\r\n1;True Positive;port scan\r\n;;\r\n\r\n2;FALSE_POSITIVE;-\r\n",
        "Labels for March\n\nlabel\tnote\tid\ttype\nTP\tx\t1.0\tport scan\nfp\t\t2\n\t\t3\n",
        '1, tp, "port scan"\n2, fp\n2, fp',
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    assert read(tmp_path, text) == [(1, True, "port scan"), (2, False, None)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("id,label\n1,tp\n2,maybe\n", "line 3: the label 'maybe'"),
        ("id,label\n1.234,tp\n", "line 2: '1.234' is not an alert id"),
        ("id,label\n1,tp\n1,fp\n", "line 3: alert 1 has another label"),
        ('id,label\n1,"tp\n2,fp\n', "line 3"),
        ("1,maybe\n2,fp\n", "needs a header"),
        ("id,label\n", "holds no labels"),
        ("id,label\n1,tp\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, text, complaint):
    with pytest.raises(UserError, match=complaint):
        read(tmp_path, text)


def test_a_conflict_is_found_across_a_long_file(tmp_path):
    rows = "".join(f"{number},tp,kind {number // 15_000}\n" for number in range(1, 45_000))
    assert read(tmp_path, rows + "7,tp,kind 0\n")[-1] == (44_999, True, "kind 2")
    with pytest.raises(UserError, match="line 45000: alert 7 has another"):
        read(tmp_path, rows + "7,tp,kind 2\n")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (lambda: "1,fp\n" + "\n" * MOST_LINES, "20,000,000 lines: split it"),
        (lambda: "1,fp," + "," * 2 * LONGEST_LINE, "has a line of more than"),
        (lambda: "1,tp," + "x" * 1000, "line 1: .* more than 1,000 characters"),
        (lambda: "".join(f"{number},tp,t{number}\n" for number in range(10_001)), "10,000 attack types"),
    ],
)
def test_a_file_over_a_limit_is_refused(tmp_path, text, complaint):
    with pytest.raises(UserError, match=complaint):
        read(tmp_path, text())


def test_repeated_rows_take_no_memory(sqlite_site):
    sqlite_site.ingest([line(0)])
    (path := sqlite_site.folder / "labels.csv.gz").write_bytes(gzip.compress(b"1,fp\n" * 2_000_000))
    assert peak_megabytes(sqlite_site.arguments("label", "--file", path)) < 400
    assert sqlite_site.column("SELECT label FROM alerts") == ["false-positive"]
