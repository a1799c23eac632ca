import csv
import gzip
import io
import json
import math
import random
import re
import tracemalloc

import kenlm
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import S, random_lines, run

import gramwalk
from gramwalk import GramwalkError, GramwalkWarning


@pytest.fixture(scope="module")
def domain():
    return gramwalk.train(random_lines(0, 300), 3)


@pytest.fixture
def records():
    """Some have two lines, and many are tied."""
    texts = [line + "\nw1 w2" * (index % 7 == 0) for index, line in enumerate(random_lines(1, 400, 14, 4))]
    return [{"id": index, "text": text, "note": f'é, "{index}"'} for index, text in enumerate(texts)]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for name in ("text.reading.CHUNK", "text.records.CHUNK"):
        monkeypatch.setattr(f"gramwalk.{name}", 2000)
    monkeypatch.setattr("gramwalk.filtering.cuts.PIECE", 50)


def save(records, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path, row_group_size=150)
        return path
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="") as file:
        if ".jsonl" in path.suffixes:
            file.writelines(json.dumps(record) + "\n" for record in records)
        else:
            writer = csv.DictWriter(file, records[0], delimiter="\t" if path.suffix == ".tsv" else ",")
            writer.writeheader()
            writer.writerows(records)
    return path


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        if ".jsonl" in path.suffixes:
            return list(map(json.loads, file))
        rows = csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ",")
        return [{k: v if k in ("text", "note") else json.loads(v or "null") for k, v in row.items()} for row in rows]


@pytest.mark.parametrize("suffix", ["jsonl", "jsonl.gz", "csv", "tsv", "csv.gz", "parquet"])
@pytest.mark.parametrize("cut", [{}, {"keep": 0.3}, {"max_perplexity": 7.5}])
def test_records_keep_their_order_and_fields(suffix, cut, domain, records, tmp_path):
    domain.save(tmp_path / "model.arpa")
    peer = kenlm.Model(str(tmp_path / "model.arpa"))
    for record in (expected := [record.copy() for record in records]):
        lines = record["text"].split("\n")
        record["perplexity"] = 10 ** (-sum(map(peer.score, lines)) / sum(len(line.split()) + 1 for line in lines))
    if "keep" in cut:
        best = sorted(expected, key=lambda record: round(domain.perplexity(record["text"]), 4))[:120]
        expected = sorted(best, key=lambda record: record["id"])
    expected = [record for record in expected if record["perplexity"] <= cut.get("max_perplexity", math.inf)]
    summary = gramwalk.filter(domain, save(records, tmp_path / f"in.{suffix}"), tmp_path / f"out.{suffix}", **cut)
    assert read(tmp_path / f"out.{suffix}") == [
        record | {"perplexity": pytest.approx(record["perplexity"], rel=1e-4)} for record in expected
    ]
    assert (summary.documents, summary.kept) == (400, len(expected))
    assert len(expected) > 50


@pytest.mark.parametrize("keep", [0, 0.01, 0.5, 0.77, 1])
def test_a_fraction_of_several_files_by_cross_entropy_difference(keep, domain, records, tmp_path):
    general, names = gramwalk.train(random_lines(5, 200, 20), 2), ["a.jsonl", "b/a.jsonl", "c.parquet"]
    (tmp_path / "out").mkdir()
    for name, start in zip(names, (0, 150, 300), strict=True):
        save(records[start : start + 150], tmp_path / "in" / name)
    gramwalk.filter(domain, tmp_path / "in", tmp_path / "out", keep=keep, against=general)
    kept = [record for name in names for record in read(tmp_path / "out" / name)]

    def difference(record):
        tokens = len(domain.explain(record["text"]))
        return round((general.score(record["text"]) - domain.score(record["text"])) / tokens, 6)

    best = sorted(records, key=difference)[: round(400 * keep)]
    assert [record["id"] for record in kept] == sorted(record["id"] for record in best)
    assert [record["cross_entropy_difference"] for record in kept] == pytest.approx(list(map(difference, kept)))


def test_a_bound_on_the_difference(domain, records, tmp_path):
    source, general = save(records, tmp_path / "in.jsonl"), gramwalk.train(random_lines(5, 200, 20), 2)
    gramwalk.filter(domain, source, tmp_path / "out.jsonl", against=general, max_difference=0, max_perplexity=9)
    wanted = [r["id"] for r in records if domain.perplexity(r["text"]) <= min(9, general.perplexity(r["text"]))]
    assert [record["id"] for record in read(tmp_path / "out.jsonl")] == wanted != []


def test_records_are_copied_as_they_are_written(model, write, tmp_path):
    line = '{"z":1.10, "big":123456789012345678901234567890,"text":"the \\u0063at sat", "n": NaN } '
    gramwalk.filter(model, write(f"\ufeff{line}\r\n\r\n{{}}\r\n", "in.jsonl"), tmp_path / "out.jsonl")
    perplexity = round(model.perplexity(S[0]), 4)
    assert (
        tmp_path / "out.jsonl"
    ).read_text() == f'{line[:-2]}, "perplexity": {perplexity}}}\n{{"perplexity": null}}\n'


ODD = '{"text": "the cat sat"}\n{"text": " "}\n{"text": null}\n{"body": "a"}\n{"text": 7}\n{"text": "p q"}\n'


@pytest.mark.parametrize(("cut", "kept", "fate"), [({}, 6, "Kept"), ({"keep": 1}, 2, "Dropped")])
def test_documents_without_a_score_are_never_silent_or_best(cut, kept, fate, model, write, tmp_path):
    with pytest.warns(GramwalkWarning) as notes:
        summary = gramwalk.filter(model, write(ODD, "in.jsonl"), tmp_path / "out.jsonl", **cut)
    assert (summary.kept, summary.empty, summary.missing, summary.mostly_unknown) == (kept, 2, 2, 1)
    assert re.match(rf"{fate}.* 2 documents without a word. Line 2 of", str(notes[0].message))
    assert re.match(rf"{fate}.* 2 documents without text in the field. Line 4 of", str(notes[1].message))
    assert [record["perplexity"] for record in read(tmp_path / "out.jsonl")][1:-1] == [None] * (kept - 2)


@pytest.mark.parametrize("cut", [{}, {"keep": 1}])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", '{"text": "a"}\n\n{"text": "b\n{"text": "cat"}'),
        ("in.csv", "text\na\nb,c\ncat"),
        ("in.csv", 'text\na\n"b\ncat'),
    ],
)
def test_a_broken_record_is_an_error_unless_skipped(cut, name, content, model, write):
    source, out = write(content, name), write("before", name.replace("in", "out"))
    with pytest.raises(GramwalkError, match=r"Line 3 of .*--skip-broken"):
        gramwalk.filter(model, source, out, **cut)
    assert out.read_text() == "before"
    with pytest.warns(GramwalkWarning, match="Dropped 1 document that cannot be read. Line 3"):
        assert gramwalk.filter(model, source, out, skip_broken=True, **cut).broken == 1
    assert [record["text"] for record in read(out)] == ["a", "cat"]


def test_plain_text_keeps_its_lines_or_becomes_jsonl(model, write, tmp_path):
    source = write('cat "the"\nthe cat sat\n')
    gramwalk.filter(model, source, tmp_path / "out.txt", keep=0.5)
    gramwalk.filter(model, source, tmp_path / "out.jsonl", score_field="ppl")
    assert (tmp_path / "out.txt").read_text() == "the cat sat\n"
    assert read(tmp_path / "out.jsonl")[0] == {"text": 'cat "the"', "ppl": round(model.perplexity('cat "the"'), 4)}


def test_files_without_records_keep_their_columns(model, write, tmp_path):
    pq.write_table(pa.table({"text": pa.array([], pa.string())}), tmp_path / "in.parquet")
    assert gramwalk.filter(model, tmp_path / "in.parquet", tmp_path / "out.parquet", keep=0.5).bands == []
    assert pq.read_schema(tmp_path / "out.parquet").names == ["text", "perplexity"]
    gramwalk.filter(model, write("id;text\r\n", "in.csv"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b"id;text;perplexity\r\n"


def test_parquet_keeps_a_pandas_index_and_any_type_of_column(model, tmp_path):
    texts = ["sat sat", S[0], "ran the", S[1]]
    pd.DataFrame({"text": texts}, pd.RangeIndex(100, 108, 2, name="id")).to_parquet(tmp_path / "ids.parquet")
    pq.write_table(pa.table({"text": pa.array(texts, pa.string_view())}), tmp_path / "views.parquet")
    for name, ids in (("ids", [102, 106]), ("views", [0, 1])):
        gramwalk.filter(model, tmp_path / f"{name}.parquet", tmp_path / "out.parquet", keep=0.5)
        assert pd.read_parquet(tmp_path / "out.parquet")["text"].to_dict() == dict(zip(ids, S, strict=False))


def test_an_impossible_word_still_gives_json(write, tmp_path):
    arpa = write("\\data\\\nngram 1=3\n\\1-grams:\n0 <s>\n-1 </s>\n-inf a\n\\end\\\n", "model.arpa")
    gramwalk.filter(arpa, write("a\n"), tmp_path / "out.jsonl", against=arpa)
    assert read(tmp_path / "out.jsonl") == [
        {"text": "a", "perplexity": pytest.approx(1e300), "cross_entropy_difference": 0}
    ]


def test_the_histogram_counts_every_document(domain, records, tmp_path):
    summary = gramwalk.filter(domain, save(records, tmp_path / "in.jsonl"))
    scores, low = [round(domain.perplexity(record["text"]), 4) for record in records], 0
    assert len(summary.bands) in range(8, 13)
    for high, documents, samples in summary.bands:
        assert documents == sum(low <= score < high for score in scores)
        assert bool(samples) == bool(documents)
        for place, score, text in samples:
            assert low <= score < high
            assert records[int(place.split()[1]) - 1]["text"] == text
        low = high


def test_the_report_in_a_browser(model, write, tmp_path, browser):
    hostile = "the <script>document.title = 'run'</script> <img src=x> cat"
    gramwalk.filter(model, write("\n".join([*S, hostile]), "<b>.txt"), keep=0.5, report=tmp_path / "report.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert (page.title(), len(requests)) == ("Documents by perplexity", 1)
    assert page.locator("blockquote").all_text_contents()[-1] == hostile
    assert page.locator("figcaption").last.text_content().endswith("<b>.txt")
    assert max(bar.bounding_box()["width"] for bar in page.locator(".bar.dropped").all()) > 100
    page.close()


@pytest.mark.parametrize("cut", [{}, {"keep": 0.5}])
def test_memory_does_not_grow_with_the_input(cut, domain, write, tmp_path):
    def peak(copies):
        source = write(
            "".join(json.dumps({"text": line * 9}) + "\n" for line in random_lines(2, 500)) * copies, "a.jsonl"
        )
        tracemalloc.start()
        gramwalk.filter(domain, source, tmp_path / "out.jsonl", threads=1, **cut)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    _, small, large = peak(1), peak(1), peak(20)
    assert large < small + 100_000


@pytest.mark.parametrize(
    ("inputs", "options", "complaint"),
    [
        (["a.jsonl"], {"out": "a.jsonl"}, "would be lost"),
        (["a.jsonl"], {"out": "."}, "would be lost"),
        (["a.jsonl"], {"report": "a.jsonl"}, "would be lost"),
        (["a.jsonl"], {"out": "model.gram"}, "would be lost"),
        (["a.jsonl"], {"against": "model.arpa", "report": "model.arpa"}, "would be lost"),
        (["a.csv"], {"out": "a.tsv"}, "no tabs"),
        (["a.jsonl"], {"out": "x", "report": "x"}, "Two outputs"),
        (["a.jsonl", "sub/a.jsonl"], {"out": "empty"}, "Two outputs"),
        (["a.jsonl"], {"out": "b.parquet"}, "same suffix"),
        (["a.csv", "b.csv"], {"out": "c.csv"}, "other columns"),
        (["a.jsonl"], {"field": "body"}, "has no field 'body'"),
        (["a.csv"], {"field": "body"}, "has no column 'body'"),
        (["a.jsonl"], {"score_field": "id"}, "has a field 'id' already"),
        (["b.csv"], {"score_field": "id"}, "has a field 'id' already"),
        (["a.jsonl"], {"score_field": "=1+1"}, "score_field must be"),
        (["a.jsonl"], {"keep": 30}, "keep must be a number from 0 to 1"),
        (["a.jsonl"], {"keep": 0.3, "max_perplexity": 5}, "not both"),
        (["a.jsonl"], {"max_difference": 0}, "--against"),
        (["a.jsonl"], {"against": "chars.gram"}, "different tokenizers"),
        (["absent.jsonl"], {"keep": 0.5}, "There is no file"),
        ([], {}, "nothing to filter"),
    ],
)
def test_mistakes_lose_nothing(inputs, options, complaint, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = '{"id": 1, "text": "a"}\n'
    for name, content in {
        "a.jsonl": record,
        "sub/a.jsonl": record,
        "a.csv": "text\na",
        "b.csv": "id,text\n1,a",
    }.items():
        write(content, name)
    (tmp_path / "empty").mkdir()
    gramwalk.train(S, out="model.gram").save("model.arpa")
    gramwalk.train(S, tokenizer="chars", out="chars.gram")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(GramwalkError, match=complaint):
        gramwalk.filter("model.gram", inputs, **options)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_an_input_that_changes_between_the_passes(model, write, tmp_path, monkeypatch):
    from gramwalk.filtering.cuts import best

    source = write("a cat\nthe dog\n")
    monkeypatch.setattr("gramwalk.filtering.job.best", lambda *given: write("the dog\na cat ran\n") and best(*given))
    with pytest.raises(GramwalkError, match="changed while"):
        gramwalk.filter(model, source, tmp_path / "out.txt", keep=0.5)


def test_the_command_in_a_pipe(model, tmp_path):
    model.save(tmp_path / "model.gram")
    lines = [json.dumps({"body": line}) for line in random.Random(0).sample([S[0], "sat sat", "", "ran the"], 4)]
    piped = gzip.compress("\n".join(lines).encode())
    done = run("filter", "model.gram", "-", "--field", "body", "--keep", 0.34, "--out", "-", stdin=piped, cwd=tmp_path)
    assert json.loads(done.stdout)["body"] == S[0]
    assert re.search(r"Note: Dropped 1 document without a word. Line \d of standard input", done.stderr)
    assert re.search(r"kept +1 \(25.0%\)\nempty +1 .*\ncut-off .*\n\n *perplexity +documents +so far\n.*█", done.stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["model.gram"]


def test_parquet_to_standard_output(model, records, tmp_path, capfdbinary):
    gramwalk.filter(model, save(records, tmp_path / "in.parquet"), "-")
    assert pq.read_table(io.BytesIO(capfdbinary.readouterr().out)).num_rows == 400
