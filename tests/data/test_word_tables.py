"""Tables of words: their spellings, their marks for a missing cell, and rows and columns that are no data."""

import csv
import io

import numpy as np
import pytest

from reading import advice_in, doubt_about, read, read_as_advised, refused
from support.program import refusal

RANDOM = np.random.default_rng(0)
CATEGORIES = [["blue", "green", "red"], ["no", "yes"], ["AF", "AS", "EU"]]
CODES = [[int(RANDOM.integers(len(words))) for words in CATEGORIES] for _ in range(30)]
LINES = [",".join(words[code] for words, code in zip(CATEGORIES, row)) + "\n" for row in CODES]
HEADER = "colour,owner,region\n"
BODY = "".join(LINES)


def with_column(name, cells):
    return f"{name},{HEADER}" + "".join(f"{cell},{line}" for cell, line in zip(cells, LINES))


def quoted(text):
    stream = io.StringIO()
    csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(text)))
    return stream.getvalue()


@pytest.mark.parametrize("content", [HEADER + BODY, BODY, quoted(HEADER + BODY), "Survey\n" + HEADER + BODY,
                                     with_column("", range(30)), with_column("index", range(1, 31)),
                                     (HEADER + BODY).replace("\n", ",\n")], ids=range(7))
def test_a_plain_table_needs_no_key(tmp_path, content):
    rows, report = read(tmp_path, content)
    assert (rows, report["categories"], report["warnings"]) == (CODES, CATEGORIES, [])


PLINK = "FID IID PAT MAT SEX PHENOTYPE a b c\n" + "".join(
    f"F{i} I{i} 0 0 1 -9 {' '.join(map(str, row))}\n" for i, row in enumerate(CODES))


@pytest.mark.parametrize("content, named", [
    (HEADER + BODY + "Source: own survey,,\n", "line 32"),
    (HEADER + BODY + "Total,30,30\nPrinted today,,\n", "line 32"),
    (HEADER + "".join(LINES[:15]) + HEADER + "".join(LINES[15:]), "line 17"),
    (HEADER + 'Which colour?,Do you own one?,Where?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n' + BODY,
     "lines 2 and 3"),
    ("Survey,,\n" + BODY, "line 1"),
    (with_column("id", (f"P{i}" for i in range(30))), 'column 1 "id"'),
    (with_column("who", (f"P{i}" for i in range(30))), "30 categories in 30 rows"),
    (PLINK, '6 "PHENOTYPE"'),
], ids=range(8))
def test_what_is_no_data_is_refused_with_the_key_that_leaves_it_out(tmp_path, content, named):
    keys = {"units": "categorical", "missing": "unobserved"}
    assert named in doubt_about(tmp_path, content, **keys)
    assert read_as_advised(tmp_path, content, **keys)[0] == CODES


def test_a_label_is_just_a_column(tmp_path):
    assert read(tmp_path, HEADER.replace("region", "label") + BODY)[0] == CODES


def test_a_header_whose_names_are_also_values(tmp_path):
    names, bits = np.array(["cough", "fever", "rash"]), np.array(CODES) > 0
    content = "".join(",".join(row) + "\n" for row in [names, *np.where(bits, names, "none")])
    assert "data.header" in doubt_about(tmp_path, content)
    rows, report = read_as_advised(tmp_path, content)
    assert (len(rows), report["vocabulary"]) == (30, list(names))


def test_rows_that_repeat_the_first_are_no_headers(tmp_path):
    assert read(tmp_path, "clear,dry\ngrey,wet\n" * 20)[0] == [[0, 0], [1, 1]] * 20


def test_names_beside_measurements_and_words_get_advice_that_keeps_the_measurements(tmp_path):
    content = "id,age,kind\n" + "".join(f"p{i},{20 + i / 8},{'uv'[i % 2]}\n" for i in range(30))
    assert "data.units=mixed and data.label_column=0," in doubt_about(tmp_path, content)
    assert "units=mixed" not in doubt_about(tmp_path, content, units="mixed")
    assert read(tmp_path, content, units="mixed", label_column=0)[1]["vocabulary"] == ["age", "kind"]


def test_measurements_beside_words_are_refused_unless_the_units_are_stated(tmp_path):
    content = with_column("length", [4.5, 5.1, 6.2] * 10)
    assert '"length" holds measurements' in doubt_about(tmp_path, content)
    assert read(tmp_path, content, units="categorical")[1]["categories"][0] == ["4.5", "5.1", "6.2"]


@pytest.mark.parametrize("first, second", [("yes", "Yes"), ("117", "0117"), ("3.1", "3.10"), ("red", "#red"),
                                           ("red", "red."), ("red", "ｒｅｄ")])
def test_spellings_that_may_mean_the_same_are_refused(tmp_path, first, second):
    content = with_column("code", [first, second, "7"] * 10)
    doubt = doubt_about(tmp_path, content, units="categorical")
    assert f'"{first}"' in doubt and f'"{second}"' in doubt
    report = read_as_advised(tmp_path, content, units="categorical")[1]
    assert sorted(report["categories"][0]) == sorted([first, second, "7"])


@pytest.mark.parametrize("usual, other", [("New Haven", "New\u00a0Haven"), ("caf\u00e9", "cafe\u0301"),
                                          ("1", "1.0"), ("+ve", "'+ve")])
def test_spellings_that_plainly_mean_the_same_are_one_category(tmp_path, usual, other):
    report = read(tmp_path, with_column("town", [usual, usual, other, "x", "x"] * 6), units="categorical")[1]
    assert report["categories"][0] == [usual, "x"]


def test_categories_can_be_listed_as_words(tmp_path):
    lists = [["red", "green", "blue", "violet"], *CATEGORIES[1:]]
    rows, report = read(tmp_path, HEADER + BODY, categories=lists)
    assert (report["categories"], [row[0] for row in rows]) == (lists, [2 - row[0] for row in CODES])
    assert read(tmp_path, "y,n\nn,n\ny,y\n", categories=["y", "n"])[0] == [[0, 1], [1, 1], [0, 0]]
    assert '"blue" is not among' in refused(tmp_path, HEADER + BODY,
                                            categories=[["red", "green"], *lists[1:]])
    assert "all differ" in refusal("data", tmp_path / "input", "--set", 'data.categories=["a","a"]')


@pytest.mark.parametrize("mark", ["n/a", "N/A", "null", "NULL", "?", "NA"])
def test_the_usual_marks_of_a_missing_cell(tmp_path, mark):
    words = read(tmp_path, with_column("size", ["big", "small", mark] * 10), missing="unobserved")[1]
    assert (words["categories"][0], words["unobserved"]) == (["big", "small"], 10)
    assert read(tmp_path, f"a,b\n1.5,{mark}\n2.5,3\n", missing="unobserved")[1]["unobserved"] == 1


def test_na_is_a_word_where_quotes_and_its_neighbours_say_so(tmp_path):
    regions = HEADER + BODY.replace("AF", "NA")
    assert read(tmp_path, quoted(regions), missing="unobserved")[1]["categories"][2] == ["AS", "EU", "NA"]
    for content, column in ((regions, 2), (quoted(HEADER + BODY.replace("green", "NA")), 0)):
        as_mark, as_word = advice_in(doubt_about(tmp_path, content, missing="unobserved"))
        assert "NA" not in read(tmp_path, content, missing="unobserved", **as_mark)[1]["categories"][column]
        assert "NA" in read(tmp_path, content, **as_word)[1]["categories"][column]


@pytest.mark.parametrize("mark", [-999, -9999, -99.9, 9999, 99])
def test_a_number_that_may_mark_a_missing_cell(tmp_path, mark):
    values = RANDOM.normal(5, 1, (30, 3)).round(2)
    values[4, 1] = mark
    content = "a,b,c\n" + "".join(",".join(map(str, row)) + "\n" for row in values)
    keys = {"units": "real", "missing": "unobserved"}
    doubt = doubt_about(tmp_path, content, **keys)
    assert f"line 6, column 2: {mark}" in doubt
    as_mark, as_value = advice_in(doubt)
    assert np.argwhere(np.isnan(read(tmp_path, content, **keys, **as_mark)[0])).tolist() == [[4, 1]]
    assert read(tmp_path, content, **keys, **as_value)[0] == values.tolist()


ARFF = """% a comment
@relation r % another
@attribute tag {'#a', b, "c d"} % and here
@attribute	n	{0, 1}
@data
"""


@pytest.mark.parametrize("rows, weight", [
    ("#a,1\nb,0\n'c d',1\n", None), ("'#a',1 % first\nb,0% second\n\n% none\n\"c d\", 1,\n", None),
    ("#a\t1\nb 0\n'c d'\t,\t1\n", None), ("#a,1,{2}\nb,0 {0.5}\n'c d',1\n", 3.5),
    ("{1 1}, {2}\n{0 b}\n{0 'c d', 1 1} % sparse\n", 4)])
def test_arff_by_weka_s_rules(tmp_path, rows, weight):
    found, report = read(tmp_path, ARFF + rows)
    assert (found, report.get("weight_sum")) == ([[0, 1], [1, 0], [2, 1]], weight)


def test_codes_as_numpy_saves_them_are_numbers(tmp_path):
    stream = io.StringIO()
    np.savetxt(stream, 5 * np.array(CODES))
    assert read(tmp_path, stream.getvalue(), units="categorical")[0] == (5 * np.array(CODES)).tolist()
