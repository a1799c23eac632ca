"""JSONL, CSV and Parquet files, columns and token ids all mean what the same plain text means."""

import gzip
import json
import lzma
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import S, run

import gramwalk
from gramwalk import GramwalkError

TEXTS = ["the cat sat\nthe dog sat", "", 'a "cat", ran', "naïve 猫 😀"]
TABLE = pd.DataFrame({"id": range(4), "text": TEXTS})
JSONL = "".join(json.dumps({"meta": {"text": "no"}, "text": text}) + "\n" for text in TEXTS)

FILES = {
    "a.jsonl": JSONL,
    "raw.ndjson": TABLE.to_json(orient="records", lines=True, force_ascii=False),
    "windows.json": ("\ufeff" + JSONL.replace("\n", "\r\n\r\n")).encode("utf-16-le"),
    "concatenated.jsonl": "\ufeff" + JSONL.replace("\n", "\n\ufeff", 1),
    "a.JSONL.GZ": gzip.compress(JSONL.encode()),
    "part-00000": JSONL,
    "export": TABLE.to_csv(),
    "a.csv": TABLE.to_csv(),
    "excel.csv": "\ufeffsep=;\r\n" + TABLE.to_csv(sep=";", lineterminator="\r\n", index=False),
    "sheet.csv": "Export,,\n,,\n" + TABLE.rename(columns=str.upper).to_csv() + ",,\n",
    "a.tsv": TABLE.to_csv(sep="\t"),
    "a.csv.xz": lzma.compress(TABLE.to_csv().encode()),
    "a.parquet": TABLE.to_parquet(row_group_size=3),
    "categories.parquet": TABLE.astype({"text": "category"}).to_parquet(compression="zstd"),
    "a.parquet.gz": gzip.compress(TABLE.to_parquet()),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_records_is_its_texts(name, write, bytes_of):
    assert bytes_of(gramwalk.train(write(FILES[name], name))) == bytes_of(gramwalk.train(TEXTS))


def test_a_folder_of_mixed_files(write, tmp_path):
    for name in ("a.jsonl", "a.csv", "a.parquet"):
        write(FILES[name], f"in/{name}")
    write("the cat", "in/plain.txt"), write("", "in/_SUCCESS")
    assert gramwalk.count(tmp_path / "in")["the cat"] == 4


@pytest.mark.parametrize("line", ["text", "the text, he said", "plain, text", '{ "a" : 1 }', "{text}"])
def test_plain_text_is_not_taken_for_records(line, write):
    assert list(gramwalk.tokenize(write(f"{line}\nmore\n", "corpus"))) == [line.split(), ["more"]]


def test_tsv_without_quoting(write):
    texts = ['"Go," he said', '"unclosed', "plain", 'closed."', 'say "so" now', '"last']
    path = write("text\tid\n" + "".join(f"{text}\t1\n" for text in texts), "a.tsv")
    assert list(gramwalk.tokenize(path)) == list(map(str.split, texts))


def test_half_a_character_in_json_is_a_replacement_character(write):
    assert list(gramwalk.tokenize(write('{"text": "cut \\ud83d"}', "a.jsonl"))) == [["cut", "\ufffd"]]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": "b', "Line 2 of .* is not a JSON object"),
        ("a.jsonl", '{"text": "a"} {"text": "b"}', "Line 1 of .* is not a JSON object"),
        ("a.jsonl", '{"body": "a"}', "Line 1 of .* has no field 'text'.*--field"),
        ("a.jsonl", '{"text": ["a"]}', "which is not text"),
        ("a.json", '[{"text": "a"}]', "in no array"),
        ("a.jsonl", "[" * 100_000, "is not a JSON object"),
        ("a.csv", "id,body\n1,a", "has no column 'text' .*id,body"),
        ("a.csv", "title,body\ntext,a message\nother,more", "has no column 'text'"),
        ("piped", '{"id": 1, "body": "a"}', "has no field 'text'"),
        ("a.csv", "text,text\na,b", "two columns"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,c,d', "Line 4 of .* has 3 cells"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "Line 2 of .* is not CSV"),
        ("part-0", FILES["a.parquet"], r"is Parquet, which is read only from a file named \.parquet"),
        ("a.parquet", FILES["a.parquet"][:-9], "not a whole Parquet file"),
        ("a.parquet", TABLE[["id"]].to_parquet(), r"has no column 'text' \(it has id"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_their_place(name, content, complaint, write):
    with pytest.raises(GramwalkError, match=complaint):
        gramwalk.train(write(content, name))


def test_a_missing_library_is_named_with_its_install_line(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(GramwalkError, match=r"Parquet needs pyarrow .*`pip install pyarrow`"):
        gramwalk.train(write(FILES["a.parquet"], "a.parquet"))


def test_every_command_takes_a_field(write, tmp_path):
    write("n,body\n2,the cat sat\n1,\n1,a cat ran\n", "a.csv")

    def output(*arguments):
        done = run(*arguments, "--field", "body", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert "from 12 tokens" in output("train", "a.csv", "--weights", "n", "--out", "m.gram")
    assert "\ncat\t2\n" in output("count", "a.csv")
    assert json.loads(output("evaluate", "m.gram", "a.csv", "--json"))["tokens"] == 8
    assert [line.split("\t")[2] for line in output("score", "m.gram", "a.csv").splitlines()] == ["4", "1", "4"]
    assert "0 of 6 words unknown" in output("generate", "m.gram", "--held-out", "a.csv")


@pytest.mark.parametrize(
    ("content", "weights"),
    [("      2 the cat\n  1 a 7\n\n", "first"), ("the cat\t2E+00\r\na 7 1.0\r\nnever 0", "last")],
)
def test_weighted_lines(content, weights, write, bytes_of):
    assert bytes_of(gramwalk.train(write(content), weights=weights)) == bytes_of(
        gramwalk.train({"the cat": 2, "a 7": 1})
    )


@pytest.mark.parametrize("weight", ["0.5", "-1", "1,000", "1.000", "word", "1e99", "1.25e1"])
def test_a_weight_is_a_whole_number(weight, write):
    with pytest.raises(GramwalkError, match=r"Line 2 of .*whole number"):
        gramwalk.train(write(f"a 1\nb {weight}"), weights="last")


def test_counts_are_saved_and_added(write, tmp_path, bytes_of):
    halves = gramwalk.count(S[:2]), gramwalk.count(S[1:])
    whole = gramwalk.count([*S, S[1]])
    assert dict(sum(halves).items()) == dict(whole.items())
    halves[0].save(tmp_path / "a.counts.gz"), halves[1].save(tmp_path / "b.counts")
    assert "the dog sat\t1\n" in (tmp_path / "b.counts").read_text()
    added = run("count", "-o", 3, "--counts", "a.counts.gz", "b.counts", cwd=tmp_path).stdout
    assert bytes_of(gramwalk.train(write(added), counts=True)) == bytes_of(whole.smooth())
    assert "Say with --order" in run("count", "--counts", "b.counts", cwd=tmp_path).stderr
    with pytest.raises(GramwalkError, match="call their `smooth`"):
        gramwalk.train(whole)
    assert "would be lost" in run("count", "-o", 3, "--counts", "b.counts", "--out", "b.counts", cwd=tmp_path).stderr


COLUMNS = {
    "arrow": pa.array,
    "sliced": lambda texts: pa.array(["x", *texts, "y"], pa.large_string())[1:-1],
    "chunked": lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    "pandas": pd.Series,
    "objects": lambda texts: pd.Series(texts, dtype=object, index=range(len(texts), 0, -1)),
    "categories": lambda texts: pd.Series(texts, dtype="category"),
    "polars": pl.Series,
    "numpy": np.array,
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("tokenizer", ["words", "prose"])
def test_columns_score_as_lists_do(kind, tokenizer, penn, bytes_of):
    texts = [*TEXTS, "nai\u0308ve", *penn["test"][:1500], ""]
    model = gramwalk.train(texts[:500], tokenizer=tokenizer)
    assert model.score_batch(COLUMNS[kind](texts)).tolist() == model.score_batch(texts).tolist()
    assert bytes_of(gramwalk.train(COLUMNS[kind](texts[:500]), tokenizer=tokenizer)) == bytes_of(model)


@pytest.mark.parametrize(("bos", "eos"), [(True, True), (False, False)])
@pytest.mark.parametrize("form", [list, pa.array, pl.Series, "padded"])
def test_rows_of_ids_score_as_their_words_do(form, bos, eos, model):
    rows = [np.random.default_rng(seed).integers(9, size=(seed + 1) % 6).tolist() for seed in range(300)]
    words = [[model.vocabulary[word] for word in row] for row in rows]
    given = np.array([row + [-100] * (5 - len(row)) for row in rows]) if form == "padded" else form(rows)
    assert model.score_batch(given, bos=bos, eos=eos).tolist() == model.score_batch(words, bos=bos, eos=eos).tolist()


@pytest.mark.parametrize(
    ("batch", "complaint"),
    [
        (pl.Series(["a", None]), "Row 1 of the column is null"),
        (pd.Series(["a", None]), "Row 1 of the column is null"),
        (TABLE, "not a whole table"),
        (np.array([3, 4]), "a row for each sentence"),
        ([[3, 9]], "no token with the id 9"),
        ([[3], ["a"]], "Some rows"),
    ],
)
def test_batches_that_are_refused(batch, complaint, model):
    with pytest.raises(GramwalkError, match=complaint):
        model.score_batch(batch)


@pytest.mark.parametrize("record", ['{"text": %s, "n": 1}', '{"text": "a", "n": %s}'])
def test_a_deeply_nested_value_is_a_plain_error(record, write):
    with pytest.raises(GramwalkError, match="Line 1 of"):
        gramwalk.train(write(record % ("[" * 1010 + "]" * 1010), "deep.jsonl"), weights="n")
