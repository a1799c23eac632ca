import csv
import gzip
import math
import random
from itertools import product

import numpy as np
import pytest
from conftest import S, random_lines

import gramwalk
from gramwalk import GramwalkError
from gramwalk.formats import arpa_reading

CLEAN = """\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-2\t<unk>\t0
-99\t<s>\t-0.5
-0.75\t</s>\t0
-0.5\ta\t-0.25
-1\tb\t0

\\2-grams:
-0.125\t<s> a
-0.375\ta b
-1.5\t<unk> </s>

\\end\\
"""
SCORES = {"a b": -0.125 - 0.375 - 0.75, "b a": -0.5 - 1 - 0.5 - 0.25 - 0.75, "x": -0.5 - 2 - 1.5}

WRITTEN = {
    "clean": CLEAN,
    "preamble": "The format is:\n\\data\\\nngram 1=nr  # count\n\\1-grams:\n\n" + CLEAN,
    "spaces": CLEAN.replace("\t", "   ").replace("\n", " \n "),
    "tabs": CLEAN.replace(" a", "\ta").replace("a b", "a\tb"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capital unknown": CLEAN.replace("<unk>", "<UNK>"),
    "a form feed in a word": CLEAN.replace("1=5", "1=6").replace("-1\tb\t0", "-1\tb\t0\n-9\tpage\f2\t0"),
    "infinity": CLEAN.replace("-99", "-inf"),
    "other numbers": CLEAN.replace("-0.125", "-1.25e-1")
    .replace("-0.5", "-.5")
    .replace("-2\t", "-2.\t")
    .replace("\t0\n", "\t+0E0\n"),
    "no back-offs of 0": CLEAN.replace("\t0\n", "\n"),
    "back-offs at the top": CLEAN.replace("a b", "a b\t-7"),
    "an empty order": CLEAN.replace("2=3", "2=3\nngram 3=0").replace("\\end", "\\3-grams:\n\n\\end"),
    "an empty order left out": CLEAN.replace("2=3", "2=3\nngram 3=0"),
    "padded counts": CLEAN.replace("ngram 1=5", "ngram  1 =     5\n"),
    "no end": CLEAN.replace("\\end\\\n", ""),
    "no last line end": CLEAN.rstrip(),
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "</s> added by hand": CLEAN.replace("1=5", "1=6").replace("-1\tb\t0", "-1\tb\t0\n0\t</s>\t-3"),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_arpa_as_tools_write_it(form, write):
    for content in (WRITTEN[form].encode(), gzip.compress(WRITTEN[form].encode())):
        assert gramwalk.load(write(content)).score_batch(SCORES).tolist() == list(SCORES.values())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.375", "-0.3x5", "line 14, '-0.3x5' stands where a number should"),
        ("-0.375", "nan", "line 14, 'nan' stands where a number"),
        ("-0.375", "-", "line 14, '-' stands where a number"),
        ("-0.375", "0.42", "line 14, '0.42' is too great for a log10"),
        ("\t-0.25", "\tinf", "line 9, 'inf' is too great"),
        ("a b", "a", "line 14, it has fewer than 2 words"),
        ("a b", "a b a", "line 14, 'a' stands where a number"),
        ("a b", "a b 0 0", "line 14, it has more than 2 words"),
        ("a b", "a c", "line 14, the word 'c' is not among the unigrams"),
        ("a b", "<s> a", "line 14, it lists the same 2-gram twice"),
        ("2=3", "2=4", "line 17, the counts disagree, with 3 2-grams where the header says 4"),
        ("1=5", "1=99999999999999", "line 12, the counts disagree"),
        ("-1.5\t<unk> </s>\n\n\\end\\\n", "", "line 15, it is cut short, with 2 2-grams"),
        ("\n\n\\end\\\n", "", "it is cut short"),
        ("\\2-grams:", "\\3-grams:", r"line 12, `\\2-grams:` should come here"),
        ("\\end\\", "\\3-grams:", "line 17, it opens a section that the header does not count"),
        ("\n", "\r", "CR alone"),
        (CLEAN, "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("ngram 1=5\n", "", "orders 1, 2, 3"),
        ("\t</s>\t", "\tc\t", "no unigram </s>"),
        ("\\data", "iARPA\n\n\\data", "line 1, IRSTLM's iARPA has other numbers"),
        ("\\data\\", "", "not a gramwalk model, an ARPA file or a KenLM binary"),
    ],
)
def test_what_is_no_usable_model_is_refused_with_the_line_and_the_cause(old, new, message, write):
    with pytest.raises(GramwalkError, match=message):
        gramwalk.load(write(CLEAN.replace(old, new)))


def test_every_shared_file_gives_the_expected_scores(texts):
    with (texts.parent / "expected.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    scores = [gramwalk.load(texts.parent / row["file"]).score(row["sentence"]) for row in rows]
    assert scores == pytest.approx([float(row["log10"]) for row in rows], abs=2e-4)


@pytest.mark.parametrize("seed", range(6))
def test_missing_prefixes_and_suffixes_score_as_the_textbook_backs_off(seed, write):
    generator, words = random.Random(seed), ["<s>", "</s>", "<unk>", "a", "b", "c"]
    grams = [g for n in range(1, 6) for g in product(words, repeat=n) if n == 1 or generator.random() < 0.5 / n**1.5]
    generator.shuffle(grams)
    values = {gram: (-generator.randrange(64) / 16, -generator.randrange(16) / 16 * (len(gram) < 5)) for gram in grams}
    sections = [[f"{values[g][0]} {' '.join(g)} {values[g][1]}\n" for g in grams if len(g) == n] for n in range(1, 6)]
    header = "".join(f"ngram {n}={len(lines)}\n" for n, lines in enumerate(sections, 1))
    body = "".join(f"\\{n}-grams:\n{''.join(lines)}" for n, lines in enumerate(sections, 1))
    model = gramwalk.load(write(f"\\data\\\n{header}{body}"))

    def log10(gram):
        return values[gram][0] if gram in values else values.get(gram[:-1], (0, 0))[1] + log10(gram[1:])

    for _ in range(300):
        tokens = ("<s>", *generator.choices(words[2:], k=generator.randrange(9)), "</s>")
        expected = [log10(tokens[max(0, end - 5) : end]) for end in range(2, len(tokens) + 1)]
        assert [row.log10 for row in model.explain(tokens[1:-1])] == expected
        assert model.score(tokens[1:-1]) == sum(expected)
    listed = {()} | {ngram.words for n in range(1, 6) for ngram in model.ngrams(n)}
    assert all({gram[1:], gram[:-1]} <= listed for gram in listed)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz", "add-k"])
def test_a_round_trip_is_exact(smoothing, penn, tmp_path, monkeypatch):
    monkeypatch.setattr(arpa_reading, "CHUNK", 50_000)
    lines = [*penn["train"][:4000], "<UNK> \\end\\ \\data\\ -1.5 é"]
    model = gramwalk.train(lines, 4, smoothing, prune=[0, 0, 0, 1], out=tmp_path / "first.arpa")
    gramwalk.load(tmp_path / "first.arpa", threads=3).save(tmp_path / "second.gram")
    again = gramwalk.load(tmp_path / "second.gram")
    again.save(tmp_path / "third.arpa")
    assert (tmp_path / "third.arpa").read_bytes() == (tmp_path / "first.arpa").read_bytes()
    assert np.array_equal(again.score_batch(penn["test"]), model.score_batch(penn["test"]))


def test_the_line_of_a_fault_far_into_a_file(penn, tmp_path, write):
    gramwalk.train(penn["train"][:4000], out=tmp_path / "model.arpa")
    lines = (tmp_path / "model.arpa").read_text(encoding="utf-8").split("\n")
    lines[100_000] += "x y"
    with pytest.raises(GramwalkError, match="at line 100,001, "):
        gramwalk.load(write("\n".join(lines)))


def test_the_tokenizer_can_be_named_again(tmp_path):
    model = gramwalk.train(S, tokenizer="prose", lowercase=True, out=tmp_path / "model.arpa")
    assert gramwalk.load(tmp_path / "model.arpa").score("The cat!") != model.score("The cat!")
    assert gramwalk.load(tmp_path / "model.arpa", tokenizer="prose", lowercase=True).score("The cat!") == model.score(
        "The cat!"
    )


def test_a_foreign_model_generates(write):
    model = gramwalk.load(write(WRITTEN["infinity"]))
    assert set(" ".join(model.generate(sentences=50, seed=0)).split()) == {"a", "b"}
    assert math.isfinite(model.score(random_lines(0)[0]))


def test_both_spellings_of_the_unknown_word_stay_apart_with_a_note(write):
    with pytest.warns(gramwalk.GramwalkWarning, match="KenLM would merge"):
        model = gramwalk.load(write(CLEAN.replace("1=5", "1=6").replace("-1\tb\t0", "-1\tb\t0\n-7\t<UNK>\t0")))
    assert model.score_batch(["<UNK>", "x"], bos=False, eos=False).tolist() == [-7, -2]


def test_an_added_suffix_is_never_more_than_certain(write, tmp_path):
    arpa = (
        CLEAN.replace("2=3", "2=3\nngram 3=1").replace("\\end", "\\3-grams:\n-1 <s> a a\n\\end").replace("-0.25", "3")
    )
    gramwalk.load(write(arpa)).save(tmp_path / "again.arpa")
    assert (("a", "a"), 0, 0) in gramwalk.load(tmp_path / "again.arpa").ngrams(2)
