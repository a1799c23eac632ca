import math
import random
import subprocess

import numpy as np
import pytest
from conftest import SMOOTHERS, S, needs_kenlm_programs, random_lines
from textbook import Textbook

import gramwalk
from gramwalk import GramwalkError, GramwalkWarning


def probability(model, word, context, bos=False):
    return model.distribution(context, bos=bos)[model.vocabulary.index(word)]


# S has 12 predicted tokens, 7 distinct ones and 10 distinct bigrams. V is 8.
@pytest.mark.parametrize(
    ("smoothing", "word", "expected"),
    [
        ("add-k", "cat", 1.1 / 2.8),
        ("add-k", "ran", 0.1 / 2.8),
        ("witten-bell", "cat", (1 + 2 * (2 + 7 / 8) / 19) / 4),
        # Y is 3/9 for the unigrams and 8/12 for the bigrams.
        ("absolute", "cat", (1 - 2 / 3) / 2 + 2 / 3 * (2 - 1 / 3 + 7 / 3 / 8) / 12),
        ("katz", "cat", (1 - 2 / 3) / 2),
        ("katz", "ran", 2 / 3 * (2 / 36) / (1 - 5 / 36 - 2 / 36)),
        # Both orders fall back. Four words follow one other, and three follow two.
        ("kneser-ney", "cat", 0.5 / 2 + 0.5 * ((2 - 1) / 10 + (4 * 0.5 + 3 * 1) / 10 / 8)),
    ],
)
def test_values_worked_by_hand(smoothing, word, expected):
    assert probability(gramwalk.train(S, 2, smoothing), word, "the") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("prune", [(0,), (0, 1), (1, 1, 2)])
@pytest.mark.parametrize("order", [1, 2, 3, 5, 12, 32])
@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_every_model_is_the_textbooks(smoothing, order, prune):
    seed = f"{smoothing} {order} {prune}"
    lines = random_lines(seed, words=random.Random(seed).choice([2, 12, 40]), longest=order + 6)
    lines += ["w0 <unk> w1"] * (order % 2)
    model = gramwalk.train(lines, order, smoothing, prune=prune[:order])
    textbook = Textbook(lines, order, smoothing, prune=prune[:order])
    assert set(model.vocabulary) == textbook.words | {"<s>"}

    for line in [*lines[:4], *random_lines(seed + "new", lines=4, words=45), ""]:
        for bos, eos in ((True, True), (False, False)):
            assert model.score(line, bos, eos) == pytest.approx(textbook.score(line, bos, eos), rel=1e-6, abs=1e-6)
        distribution = np.delete(model.distribution(line), 1)
        expected = [textbook.probability(word, ["<s>", *line.split()]) for word in model.vocabulary if word != "<s>"]
        assert distribution == pytest.approx(list(map(float, expected)), rel=2e-5)

    # `predict` does not renormalise, so it shows whether the model's own values sum to 1.
    listed = [ngram.words for n in range(1, order) for ngram in model.ngrams(n) if ngram.words[-1] != "</s>"]
    for context in [(), *random.Random(seed).sample(listed, min(len(listed), 60))]:
        probabilities = [p for _, p in model.predict(context, top=1000, bos=False)]
        assert len(probabilities) == model.vocabulary_size
        assert min(probabilities) > 0
        assert sum(probabilities) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz"])
def test_real_text_with_valid_discounts_is_the_textbooks(smoothing, penn):
    lines = penn["train"][:3000]
    model, textbook = gramwalk.train(lines, 2, smoothing), Textbook(lines, 2, smoothing)
    assert 2 not in model.info["fallback_orders"]
    line = "the company said it would sell"
    assert model.score(line) == pytest.approx(textbook.score(line), rel=1e-6)


@pytest.mark.parametrize(
    ("order", "prune", "published"), [(2, None, 185.70), (3, None, 148.28), (5, None, 141.19), (5, [0, 0, 1], 147.40)]
)
def test_penn_treebank_perplexity(penn, order, prune, published):
    assert round(gramwalk.train(penn["train"], order, prune=prune).evaluate(penn["test"]).perplexity, 2) == published


@needs_kenlm_programs
@pytest.mark.parametrize("prune", [[0], [0, 0, 1], [2, 2, 3]])
def test_every_value_is_lmplzs(penn, prune):
    lines = [line.replace("<unk>", "UNK") for line in penn["train"][:8000]]
    command = ["lmplz", "-o", "3", "-S", "100M", "--prune", *map(str, prune)]
    arpa = subprocess.run(command, input="\n".join([*lines, ""]), capture_output=True, text=True, check=True).stdout
    rows = [[*line.split("\t"), 0] for line in arpa.splitlines() if "\t" in line]
    theirs = {tuple(words.split()): (float(log10), float(backoff)) for log10, words, backoff, *_ in rows}
    model = gramwalk.train(lines, 3, prune=prune)
    ours = {words: (log10, backoff) for n in (1, 2, 3) for words, log10, backoff in model.ngrams(n)}
    assert ours.keys() == theirs.keys()
    # lmplz's discounts are slightly off, by one n-gram an order.
    np.testing.assert_allclose([ours[words] for words in theirs], list(theirs.values()), atol=3e-3)


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_line_order_and_threads_change_no_byte(smoothing, penn, bytes_of):
    lines = penn["train"][:30_000]
    shuffled = random.Random(0).sample(lines, len(lines))
    first, second = gramwalk.train(lines, 4, smoothing, threads=1), gramwalk.train(shuffled, 4, smoothing, threads=3)
    assert bytes_of(first) == bytes_of(second)


def test_fallback_is_said_once_and_recorded():
    with pytest.warns(GramwalkWarning, match="at order 1, 2, 3") as warnings:
        model = gramwalk.train(S, order=3)
    assert [warning.filename for warning in warnings] == [__file__]
    assert model.info["fallback_orders"] == [1, 2, 3]


def test_a_discount_of_zero_is_not_valid():
    # t1, t2 and t3 are 2, 2 and 4, so D2 = 2 - 3 * (1/3) * 4/2 = 0.
    model = gramwalk.train(["a b b c c d d d e e e f f f g g g"], order=1)
    assert model.info["discounts"] == [[0.5, 1, 1.5]]


def test_katz_adds_one_to_a_context_with_nothing_left_over(penn):
    model = gramwalk.train([*penn["train"][:3000], *["hocus pocus"] * 9], 2, "katz")
    assert probability(model, "pocus", "hocus") == pytest.approx(9 / 10)


def test_katz_does_not_discount_a_context_that_has_seen_every_word():
    model = gramwalk.train(["a a a <unk> a"], 2, "katz")
    assert probability(model, "a", "a") == pytest.approx(2 / 4)


def test_an_order_longer_than_any_line():
    model = gramwalk.train(S, order=64)
    assert model.info["ngrams"][4:7] == [3, 0, 0]
    assert math.isfinite(model.score(" ".join(S * 100)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 0}, "order must be a whole number from 1 to 64"),
        ({"order": 10**9}, "order must be"),
        ({"order": 2.5}, "order must be"),
        ({"smoothing": "kn"}, "choose one of kneser-ney"),
        ({"smoothing": "add-k", "k": 0}, "k must be"),
        ({"smoothing": "add-k", "k": math.nan}, "k must be"),
        ({"k": 1}, "choose add-k"),
        ({"prune": [1, 0]}, "never decrease"),
        ({"prune": [0, 0, 0, 1]}, "up to 3"),
        ({"prune": [-1]}, "prune must be"),
        ({"tokenizer": "bpe"}, "choose one of words"),
        ({"threads": 0}, "threads must be"),
        ({"max_words": 0}, "max_words must be"),
        ({"min_count": "2"}, "min_count must be"),
        ({"vocabulary": []}, "lists no words"),
    ],
)
def test_absurd_options(options, message):
    with pytest.raises(GramwalkError, match=message):
        gramwalk.train(S, **options)
