"""A re-saved file gives the clean file's result, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dualforms.errors import InputError

HEADER = ["size", "site", "body_mass", "kind"]
ROWS = [[1.5 + i / 4, "NS"[i % 2], 3000 + 37 * i, ["café", "tea", "tea"][i % 3]] for i in range(12)]
X = [[size, site == "N", site == "S", mass] for size, site, mass, _ in ROWS]
Y = [row[-1] for row in ROWS]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def text(separator=",", rows=(HEADER, *ROWS), cell=str):
    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def grouped(separator, thousands, mark):
    marks = str.maketrans({",": thousands, ".": mark})
    return text(separator, cell=lambda v: v if isinstance(v, str) else f'"{v:,}"'.translate(marks))


CLEAN = text()
SAME = {
    "clean": CLEAN,
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "blanks": text(" ", cell=lambda v: f"{v:>10}"),
    "padded": text(cell=lambda v: f" {v} "),
    "quoted": text(", ", cell=lambda v: f'"{v}"'),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas, blanks": text(" ").replace(".", ","),
    "decimal commas, no header": text(";", ROWS).replace(".", ","),
    "thousands commas": grouped(",", ",", "."),
    "thousands points": grouped(";", ".", ","),
    "thousands spaces": grouped(";", "\xa0", ","),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no header": text(rows=ROWS),
    "title": "Drinks of the year\n\n" + CLEAN,
    "title, no header": "Drinks\n" + text(rows=ROWS),
    "padded title": "Drinks,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "group names": "Shape,,Weight,\n" + CLEAN,
    "comments": "# from the lab\n" + CLEAN + "# end\n",
    "sep line": "sep=;\n" + text(";"),
    "blank rows": CLEAN.replace("\n", "\n \n") + ",,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "header words": CLEAN.replace("body_mass", "Body Mass"),
    "pandas index": FRAME.to_csv(),
    "pandas index, no header": FRAME.to_csv(header=False),
    "R row names": FRAME.to_csv(sep=" ", index_label=False),
    "named index": FRAME.to_csv(index_label="sample_id"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "whole lines quoted": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "quoted header quoted again": '"size,""site"",""body_mass"",""kind"""\n' + text(rows=ROWS),
    "one label in capitals": CLEAN.replace("tea", "TEA", 1),
    "one label with a period": CLEAN.replace("tea", "tea.", 1),
    "one accent apart": CLEAN.replace("é", "e\u0301", 1),
    "full-width digits": CLEAN.replace("1.5", "\uff11\uff0e\uff15"),
    "xlsx": workbook([HEADER, *ROWS]),
    "xlsx, notes first": workbook([["About"], ["Drinks"]], [HEADER, *ROWS]),
    "xlsx, title and margin": workbook([["Drinks"], [], *([None, *row] for row in (HEADER, *ROWS))]),
    "xlsx, numbers as text": workbook([[str(v).replace(".", ",") for v in row] for row in (HEADER, *ROWS)]),
}
REFUSED = {
    "Line 3, column 'size': 'about 2'": CLEAN.replace("1.75", "about 2"),
    "Line 3, column 'size': 'inf'": CLEAN.replace("1.75", "inf"),
    "Line 3, column 'size': '1_75'": CLEAN.replace("1.75", "1_75"),
    "Line 3, column 'size': '1,75' does not use the decimal mark": text(";").replace("1.75", "1,75"),
    "Line 1, column 1: 'x'": text(rows=ROWS).replace("1.5", "x"),
    "Line 1, column 1: 'y'": "y,a\n1,a\n2,a\n3,a\n4,b\n",
    "missing on line 1 (in column 1)": "?,a\n1,a\n2,a\n3,a\n4,b\n",
    "missing on line 3 (in column 'size')": CLEAN.replace("1.75", "NA"),
    "'1,500' could be 1500 or 1.5": "x;y\n1,500;a\n2,250;b\n",
    "'1.5 mm' is a number with a unit": re.sub(r"(\.\d+)", r"\1 mm", CLEAN),
    "second header": text(rows=[HEADER, ["mm", "", "g", ""], *ROWS]),
    "Line 14 ('Total')": CLEAN + "Total,,1,\n",
    "Line 14 holds the totals": text(rows=[["a", "b"], *([i + 5, i] for i in range(12)), [126, 66]]),
    "Line 3 ('1 75 S 3037 tea') does not have the usual 4 cells": CLEAN.replace("1.75", "1,75"),
    "Line 3 has a quote that is not closed": CLEAN.replace("tea", '"tea', 1),
    "is nearly": CLEAN.replace("tea", "Tea", 4),
    "header but no rows": text(rows=[HEADER]),
    "It is empty": "",
    "line 1 has 2 names, and the rows have 4 cells": "x,y\n1,5,2,5\n2,5,3,5\n",
    "'1:0.5' looks like LIBSVM": "1,1:0.5,2:3\n-1,1:0.7,2:4\n",
    "It is JSON": '{"a":[1,2],\n"b":[3,4]}',
    "gzip file is damaged": gzip.compress(CLEAN.encode())[:-9],
    "bz2 file is damaged": bz2.compress(CLEAN.encode())[:-9],
    "xz file is damaged": lzma.compress(CLEAN.encode())[:-9],
    "a Parquet file": b"PAR1\x15\x04" + bytes(20) + b"PAR1",
    "a MAT file": b"MATLAB 5.0 MAT-file Platform: posix".ljust(124) + b"\0\1IM",
    "an xls workbook": b"\xd0\xcf\x11\xe0" + bytes(20),
    "not a readable xlsx": workbook([HEADER, *ROWS])[:-40],
    "It is not text": CLEAN.encode("utf-16-le"),
    "Line 3, column 'size': '#DIV/0!'": workbook([HEADER, ROWS[0], ["#DIV/0!", *ROWS[1][1:]], *ROWS]),
}


@pytest.mark.parametrize("form", SAME)
def test_a_saved_form_trains_and_predicts_as_the_clean_file(load, form):
    for data in load(SAME[form]), load(SAME[form], schema=load(SAME[form]).schema):
        np.testing.assert_array_equal(data.X, X)
        assert data.y.tolist() == Y


@pytest.mark.parametrize("form", sorted(SAME.keys() - {"pandas index, no header"}))
def test_a_saved_form_fits_the_clean_files_schema(load, form):
    np.testing.assert_array_equal(load(SAME[form], schema=load(CLEAN).schema).X, X)


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(load, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(REFUSED[message])


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("clean", "One-hot encoded the text in column 'site': 'N', 'S'."),
        ("title", "Skipped line 1"),
        ("pandas index", "Left out column 1"),
        ("one label in capitals", "Read 'TEA' as 'tea'"),
        ("windows-1252", "Windows-1252"),
        ("xlsx, notes first", "Read the sheet 'Sheet2'"),
    ],
)
def test_decisions_are_noted(load, form, note):
    assert note in " ".join(load(SAME[form]).notes)


def test_a_stored_number_is_not_regrouped_by_decimal_commas_elsewhere(load):
    data = load(workbook([["a", "b", "y"], [1.234, "1,5", "u"], [2.345, "2,5", "v"]]))
    assert data.X.tolist() == [[1.234, 1.5], [2.345, 2.5]]


@pytest.mark.parametrize(
    "header", ["0,1,2,3,4,5", "0,1,2,3,4,y", "400,410,420,430,440,oil", "7,9,20,21,30,class"]
)
def test_numbers_can_be_column_names(load, header):
    data = load(header + "\n" + "0.5,0.1,0.7,0.2,0.9,1\n" * 4)
    assert (data.feature_names, data.lines) == (header.split(",")[:5], [2, 3, 4, 5])


def test_numpys_commented_header_names_the_columns(load):
    assert load("# a b y\n1.5 2 0\n3 4 1\n").feature_names == ["a", "b"]


LIBSVM = "+1 1:0.5 3:-2\n-1\n-1 2:1e-1\n"


@pytest.mark.parametrize(
    "content",
    [
        LIBSVM,
        LIBSVM.replace("\n", " \r\n\r\n"),
        LIBSVM.replace(" ", "\t").rstrip(),
        "# made: today\n" + LIBSVM.replace("\n", " # 9:9\n"),
        LIBSVM.replace("1:0.5 3:-2", "qid:4 3:-2 1:0.5"),
        LIBSVM.replace("0.5", "0,5"),
        LIBSVM.replace(":", ":  ").replace("0.5", ".50"),
        bz2.compress(LIBSVM.encode()),
        lzma.compress(LIBSVM.encode()),
        "1.0 0:0.5 2:-2\n-1.0\n-1 1:.1\n",
        LIBSVM.encode("utf-16"),
        gzip.compress(LIBSVM.encode("utf-8-sig")),
    ],
    ids=range(12),
)
def test_libsvm_forms(load, content):
    data = load(content, task="classification")
    assert data.X.toarray().tolist() == [[0.5, 0, -2], [0, 0, 0], [0, 0.1, 0]]
    assert (data.y.tolist(), data.schema.labels) == ([1, -1, -1], (-1, 1))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:", "Line 4: '2:' is not index:value"),
        ("1 2: 3:4", "Line 4: '2:' is not index:value"),
        ("1 2:x", "Line 4, a value: 'x'"),
        ("1 2:1 2:3", "Line 4 gives the index 2 twice"),
        ("1 9999999999:1", "Line 4 has the index 9999999999"),
        ("1,2 1:1", "Line 4, the label: '1,2' is a list"),
        ("1 1:nan", "missing on line 4"),
        ("1:1", "missing on line 4"),
    ],
)
def test_a_bad_libsvm_line_is_named(load, line, message):
    with pytest.raises(InputError, match=message):
        load(LIBSVM + line)
