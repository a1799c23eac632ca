from collections import Counter

import pytest
from conftest import SMOOTHERS, S, random_lines

import gramwalk
from gramwalk import GramwalkError
from gramwalk.training import counting


def test_queries():
    counts = gramwalk.count(S, order=3)
    asked = ["the", "the cat", "<s> the", "sat </s>", ("cat", "ran", "</s>"), "<s>", "cat the", "fox", "the fox"]
    assert [counts[ngram] for ngram in asked] == [2, 1, 2, 2, 1, 3, 0, 0, 0]
    assert "the cat" in counts
    assert "cat the" not in counts
    assert list(counts.following("<s>").items()) == [("the", 2), ("a", 1)]
    assert sum(counts.following().values()) == 12
    assert counts.following("fox") == {}
    with pytest.raises(GramwalkError, match="has 4 tokens"):
        counts["a cat ran </s>"]


@pytest.mark.parametrize("share", [1 << 24, 1])
@pytest.mark.parametrize("seed", range(4))
def test_counts_are_those_of_a_counter(seed, share, monkeypatch):
    monkeypatch.setattr(counting, "LARGEST_SHARE", share)
    monkeypatch.setattr(counting, "PIECE", 1)
    lines = random_lines(seed, lines=200, words=3 + 10 * seed)
    counts = gramwalk.count(lines, order=6, threads=2)
    sentences = [("<s>", *line.split(), "</s>") for line in lines]
    expected = Counter(s[i : i + n] for s in sentences for n in range(1, 7) for i in range(len(s) - n + 1))
    assert {ngram: count for n in range(1, 7) for ngram, count in counts.ngrams(n)} == expected
    assert {ngram: counts[ngram] for ngram in counts} == expected


def test_counts_smooth_again_and_again_as_train_does(bytes_of):
    lines = random_lines(0)
    counts = gramwalk.count(lines, order=4)
    for smoothing in SMOOTHERS:
        for options in ({"order": 4}, {"order": 2}, {"order": 4, "prune": [1, 2]}):
            trained = gramwalk.train(lines, smoothing=smoothing, **options)
            assert bytes_of(counts.smooth(smoothing, **options)) == bytes_of(trained)


def test_ids_go_by_falling_count_and_then_by_bytes():
    model = gramwalk.train(["é z samestart-b Z samestart-a z samestart"])
    assert model.vocabulary == ("<unk>", "<s>", "</s>", "z", "Z", "samestart", "samestart-a", "samestart-b", "é")


def test_markers():
    counts = gramwalk.count(["<s> a <unk> b </s>", "a <s> b </s> a </s>", "", "  ", "<s> </s>"], order=2)
    assert [counts[ngram] for ngram in ("<s>", "</s>", "<unk>", "a <unk>", "b <unk>", "<s> </s>")] == [3, 3, 3, 2, 1, 1]


@pytest.mark.parametrize(
    ("options", "words", "unknown"),
    [
        ({"max_words": 2}, ("cat", "sat"), 5),
        ({"min_count": 2}, ("cat", "sat", "the"), 3),
        ({"vocabulary": ["fox", "the", "ran", "the", "<unk>"]}, ("the", "ran", "fox"), 6),
        ({"vocabulary": {"THE", "ran"}, "lowercase": True, "max_words": 1}, ("the",), 7),
    ],
)
def test_closed_vocabulary(options, words, unknown):
    counts = gramwalk.count(S, **options)
    assert (counts.vocabulary[3:], counts["<unk>"]) == (words, unknown)
    for smoothing in SMOOTHERS:
        probabilities = [p for _, p in counts.smooth(smoothing).predict("the", top=100)]
        assert (len(probabilities), sum(probabilities)) == (len(words) + 2, pytest.approx(1, abs=1e-6))
        assert min(probabilities) > 0


def test_vocabulary_file(write):
    assert gramwalk.count(S, vocabulary=write("\ufeffcat \r\n\r\ndog")).vocabulary[3:] == ("cat", "dog")
    with pytest.raises(GramwalkError, match=r"Line 1 of .*text.txt is 'cat 17'"):
        gramwalk.count(S, vocabulary=write("cat 17\n"))


def test_a_vocabulary_that_outgrows_its_table_many_times():
    words = [f"{number}{'x' * (number % 40)}" for number in range(120_000)] + ["y" * 1_000_000]
    model = gramwalk.train([" ".join(words), " ".join(words[::2])], order=1)
    assert model.vocabulary[3:] == (*sorted(words[::2]), *sorted(words[1::2]))
    assert model.evaluate([*words, "y" * 999_999, "y" * 999_999 + "z"]).unknown == 2


def test_a_corpus_past_the_limit(monkeypatch):
    monkeypatch.setattr("gramwalk.training.budget.LARGEST_SHARD", 14)
    with pytest.raises(GramwalkError, match="can hold 14 tokens"):
        gramwalk.count(S)
