"""What the training file decided holds for all later data, and Schatten reads what it wrote."""

import csv
import io

import numpy as np
import pytest

from support.program import refusal, schatten, schatten_json

RANDOM = np.random.default_rng(0)


class Fitted:
    def __init__(self, folder, content, *settings):
        self.folder, self.model = folder, folder / "model.npz"
        schatten("fit", self.write("train", content), "--out", self.model, "--hidden", 3,
                 "--set", "train.updates=100", *(f"--set=data.{setting}" for setting in settings))

    def write(self, name, content):
        path = self.folder / name
        if isinstance(content, np.ndarray):
            with open(path, "wb") as file:
                np.save(file, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def scoring(self, content):
        return ["evaluate", self.model, "--data", self.write("new", content), "--with", "exact",
                "--per-example"]

    def scores(self, content, *words):
        return schatten_json(*self.scoring(content), *words)["results"][0]["per_example"]

    def fill(self, content, *words):
        return schatten("fill", self.model, "--data", self.write("new", content), *words).stdout


def lines(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("binarize", [1.5, "stochastic"])
def test_a_row_of_small_counts_scores_alone_as_in_its_batch(tmp_path, binarize):
    counts = RANDOM.poisson(1, (200, 6)).clip(0, 3)
    counts[7] = [1, 0, 1, 1, 0, 1]
    fitted = Fitted(tmp_path, counts, f"binarize={binarize}", "maximum=3")
    assert [fitted.scores(counts[row:row + 1])[0] for row in (7, 8)] == fitted.scores(counts)[7:9]


def test_a_whole_file_of_bits_stays_bits_for_a_model_of_grey_images(tmp_path):
    grey = RANDOM.integers(0, 256, (100, 3, 4), np.uint8)
    fitted = Fitted(tmp_path, grey, "binarize=127")
    assert fitted.scores((grey > 127).astype(np.uint8)) == fitted.scores(grey)
    assert fitted.scores(grey[:1] > 127) == fitted.scores(grey[:1])


def test_white_is_that_of_the_training_file(tmp_path):
    grey = RANDOM.integers(0, 256, (100, 3, 4), np.uint8)
    fitted = Fitted(tmp_path, grey)
    assert "data.maximum=1" in refusal(*fitted.scoring(grey / 255))
    assert fitted.scores(grey / 255, "--set", "data.maximum=1") == fitted.scores(grey)


@pytest.mark.parametrize("header", ["", ",a,b\n"])
def test_an_index_is_left_out_of_one_row_as_of_many(tmp_path, header):
    values = RANDOM.normal(size=(40, 2)).round(2)
    rows = [[place, *row] for place, row in enumerate(values)]
    fitted = Fitted(tmp_path, header + lines(rows))
    assert fitted.scores(header + lines(rows[5:6])) == fitted.scores(values)[5:6]
    assert fitted.scores(lines(values[:3])) == fitted.scores(values)[:3]


def test_later_columns_are_matched_by_name_or_refused(tmp_path):
    values = RANDOM.normal(size=(40, 2)).round(2)
    fitted = Fitted(tmp_path, "a,b\n" + lines(values))
    expected = fitted.scores(values)
    assert fitted.scores("b,note,a\n" + lines((b, "x", a) for a, b in values)) == expected
    assert fitted.scores("B,A\n" + lines(values[:, ::-1])) == expected
    assert "data.match_by=place" in refusal(*fitted.scoring("a,c\n" + lines(values)))
    assert fitted.scores("a,c\n" + lines(values), "--set", "data.match_by=place") == expected
    assert "data.skip_footer=1" in refusal(*fitted.scoring("a,b\n"
                                                           + lines([*abs(values), abs(values).sum(0)])))
    assert "-999" in refusal(*fitted.scoring("a,b\n0.5,-999\n"))


def test_a_file_without_the_column_to_fill_is_told_what_it_lacks(tmp_path):
    rows = [(f"p{i}", round(RANDOM.normal(), 2), "xy"[i % 2], "uv"[i // 20]) for i in range(40)]
    fitted = Fitted(tmp_path, "id,a,b,target\n" + lines(rows), "units=mixed", "label_column=id")
    for content in ("id,a,b\np1,0.5,x\n", "a,b\n0.5,x\n"):
        message = refusal("fill", fitted.model, "--data", fitted.write("new", content), "--columns", "target")
        assert 'no column "target"' in message and "add an empty column" in message
    assert fitted.fill("a,b,target\n0.5,x,\n").split()[1] in ("0.5,x,u", "0.5,x,v")


def test_the_training_file_settles_a_decimal_mark_and_an_encoding(tmp_path):
    content = "größe;b\n" + lines(RANDOM.normal(size=(40, 2)).round(2), ";").replace(".", ",")
    fitted = Fitted(tmp_path, content.encode("cp1252"), "encoding=windows-1252")
    expected = fitted.scores(np.array([[1.234, 2]]))
    assert fitted.scores("größe;b\n1,234;2\n".encode("cp1252")) == fitted.scores("größe,b\n1.234,2\n") \
        == expected


WORDS = "zip,size\n" + "02134,big\n00501,small\n10001,big\n" * 20


def test_observed_cells_come_back_as_they_were(tmp_path):
    fitted = Fitted(tmp_path, WORDS)
    observed = "00501,big\n501.0,small\n99999,big\n"
    assert fitted.fill("zip,size\n02134,\n" + observed) == "zip,size\n02134,big\n" + observed


def test_a_category_that_training_never_saw_costs_more_than_any_that_it_saw(tmp_path):
    fitted = Fitted(tmp_path, WORDS)
    unseen, seen, summed_out = fitted.scores("zip,size\n02134,huge\n02134,big\n02134,\n")
    assert unseen == pytest.approx(summed_out + np.log(0.5 / 55)) and unseen < seen
    assert fitted.scores("zip,size\n02134,huge\n") == [unseen]
    assert "spell them alike" in refusal(*fitted.scoring("zip,size\n02134,BIG\n"))
    assert '"size"' in refusal(*fitted.scoring(WORDS.replace("big", "L").replace("small", "S")))


def test_a_category_of_the_test_file_gets_a_unit(experiment):
    (experiment.folder / "train.csv").write_text(WORDS)
    (experiment.folder / "test.csv").write_text("zip,size\n02134,huge\n00501,small\n")
    experiment.change(data={"train": "train.csv", "test": "test.csv"}).run()
    assert len(experiment.model(experiment.runs()[0])["c"]) == 6


@pytest.mark.parametrize("words", [["+ve", "-ve"], ["=1+1", "@a"], ["'+", "''=x"], ["#1", "%"], ["NA", "EU"],
                                   ["a, b", 'say "x"'], ["-", "+"], ["Room # 3", "a|b"]], ids=str)
def test_its_own_output_is_read_back_and_stays_text(tmp_path, words):
    stream = io.StringIO()
    guarded = [("'" if word.startswith("'") else "") + word for word in words]
    csv.writer(stream,
               quoting=csv.QUOTE_ALL).writerows([["+a", "b"], *[[word, "x"] for word in guarded] * 20])
    fitted = Fitted(tmp_path, stream.getvalue())
    written = schatten("sample", fitted.model).stdout
    cells = {row[0] for row in csv.reader(io.StringIO(written))}
    assert len(cells) == 3 and not any(len(cell) > 1 and cell[0] in "=+-@" for cell in cells)
    assert min(fitted.scores(written)) > -2 and len(fitted.scores(written)) == 100
    assert sorted(schatten_json("data", fitted.write("again", written))["categories"][0]) == sorted(words)


def test_weights_add_up_under_unique(experiment):
    (experiment.folder / "train.csv").write_text("a,b,c\n0,0,0\n0,0,0\n1,1,1\n0,1,0\n")
    (experiment.folder / "weights.txt").write_text("1\n8\n1\n2\n")
    experiment.change(data={"train": "train.csv", "weights": "weights.txt", "unique": True}).check()
    schatten("split", experiment.file, "--out", experiment.out)
    assert [tuple(row.values()) for row in experiment.table("train.rows.csv")] == [("1", "9"), ("3", "1"),
                                                                                   ("4", "2")]
