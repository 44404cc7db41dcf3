"""Sound files that are easy to misread. Each gives its right numbers, or a message whose advice does."""

import zipfile

import numpy as np
import pytest
import scipy.io
from sklearn.datasets import dump_svmlight_file

from reading import advice_in, doubt_about, read, read_as_advised, refused
from support.program import refusal, schatten_json
from writers import hdf5, saved, sparse, table, zipped

COUNTS = [[2, 0, 1], [0, 4, 0], [1, 1, 5]]


def test_tabs_win_over_blanks(tmp_path):
    text = "\tapple\tpear\ttram\nChapter 3\t2\t0\t1\nChapter 8\t0\t4\t0\nChapter 12\t1\t1\t5\n"
    rows, report = read(tmp_path, text)
    assert (rows, report["vocabulary"]) == (COUNTS, ["apple", "pear", "tram"])


@pytest.mark.parametrize("mark", "#%")
@pytest.mark.parametrize("delimiter", ",\t;")
def test_a_label_may_start_like_a_comment_but_marked_numbers_stay_out(tmp_path, mark, delimiter):
    def spelt(text):
        return text.replace("#", mark).replace(",", delimiter)

    def rows_of(text, **keys):
        return read(tmp_path, spelt(text), **keys)

    tags = "# a note\ntag,a,b,c\nsun,2,0,1\n#rain,0,4,0\n# another\n#snow,1,1,5\n"
    assert "line 4" in doubt_about(tmp_path, spelt(tags), label_column=0)
    assert rows_of(tags, label_column=0, comments=False)[0] == COUNTS
    assert rows_of(tags, label_column=0, comments=True)[0] == COUNTS[:1]
    assert rows_of("2,0,1\n#9,9,9\n0,4,0\n# 9,9,9\n1,1,5\n")[0] == COUNTS
    rows, report = rows_of("#metoo,b,c\n2,0,1\n0,4,0\n1,1,5\n")
    assert (rows, report["vocabulary"]) == (COUNTS, [mark + "metoo", "b", "c"])


@pytest.mark.parametrize("text, named", [
    ("doc_id,apple,pear,tram\n1007,2,0,1\n1014,0,4,0\n1021,1,1,5\n", "doc_id"),
    ("apple,pear,tram,Total\n2,0,1,3\n0,4,0,4\n1,1,5,7\n", "Total"),
    ("3,2,0,1\n4,0,4,0\n7,1,1,5\n", "total"),
])
def test_ids_and_totals_are_named(tmp_path, text, named):
    assert named in doubt_about(tmp_path, text)
    assert read_as_advised(tmp_path, text)[0] == COUNTS


@pytest.mark.parametrize("text, keys, named", [
    ("doc,apple,pear,tram\nd1,2,0,1\nd2,0,4,0\nd3,1,1,5\nTotal,3,5,6\n", {"label_column": 0},
     "skip_footer=1"),
    ("7,2,0,1,3\n7,0,4,0,4\n9,1,1,5,7\n", {"label_column": 0}, "data.label_column=[0,4]"),
    ("a,label,b\n2,7,1\n0,7,0\n", {}, "data.label_column=1"),
    ("doc,word,count\n1,3,2\n1,1,1\n2,4,4\n2,2,1\n3,1,1\n3,3,5\n", {}, "long form"),
    ("d1,3,2\nd1,1,1\nd2,4,4\nd2,2,1\nd3,1,1\nd3,3,5\n", {}, "long form"),
    ("1 1 2\n1 3 1\n2 2 4\n3 1 1\n3 2 1\n3 4 5\n", {}, "data.format=text"),
    ("document,term,count\nd1,apple,2\nd1,tram,1\nd2,pear,4\nd3,apple,1\n", {}, "long form"),
    ("bits\n010110\n110010\n001100\n", {}, "rows of bits"), ('"010110",1\n"110010",0\n', {}, "rows of bits"),
])
def test_what_may_be_no_example_is_named(tmp_path, text, keys, named):
    assert named in doubt_about(tmp_path, text, **keys)


@pytest.mark.parametrize("text", ["2 0 1\n0\t4\t0\n1\t1\t5\n", "tag,a,b,c\nx,2,0,1\n#1,0,4,0\n%,1,1,5\n"])
def test_no_row_is_lost(tmp_path, text):
    assert read_as_advised(tmp_path, text)[0] == COUNTS


def test_weights_are_never_bits(tmp_path):
    (tmp_path / "weights").write_text("1000\n1100\n1010\n")
    assert read(tmp_path, table(COUNTS), weights=str(tmp_path / "weights"))[1]["weight_sum"] == 3110


def test_a_label_beside_pixels_is_named(tmp_path):
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, (20, 64)) * (random.random((20, 64)) < 0.2)
    text = table(np.column_stack([random.integers(0, 10, 20), pixels]))
    assert "label" in doubt_about(tmp_path, text)
    assert read_as_advised(tmp_path, text)[0] == pixels.tolist()
    assert not read(tmp_path, table(pixels))[1]["warnings"]


def test_an_empty_first_row_is_treated_as_any_other(tmp_path):
    first, later = (read(tmp_path, "a,b,c\n" + rows) for rows in (",,\n0,1,1\n1,0,1\n", "0,1,1\n,,\n1,0,1\n"))
    assert first[0] == later[0] == [[0, 1, 1], [1, 0, 1]]


def test_svmlight_as_scikit_learn_writes_it(tmp_path):
    matrix = np.array([[0, 1, 2], [0, 0, 0], [0, 3, 0]])
    stated = saved(lambda file: dump_svmlight_file(matrix, [0, 1, 0], file, comment="counts"))
    assert read(tmp_path, stated)[0] == matrix.tolist()
    matrix[0, 0] = 1
    labels = np.array([[1, 1], [0, 0], [0, 1]])
    rows, report = read(tmp_path,
                        saved(lambda file: dump_svmlight_file(matrix, labels, file, multilabel=True)))
    assert (rows, report["empty_rows"]) == (matrix.tolist(), 1)


@pytest.mark.parametrize("text", ["010110\n111000\n", "\ufeff# bits\r\n010110 \r\n111000"])
def test_bits_without_separators(tmp_path, text):
    rows, report = read(tmp_path, text)
    assert (rows, report["warnings"]) == ([[0, 1, 0, 1, 1, 0], [1, 1, 1, 0, 0, 0]], [])
    assert "line 2" in refused(tmp_path, "010110\n11100\n")


OCTAVE = "# name: {}\n# type: matrix\n# rows: 2\n# columns: 2\n 0 1\n 1 0\n\n\n"


@pytest.mark.parametrize("content, parts", [
    (OCTAVE.format("train") + OCTAVE.format("test"), ["Octave", "-v7"]),
    ("# name: S\n# type: sparse matrix\n# nnz: 2\n# rows: 3\n# columns: 2\n3 1 1\n1 2 1\n",
     ["Octave", "-v7"]),
    ('{"id": 1, "text": "ripe plums"}\n{"id": 2, "text": "a late tram"}\n', ["JSON Lines", "CSV"]),
    ("%%MatrixMarket matrix coordinate real general\n1 1 2\n1 2 1\n2 3 4\n", ["line 2 must give the sizes"]),
    (zipped({"w/data.pkl": b"\x80\x02}.", "w/version": "3"}), ["PyTorch", "safetensors"]),
    (zipped({"x.csv": "0,1\n"}, zipfile.ZIP_LZMA), ["LZMA", "unpack"]),
    (hdf5(np.ones((40, 40)), compression="lzf"), ["lzf", "gzip"]),
], ids=range(7))
def test_a_sound_file_that_is_not_read_is_named(tmp_path, content, parts):
    message = refused(tmp_path, content)
    assert all(part in message for part in parts) and "corrupt" not in message


def test_one_matrix_of_octave_s_is_a_table(tmp_path):
    assert read(tmp_path, OCTAVE.format("x"))[0] == [[0, 1], [1, 0]]


def test_the_advice_for_a_10x_folder_gives_its_cells(tmp_path):
    scipy.io.mmwrite(tmp_path / "matrix.mtx", sparse(np.array(COUNTS[:2]).T))
    (tmp_path / "barcodes.tsv").write_text("AAAC-1\nAAAG-1\n")
    (tmp_path / "features.tsv").write_text("g1\tA\ng2\tB\ng3\tC\n")
    message = refusal("data", tmp_path)
    assert "10x" in message and "matrix.mtx" in message
    assert read(tmp_path, (tmp_path / "matrix.mtx").read_bytes(), **advice_in(message)[0])[0] == COUNTS[:2]


@pytest.mark.parametrize("words", [None, "a\nb\nc\n", "b\nc\na\n", "p\nq\nr\n"])
def test_splits_match_columns_by_name(experiment, words):
    (experiment.folder / "words").write_text(words or "")
    (experiment.folder / "train.csv").write_text("a,b,c\n1,0,0\n1,1,0\n1,0,0\n1,1,0\n")
    (experiment.folder / "test.csv").write_text("c,b,a\n0,0,1\n0,1,1\n")
    experiment.change(data={"train": "train.csv", "test": "test.csv", "vocabulary": words and "words"}).run()
    run, = experiment.runs()
    scored = schatten_json("evaluate", experiment.out / run["path"] / "model.npz", "--with", "exact",
                           "--data", experiment.folder / "train.csv",
                           *(["--set", "data.match_by=place"] if words == "p\nq\nr\n" else []))
    assert scored["results"][0]["value"] == pytest.approx(run["results"][0]["value"])


MEASURED = "".join(f"{30 + 7 * row % 23}.5,{150 + 5 * row % 31}.25\n" for row in range(20))
MIXED = "".join(f"{30 + 7 * row % 23}.5,{'blue' if row % 3 else 'red'},{row % 2 * 'no' or 'yes'}\n"
                for row in range(20))


@pytest.mark.parametrize("header, first, rest, units", [
    ("age,height\n", "５２.８,１７０\n", MEASURED, "real"),
    ("age,height\n", "<18,170 cm\n", MEASURED, "real"),
    ("", "５２.８,１７０\n", MEASURED, "real"),
    ("age,colour,y\n", "５２.８,blue,yes\n", MIXED, "mixed"),
    ("age,colour,y\n", "adult,blue,yes\n", MIXED, "mixed"),
    ("", "adult,blue,yes\n", MIXED, "mixed"),
], ids=range(6))
def test_a_first_row_with_faulty_numbers_is_not_dropped_as_a_header(tmp_path, header, first, rest, units):
    line = f"line {1 + bool(header)}"
    doubt = doubt_about(tmp_path, header + first + rest, units=units)
    assert line in doubt
    as_header, as_data = advice_in(doubt)
    assert len(read(tmp_path, header + first + rest, units=units, **as_header)[0]) == 20
    message = refused(tmp_path, header + first + rest, units=units, **as_data)
    assert line in message and "is not a number" in message


@pytest.mark.parametrize("header", ["age,height\nyears,m\n", "age,height\n1/s,kg/m2\n", "450nm,460nm\n",
                                    "2020-01-01,2020-01-02\n"])
def test_units_and_names_with_digits_need_no_key(tmp_path, header):
    assert read(tmp_path, header + MEASURED, units="real")[0] == read(tmp_path, MEASURED, units="real")[0]
