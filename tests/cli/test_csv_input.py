"""CSV as people and spreadsheets save it gives the same table as a clean file."""

import csv
import gzip
import io
import random

import pyarrow as pa
import pytest

CLEAN = (
    "id,name,price,paid,at,zip\n"
    "1,Zoë,12.5,true,2026-03-14T09:30:00,00420\n"
    '2,"Doe, ""J""\nJr",1234.25,false,2026-03-04T17:00:00,+905551234567\n'
    "3,,,,,\n"
)
ROWS = [
    {"id": 1, "name": "Zoë", "price": 12.5, "paid": True, "at": "2026-03-14T09:30:00.000000", "zip": "00420"},
    {
        "id": 2,
        "name": 'Doe, "J"\nJr',
        "price": 1234.25,
        "paid": False,
        "at": "2026-03-04T17:00:00.000000",
        "zip": "+905551234567",
    },
    {"id": 3, "name": None, "price": None, "paid": None, "at": None, "zip": None},
]


def saved(change=lambda cell: cell, **dialect):
    out = io.StringIO()
    rows = ([change(cell) for cell in row] for row in csv.reader(io.StringIO(CLEAN)))
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def swapped(*pairs):
    return lambda cell: dict(pairs).get(cell, cell)


FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian, no mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": saved(lineterminator="\r\n"),
    "cr": saved(lineterminator="\r\n").replace("\r\n", "\r"),
    "no last newline": CLEAN.rstrip("\n"),
    "blank lines and empty rows": "\n" + CLEAN.replace("\n1,", "\n\n,,,,,\n1,") + "  \n,,,,,\n",
    "title": "Sales report\n\n" + CLEAN,
    "padded titles": "Sales report,,,,,\nPrinted,today,,,,\n,,,,,\n" + CLEAN,
    "title with a comma": "Sales, all regions\n" + saved(delimiter=";"),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "semicolon": saved(delimiter=";"),
    "tab": saved(delimiter="\t"),
    "pipe": saved(delimiter="|"),
    "decimal commas": saved(swapped(("12.5", "12,5"), ("1234.25", "1.234,25")), delimiter=";"),
    "quoted decimal commas": saved(swapped(("12.5", "12,5"), ("1234.25", "1234,25"))),
    "thousands": saved(swapped(("1234.25", "1,234.25"))),
    "upper-case booleans": saved(swapped(("true", "TRUE"), ("false", "False"))),
    "space for T": CLEAN.replace("T09", " 09").replace("T17", " 17"),
    "day first": saved(
        swapped(("2026-03-14T09:30:00", "14.03.2026 09:30"), ("2026-03-04T17:00:00", "04.03.2026 17:00"))
    ),
    "month first": saved(
        swapped(("2026-03-14T09:30:00", "3/14/2026 9:30 AM"), ("2026-03-04T17:00:00", "3/4/2026 5:00 PM"))
    ),
    "spaced header": CLEAN.replace("id,name", " id , name "),
    "trailing delimiters": saved(lineterminator=",\n"),
    "joined files": CLEAN.replace("\n3,", "\n" + CLEAN.splitlines()[0] + "\n3,"),
    "gzip": gzip.compress(CLEAN[:60].encode()) + gzip.compress(CLEAN[60:].encode()),
    "zstd of utf-16": pa.compress(CLEAN.encode("utf-16"), "zstd", asbytes=True),
}


def load(calve, content, *flags, status=0, name="in.csv"):
    return calve.run("ingest", calve.write(name, content), "db.t", *flags, status=status).stderr


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms(calve, form):
    load(calve, FORMS[form])
    assert calve.rows("db.t") == ROWS
    calve.run("ingest", "-", "db.piped", "--chunk-size", 1, "--checkpoint-rows", 2, "--threads", 1, stdin=FORMS[form])
    assert calve.rows("db.piped") == ROWS


@pytest.mark.parametrize("form", ["padded titles", "utf-16", "decimal commas", "crlf", "gzip"])
def test_a_run_resumes_in_the_middle_of_any_form(calve, form):
    assert "'name'" in load(calve, FORMS[form], "--schema", "name STRING NOT NULL", "--checkpoint-rows", 1, status=1)
    calve.run("ingest", "in.csv", "db.t", "--on-error", "dead-letter")
    assert calve.rows("db.t") == ROWS[:2]
    assert calve.count("db.t_dead_letters") == 1


def test_an_empty_cell_is_null_and_a_quoted_one_is_the_empty_string(calve):
    load(calve, 'a,b,c,n\n,"",x,""\ny,"","",2\n')
    assert calve.rows("db.t") == [{"a": None, "b": "", "c": "x", "n": None}, {"a": "y", "b": "", "c": "", "n": 2}]


def test_a_column_that_turns_out_to_be_text_keeps_its_spelling(calve):
    load(calve, "id,v\n1,1.50\n2,TRUE\n3,12e3\n4, x \n", "--chunk-size", 1, "--threads", 1)
    assert [row["v"] for row in calve.rows("db.t")] == ["1.50", "TRUE", "12e3", " x "]


@pytest.mark.parametrize(
    ("cell", "flag", "choices"),
    [
        ("03/04/2026", "--date-order", {"dmy": "2026-04-03", "mdy": "2026-03-04"}),
        ('"1,234"', "--decimal", {"point": 1234, "comma": 1.234}),
    ],
)
def test_an_ambiguous_value_names_the_flag_that_settles_it(calve, cell, flag, choices):
    error = load(calve, f"id,v\n1,\n2,{cell}\n", status=1)
    assert all(part in error for part in ("in.csv, line 3", "'v'", cell.strip('"'), flag))
    for choice, expected in choices.items():
        calve.run("ingest", "in.csv", f"db.{choice}", flag, choice)
        assert calve.rows(f"db.{choice}")[1]["v"] == expected
    calve.run("ingest", "in.csv", "db.text", "--schema", "v STRING")
    assert calve.rows("db.text")[1]["v"] == cell.strip('"')


def test_a_point_beside_decimal_commas_separates_thousands(calve):
    load(calve, "price;count\n1,5;1.234\n")
    assert calve.rows("db.t") == [{"price": 1.5, "count": 1234}]


@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        ("1,a\n2,b\n", [], [{"column1": 1, "column2": "a"}, {"column1": 2, "column2": "b"}]),
        ("007,a\n", ["--header", "no", "--schema", "id INT, s STRING"], [{"id": 7, "s": "a"}]),
        ("2025,2026\n1,2\n", ["--header", "yes"], [{"2025": 1, "2026": 2}]),
        (",a,A,a\n0,1,2,3\n", [], [{"column1": 0, "a": 1, "A_3": 2, "a_4": 3}]),
        ("x,y\nz,w\na:b\n1:2\n", ["--skip-lines", 2, "--delimiter", ":"], [{"a": 1, "b": 2}]),
        ('a\tb\n"x\t5" disk\n', ["--quote", "none"], [{"a": '"x', "b": '5" disk'}]),
        ('a,b\n1, "x,y" \n2,5" disk\n', [], [{"a": 1, "b": "x,y"}, {"a": 2, "b": '5" disk'}]),
        ('a,b\nNA,"NA"\n1,x\n', ["--null", "NA"], [{"a": None, "b": "NA"}, {"a": 1, "b": "x"}]),
        ("a,b\n1,2\n3\n", ["--short-rows"], [{"a": 1, "b": 2}, {"a": 3, "b": None}]),
        ("Sales\nshop,2025,2026\nx,1,2\n", [], [{"shop": "x", "2025": 1, "2026": 2}]),
        ("Sales,,\nshop,2026-01-01,2026-02-01\nx,1,2\n", [], [{"shop": "x", "2026-01-01": 1, "2026-02-01": 2}]),
        ("2025,2026\n2001,2007\n", [], [{"column1": 2025, "column2": 2026}, {"column1": 2001, "column2": 2007}]),
        ("note\nx\na;b\ny\n", [], [{"note": "x"}, {"note": "a;b"}, {"note": "y"}]),
        ("ip,load\n192.168.100.200,1.250\n", [], [{"ip": "192.168.100.200", "load": 1.25}]),
        ('ids,n\n"1,2",1\n', ["--decimal", "point"], [{"ids": "1,2", "n": 1}]),
        (b"caf\xe9,n\n\xc3\xa9,1\n", [], [{"café": "é", "n": 1}]),
        ("name\nname\nx\n", [], [{"name": "name"}, {"name": "x"}]),
        ("a,b\n1,Ã©\n".encode("cp1252"), ["--encoding", "windows-1252"], [{"a": 1, "b": "Ã©"}]),
    ],
)
def test_layouts_and_their_flags(calve, content, flags, expected):
    load(calve, content, *flags)
    assert calve.rows("db.t") == expected


@pytest.mark.parametrize("content", ["id;n\n1;1.200\n", 'ids,n\n"1,2",1.200\n'])
def test_a_point_that_the_delimiter_puts_in_doubt_names_the_flag(calve, content):
    assert "'1.200' could have a fraction or thousands. --decimal" in load(calve, content, status=1)
    load(calve, content, "--decimal", "comma")
    assert calve.rows("db.t")[0]["n"] == 1200


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("id\tn\n1\t1.200\n", "--decimal comma"),
        ("N/A,Ann,5\n2,Bob,5\n", "--header no"),
        ("a;b\n1,2;x\n1.5;y\n", "--schema"),
    ],
)
def test_a_guess_is_printed_with_the_flag_that_overrides_it(calve, content, flag):
    assert flag in load(calve, content)


@pytest.mark.parametrize("rest", ["", "Cy\n"])
def test_rows_above_a_stray_delimiter_are_no_titles(calve, rest):
    assert "line 4" in load(calve, "name\nAnn\nBob\nSmith, John\n" + rest, status=1)
    assert calve.rows("db.t") == [{"name": "Ann"}, {"name": "Bob"}]


@pytest.mark.parametrize("content", [b"PK\x03\x04\x14\x00abc\nxyz\n", "a\nb\n".encode("utf-32")])
def test_a_binary_file_with_the_name_of_a_table_is_refused(calve, content):
    assert "no format that Calve knows" in load(calve, content, status=1)


def test_windows_1252_after_a_long_run_of_ascii(calve):
    load(calve, ("id,name\n" + "1,plain\n" * 20000 + "2,café €5\n").encode("cp1252"))
    assert calve.rows("db.t", "--where", "id = 2") == [{"id": 2, "name": "café €5"}]


def test_columns_match_the_table_ignoring_case_order_and_spaces(calve):
    load(calve, [{"id": 1, "name": "a"}], name="in.jsonl")
    load(calve, " NAME ;Id\n7;2\n")
    assert calve.rows("db.t") == [{"id": 1, "name": "a"}, {"id": 2, "name": "7"}]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"3,a,extra", "has 3 cells, not 2"),
        (b"3", "--short-rows"),
        (b'3,"a"b', "text follows a closing quote"),
        (b'3,"open', "never closed"),
        (b"3,\xff", "not valid UTF-8"),
        (b"x,a", "column 'id' has the type long, which cannot hold the value 'x'"),
    ],
)
def test_a_bad_row_names_its_line(calve, bad, cause):
    start = 'id,text\r\n1,"two\r\nlines"\r\n\r\n2,é\r\n'.encode()
    error = load(calve, start + bad + b"\r\n4,d\r\n", "--schema", "id BIGINT", status=1)
    assert "in.csv, line 6: " in error
    assert cause in error
    load(calve, start + b"3,c\r\n4,d\r\n")
    assert sorted(row["id"] for row in calve.rows("db.t")) == [1, 2, 3, 4]


def test_a_line_that_grows_after_it_was_loaded_is_reported(calve):
    load(calve, "id,n\n1,12")
    calve.write("in.csv", "34\n2,5\n", append=True)
    assert "line 2: the line had no newline" in calve.run("ingest", "in.csv", "db.t", status=1).stderr


@pytest.mark.parametrize("seed", range(4))
def test_the_table_does_not_depend_on_threads_chunks_or_settled_checkpoints(calve, seed):
    chance = random.Random(seed)
    texts = ["".join(chance.choices('ab,;"\r\n é', k=chance.randrange(1, 9))) + "x" for _ in range(500)]
    expected = [{"id": i, "text": text, "n": i / 4 if i > 400 else i} for i, text in enumerate(texts)]
    out = io.StringIO()
    writer = csv.DictWriter(out, ["id", "text", "n"], delimiter=chance.choice(",;"))
    writer.writeheader()
    writer.writerows(expected)
    calve.write("in.csv", out.getvalue())
    for n, flags in enumerate([(1, "1MiB", 500), (2, 7, 500), (5, 300, 500), (3, 1000, 450)]):
        settings = [
            part
            for pair in zip(("--threads", "--chunk-size", "--checkpoint-rows"), flags, strict=True)
            for part in pair
        ]
        calve.run("ingest", "in.csv", f"db.t{n}", *settings)
        assert sorted(calve.rows(f"db.t{n}"), key=lambda row: row["id"]) == expected
    calve.run("ingest", "in.csv", "db.t0", "--mode", "overwrite")
    calve.run("ingest", "in.csv", "db.t0", "--stream", "again", "--checkpoint-rows", 13)
    assert sorted(calve.rows("db.t0"), key=lambda row: row["id"])[::2] == expected
