"""Files that could be misread without a word."""

import pytest

from dualforms.data import _delimited, _source
from dualforms.errors import InputError, TooLargeError

BODY = "".join(f"{i / 4 + 0.1},{i * i % 7}.5,{i % 5},{i % 2}\n" for i in range(12))


@pytest.mark.parametrize("separator", ";\t")
def test_points_that_may_group_thousands(load, separator):
    mixed = "price;n;y\n980;1;a\n1.250;2;b\n12.400;3;a\n".replace(";", separator)
    with pytest.raises(InputError, match=r"Line 3, column 'price': '1.250' could be 1.25 or 1250"):
        load(mixed)
    assert load(mixed, ignore="price").X.tolist() == [[1], [2], [3]]
    assert any("groups thousands" in note for note in load(mixed.replace("980", "9.800")).notes)
    for proof, value in ("0.5", 1.25), ("0,5", 1250):
        data = load(mixed.replace(f"{separator}3", separator + proof))
        assert data.X[1, 0] == value
        assert not any("groups thousands" in note for note in data.notes)
    assert load(mixed.replace(separator, ",")).X[1, 0] == 1.25


@pytest.mark.parametrize("units", ["mm,,,", ",,g,", "m/s2,cm3,1/s,", "mm,g", "(mm),-,[s],-"])
def test_a_row_of_units(load, units):
    with pytest.raises(InputError, match=r"Line 2 .* looks like units or a second header under line 1"):
        load(f"a,b,c,y\n{units}\n{BODY}", drop_missing=True)


def test_a_header_that_comes_again(load):
    with pytest.raises(InputError, match=r"Line 14.*repeats the header"):
        load(2 * f"a,b,c,y\n{BODY}")


@pytest.mark.parametrize("header", ["0,1,2,3", "1,2,3,4", "2019,2020,2021,y"])
def test_a_header_that_counts(load, header):
    data = load(f"{header}\n{BODY}")
    assert data.X.tolist() == load(BODY).X.tolist()
    assert any("although they are numbers" in note for note in data.notes)


def test_years_above_whole_numbers(load):
    body = "".join(f"{i % 3},{i % 5},{i % 7},{'ab'[i % 2]}\n" for i in range(12))
    assert load("2019,2020,2021,kind\n" + body).schema.labels == ("a", "b")
    assert len(load("1,2,3,a\n" + body).y) == 13


def test_text_is_no_target_for_a_regression(load):
    with pytest.raises(InputError, match="holds text such as 'no'"):
        load("x,y\n1,no\n2,yes\n", task="regression")


@pytest.mark.parametrize("separator", ", ")
def test_too_many_cells_are_refused_before_parsing(load, monkeypatch, separator):
    content = '1,"p, q, r",3\n'.replace(',"', separator + '"').replace('",', '"' + separator) * 4
    monkeypatch.setattr(_source, "MAX_CELLS", 12)
    assert _delimited._least_cells(content.split("\n"), separator) == 12
    monkeypatch.setattr(_delimited, "_reader", None)
    with pytest.raises(TooLargeError):
        load(f"sep={separator}\n{content * 2}")
