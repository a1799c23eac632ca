from collections import Counter
from itertools import islice

import pytest
from conftest import SMOOTHERS, S, random_lines
from scipy.stats import chisquare
from textbook import Textbook

import gramwalk
from gramwalk import GramwalkError
from gramwalk.trie import sampling, urns

LINES = random_lines(0, lines=60, words=14)
SAMPLES = 20_000


def tempered(textbook, prompt, temperature, without=("<unk>",)):
    history = ["<s>", *prompt.split()]
    words = sorted(textbook.words - set(without))
    return {word: float(textbook.probability(word, history)) ** (1 / temperature) for word in words}


def next_words(model, prompt, count=SAMPLES, **options):
    sentences = model.generate(prompt, count, seed=1, max_tokens=1, **options)
    return Counter(sentence[len(prompt) :].strip() or "</s>" for sentence in sentences)


def assert_fits(observed, weights):
    assert set(observed) <= set(weights)
    expected = {word: weight / sum(weights.values()) * observed.total() for word, weight in weights.items()}
    # Rare words share a cell with the commonest one, so that every cell is large enough for the test.
    cells = [word for word in sorted(expected, key=expected.get)[:-1] if expected[word] >= 10]
    seen, due = ([counts[word] for word in cells] for counts in (observed, expected))
    assert chisquare([*seen, observed.total() - sum(seen)], [*due, observed.total() - sum(due)]).pvalue > 1e-4


@pytest.mark.parametrize("prune", [(0,), (0, 1)])
@pytest.mark.parametrize("temperature", [0.4, 1, 3])
@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_samples_fit_the_tempered_distribution(smoothing, temperature, prune):
    model, textbook = gramwalk.train(LINES, 3, smoothing, prune=prune), Textbook(LINES, 3, smoothing, prune=prune)
    for prompt in ("w0", "w0 w1", "w13 w13", "w1 stranger"):  # seen, seen, backing off once, and twice
        assert_fits(next_words(model, prompt, temperature=temperature), tempered(textbook, prompt, temperature))
    assert_fits(next_words(model, "", temperature=temperature), tempered(textbook, "", temperature, ("<unk>", "</s>")))


def test_the_test_of_fit_can_fail():
    with pytest.raises(AssertionError):
        assert_fits(next_words(gramwalk.train(LINES), "w0", temperature=1.1), tempered(Textbook(LINES, 3), "w0", 1))


def test_samples_fit_when_the_shortlist_takes_over(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_TRIES", 1)
    model, textbook = gramwalk.train(LINES, 3, "katz"), Textbook(LINES, 3, "katz")
    assert_fits(next_words(model, "w0 w1", temperature=0.4), tempered(textbook, "w0 w1", 0.4))


def test_samples_fit_in_a_large_vocabulary(penn_model):
    weights = dict(zip(penn_model.vocabulary[2:], penn_model.distribution("of the", 0.9)[2:], strict=True))
    assert_fits(next_words(penn_model, "of the", 200_000, temperature=0.9), weights)


@pytest.mark.parametrize(("top_k", "top_p"), [(3, None), (None, 0.7), (6, 0.7)])
def test_top_k_and_top_p(top_k, top_p):
    weights = tempered(Textbook(LINES, 3), "w0", 1.5)
    best = sorted(weights, key=weights.get, reverse=True)[:top_k]
    needed = (top_p or 1) * sum(map(weights.get, best))
    kept = {word: weights[word] for rank, word in enumerate(best) if sum(map(weights.get, best[:rank])) < needed}
    observed = next_words(gramwalk.train(LINES), "w0", 5000, temperature=1.5, top_k=top_k, top_p=top_p)
    assert set(observed) == set(kept)
    assert_fits(observed, kept)


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize(("temperature", "top_p"), [(1, 0.9), (0.4, 0.97), (2, 0.45), (1, 0.02), (1, 0)])
def test_top_p_draws_the_words_that_a_full_ranking_keeps(smoothing, temperature, top_p):
    model = gramwalk.train(random_lines(3, 150, 25), 3, smoothing)
    for context in ("w0", "w1 w0", "w0 w9", "w20 w21", "w0 unseen"):
        weights = dict(zip(model.vocabulary, model.distribution(context, temperature), strict=True))
        best = sorted(model.vocabulary[2:], key=weights.get, reverse=True)  # without <unk> and <s>; ties stay in order
        needed = top_p * sum(map(weights.get, best)) - 1e-9
        kept = [word for rank, word in enumerate(best) if not rank or sum(map(weights.get, best[:rank])) < needed]
        assert set(next_words(model, context, 1500, temperature=temperature, top_p=top_p)) == set(kept)


def test_top_p_is_reached_exactly_by_equal_words():
    model = gramwalk.train(["a b c d e f g h i"], 1, "add-k")
    for tenths in range(1, 10):
        assert len(next_words(model, "a", 300, top_p=tenths / 10)) == tenths
        assert (model.walk("a", top_p=tenths / 10).distribution() > 0).sum() == tenths


def with_orders(write, *orders):
    counts = "".join(f"ngram {order}={len(lines)}\n" for order, lines in enumerate(orders, 1))
    sections = "".join(f"\\{order}-grams:\n" + "\n".join([*lines, ""]) for order, lines in enumerate(orders, 1))
    return gramwalk.load(write(f"\\data\\\n{counts}{sections}"))


@pytest.mark.parametrize("top_p", [None, 0.9])
def test_drawing_above_a_context_in_which_nothing_is_possible(write, top_p):
    unigrams = ["-99 <s>", "-1 </s>", "-0.5 a -inf", "-0.5 b"]
    model = with_orders(write, unigrams, ["-1 b a", "-inf a a"], ["-1 b a a", "-0.5 b a b"])
    assert_fits(next_words(model, "b a", 2000, top_p=top_p), {"a": 10**-1, "b": 10**-0.5})


def test_top_p_breaks_ties_by_id_behind_a_back_off_of_nearly_nothing(write):
    unigrams = ["-99 <s>", "-3 </s>", "-0.5 a -4e-17", "-0.5 b", "-0.5 c"]
    model = with_orders(write, unigrams, ["-3 b a"], ["-3 b a </s>"])
    assert set(next_words(model, "b a", 100, top_p=0.3)) == {"a"}


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_very_low_temperatures_are_greedy(smoothing):
    model = gramwalk.train(["a <unk>"] * 9 + ["a b c"] * 3 + ["a d", "e"], 3, smoothing)
    for temperature in (0, 1e-320, 1e-9, 0.01):
        assert model.generate(sentences=3, temperature=temperature, seed=0) == ["a b c"] * 3
        assert model.generate(sentences=3, temperature=temperature, top_p=0.9, seed=0) == ["a b c"] * 3


def test_sentences_are_never_empty_and_hold_no_markers(model):
    for sentence in model.generate(sentences=2000, temperature=3, seed=0):
        assert set(sentence.split(" ")) <= set(" ".join(S).split())
    ending_is_likeliest = gramwalk.train(["a", "a", "b"], order=1, smoothing="add-k")
    assert ending_is_likeliest.generate(sentences=1, temperature=0) == ["a"]
    assert ending_is_likeliest.generate(sentences=1, temperature=1e-3) == ["a"]


def test_a_prompt_that_was_never_seen(model):
    sentences = model.generate("dog ran fox", sentences=50, seed=0)
    assert all(sentence.startswith("dog ran fox") for sentence in sentences)
    assert len(set(sentences)) > 5


def test_a_loop_ends_at_max_tokens():
    assert gramwalk.train(["a a a a a a"], order=2).generate("a", 2, temperature=0, max_tokens=3) == ["a a a a"] * 2


@pytest.mark.parametrize("options", [{}, {"temperature": 0.5, "top_k": 20}])
def test_a_seed_fixes_the_text_however_it_is_drawn(penn_model, options):
    sentences = penn_model.generate(sentences=40, seed=7, **options)
    assert sentences != penn_model.generate(sentences=40, seed=8, **options)
    assert sentences != penn_model.generate(sentences=40, **options)
    assert sentences[:3] == penn_model.generate(sentences=3, seed=7, **options)
    walk = penn_model.walk(seed=7, **options)
    assert sentences == [penn_model.join(step.word for step in walk.sentence()) for _ in range(40)]
    words = " ".join(step.word for step in islice(penn_model.walk(seed=7, **options), 2000))
    assert sentences[:3] == words.split(" </s> ")[:3]


def test_starting_the_urns_afresh_changes_no_draw(monkeypatch):
    expected = gramwalk.train(LINES, 4).generate(sentences=500, seed=0)
    monkeypatch.setattr(urns, "SPARE_WEIGHTS", 0)
    monkeypatch.setattr(urns, "MAX_BUCKETS", 256)
    assert gramwalk.train(LINES, 4).generate(sentences=500, seed=0) == expected


@pytest.mark.parametrize("temperature", [0, 0.7, 2])
def test_live_perplexity_is_under_the_models_own_distribution(temperature):
    model, textbook = gramwalk.train(S), Textbook(S, 3)
    walk = model.walk(temperature=temperature, seed=0)
    assert walk.live_perplexity is None
    sentences = walk.sentences(30)
    tokens = sum(len(sentence.split()) + 1 for sentence in sentences)
    assert walk.tokens == tokens
    assert walk.live_perplexity == pytest.approx(10 ** (-sum(map(textbook.score, sentences)) / tokens))


def test_prompts_and_forced_words_stay_out_of_live_perplexity(model):
    walk = model.walk("the", temperature=0)
    forced = walk.take("dog")
    assert forced == ("dog", model.explain("the dog")[1].log10, 3, None)
    steps = list(islice(walk, 3))
    assert [step.word for step in steps] == ["sat", "</s>", "the"]
    log10s = [row.log10 for row in model.explain("the dog sat\nthe")[2:5]]
    assert steps[-1].live_perplexity == pytest.approx(10 ** (-sum(log10s) / 3))


def test_a_walks_temperature_can_be_set():
    walk = gramwalk.train(["a b"] * 50).walk(temperature=20, seed=0)
    assert len({tuple(step.word for step in islice(walk, 3)) for _ in range(50)}) > 10
    walk.take("</s>")
    walk.temperature = 0.1
    assert [step.word for step in islice(walk, 30)] == ["a", "b", "</s>"] * 10


@pytest.mark.parametrize(("tokenizer", "text"), [("prose", "Yes, it (the cat) sat."), ("chars", "ab cd")])
def test_output_is_readable_text(tokenizer, text):
    assert gramwalk.train([text] * 3, tokenizer=tokenizer).generate(text[:3], 1, temperature=0) == [text]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.generate(temperature=-1), "temperature must be"),
        (lambda model: model.generate(sentences=-1), "sentences must be"),
        (lambda model: model.generate(sentences=10**12), "sentences must be"),
        (lambda model: model.generate(top_k=0), "top_k must be"),
        (lambda model: model.generate(top_p=1.5), "top_p must be"),
        (lambda model: model.generate(max_tokens=0), "max_tokens must be"),
        (lambda model: model.generate(seed="a"), "seed must be"),
        (lambda model: model.walk().take("fox"), "cannot predict 'fox'"),
        (lambda model: model.walk().take("<s>"), "cannot predict"),
        (lambda _: gramwalk.train(["<unk>"]).generate(), "no words to generate"),
    ],
)
def test_bad_requests(model, ask, message):
    with pytest.raises(GramwalkError, match=message):
        ask(model)
