import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from conftest import S

import gramwalk
from gramwalk import GramwalkError, GramwalkWarning


@pytest.fixture(scope="module")
def kenlm_model(penn_model, tmp_path_factory):
    import kenlm

    path = tmp_path_factory.mktemp("arpa") / "penn.arpa"
    penn_model.save(path)
    return kenlm.Model(str(path))


@pytest.mark.parametrize(("bos", "eos"), [(True, True), (False, True), (True, False), (False, False)])
def test_every_way_to_score_agrees_with_kenlm(penn, penn_model, kenlm_model, bos, eos):
    lines = [*penn["test"][:300], "", "qq the zz", " ".join(penn["test"][:200])]
    theirs = [list(kenlm_model.full_scores(line, bos, eos)) for line in lines]
    totals = pytest.approx([sum(row[0] for row in rows) for rows in theirs], rel=1e-6)
    assert penn_model.score_batch(lines, bos=bos, eos=eos).tolist() == totals
    assert [penn_model.score(line, bos, eos) for line in lines] == totals
    for line, rows in zip(lines, theirs, strict=True):
        explained = penn_model.explain(line, bos, eos)
        assert [(token.order, token.unknown) for token in explained] == [row[1:] for row in rows]
        assert [token.log10 for token in explained] == pytest.approx([row[0] for row in rows], abs=1e-5)


def test_a_string_is_a_document(model):
    assert model.score("the cat sat\n\na cat ran\r\n") == pytest.approx(model.score(S[0]) + model.score(S[2]))
    assert model.score("") == model.score(" \n ") == model.score("<s> </s>") < 0
    assert model.score("<s> the cat </s>", bos=False, eos=False) == model.score("the cat")
    assert model.score("the <s> cat </s> sat") == model.score("the fox cat fox sat")
    assert model.score(["the", "cat"]) == model.score("the cat")


@pytest.mark.parametrize("unit", ["a\n", "\n", "x ", "x"])
def test_texts_around_the_length_where_the_quick_path_ends(model, unit):
    for length in (1980, 1982, 1983, 1984, 2048):
        text = (unit * length)[:length]
        assert model.score(text) == model.score_batch([text])[0]


def test_batches(penn, penn_model):
    lines = penn["test"]
    scores = penn_model.score_batch(lines, threads=1)
    assert scores.dtype == np.float64
    for same in (iter(lines), np.array(lines), [line.split() for line in lines]):
        assert np.array_equal(penn_model.score_batch(same, threads=3), scores)
    assert penn_model.score_batch([]).shape == (0,)
    assert penn_model.score_batch([""] * 5000).tolist() == [penn_model.score("")] * 5000


def test_evaluation(model):
    rows = model.explain("the fox sat")
    log10, known = sum(row.log10 for row in rows), sum(row.log10 for row in rows if not row.unknown)
    result = model.evaluate(["the fox sat", ""])
    assert (result.tokens, result.unknown, result.sentences) == (4, 1, 1)
    assert result.log10 == pytest.approx(log10)
    assert result.perplexity == model.perplexity("the fox sat") == pytest.approx(10 ** (-log10 / 4))
    assert result.perplexity_known == pytest.approx(10 ** (-known / 3))
    assert model.evaluate_batch(["the fox sat", ""]).tokens.tolist() == [4, 1]


def test_a_text_of_unknown_words_is_reported_as_such():
    with pytest.warns(GramwalkWarning, match="4 of the text's 4 words are unknown"):
        result = gramwalk.train(["a"]).evaluate(["p q r s"])
    assert "4 of 4 words unknown, 100.0%" in str(result)


def test_explain_shows_the_back_offs_paid(model):
    values = {ngram.words: ngram for n in (1, 2) for ngram in model.ngrams(n)}
    paid = (values["the", "cat"].backoff, values["cat",].backoff)
    fox = model.explain("the cat fox")[2]
    assert fox == ("fox", pytest.approx(sum(paid) + values["<unk>",].log10), 1, paid, True)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz", "add-k"])
def test_predict_is_the_top_of_the_distribution(penn, smoothing):
    model = gramwalk.train(penn["train"][:5000], 3, smoothing)
    for context in ("", "the", "of the", "qq", "the company said", "it is. </s>"):
        distribution = model.distribution(context)
        best = np.argsort(-distribution, kind="stable")[:50]
        words, probabilities = zip(*model.predict(context, top=50), strict=True)
        assert list(words) == [model.vocabulary[word] for word in best]
        assert probabilities == pytest.approx(distribution[best], rel=1e-5)


def test_temperature_reshapes_the_distribution(model):
    plain = model.distribution("the")
    assert model.distribution("the", temperature=0.5) == pytest.approx(plain**2 / (plain**2).sum())
    assert model.distribution("a", temperature=0).tolist() == [word == "cat" for word in model.vocabulary]
    assert model.distribution("a", temperature=1e-300).tolist() == [word == "cat" for word in model.vocabulary]


def test_child_offsets_are_relative_to_their_block(penn, monkeypatch, tmp_path):
    lines = penn["train"][:2000]
    usual = gramwalk.train(lines, order=4)
    monkeypatch.setattr("gramwalk.trie.building.BLOCK_BITS", 2)
    gramwalk.train(lines, order=4, out=tmp_path / "small-blocks.gram")
    model = gramwalk.load(tmp_path / "small-blocks.gram")
    assert np.array_equal(model.score_batch(penn["test"]), usual.score_batch(penn["test"]))
    assert list(model.ngrams(4)) == list(usual.ngrams(4))


def test_threads_share_a_model(penn, penn_model):
    def work(seed):
        lines = penn["test"][seed::8]
        return penn_model.generate(seed=seed, sentences=200), list(map(penn_model.score, lines))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == list(map(work, range(8)))


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_processes_share_a_mapped_file(method, penn, penn_model, tmp_path):
    penn_model.save(tmp_path / "penn.gram")
    model = gramwalk.load(tmp_path / "penn.gram")
    expected = model.score_batch(penn["test"], threads=2)
    assert len(pickle.dumps(model)) < 1000
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert np.array_equal(pool.submit(model.score_batch, penn["test"], 2).result(), expected)


def test_a_pickle_never_gives_another_model(model, tmp_path):
    path = tmp_path / "model.gram"
    model.save(path)
    loaded = gramwalk.load(path)
    by_name = pickle.dumps(loaded)
    assert pickle.loads(pickle.dumps(model)).score(S[0]) == model.score(S[0])
    if multiprocessing.get_all_start_methods() == ["spawn"]:
        pytest.skip("Windows cannot replace a mapped file")
    gramwalk.train(["other text"], out=path)
    assert pickle.loads(pickle.dumps(loaded)).score(S[0]) == model.score(S[0])
    with pytest.raises(GramwalkError, match="has changed"):
        pickle.loads(by_name)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.score_batch("the cat"), "put it in a list"),
        (lambda model: model.score_batch([None]), "Expected a string"),
        (lambda model: model.score(b"the cat"), "Expected a string"),
        (lambda model: model.score("\ud83d"), "half of a character"),
        (lambda _: gramwalk.train(S, tokenizer="prose").score("\udc80"), "half of a character"),
        (lambda model: model.evaluate([""]), "is empty"),
        (lambda model: model.predict("the", top=0), "top must be"),
        (lambda model: model.distribution("the", temperature=math.inf), "temperature must be"),
        (lambda model: model.ngrams(4), "from 1 to 3"),
    ],
)
def test_bad_questions(model, ask, message):
    with pytest.raises(GramwalkError, match=message):
        ask(model)


@pytest.mark.parametrize("prefix", ["s", "comp", "the", "<", "zzz", "\U0010ffff"])
def test_a_prefix_narrows_the_prediction(prefix, penn_model):
    every = penn_model.predict("of the", top=10**6)
    expected = [(word, p) for word, p in every if word.startswith(prefix) and word not in ("<unk>", "</s>")][:7]
    assert penn_model.predict("of the", top=7, prefix=prefix) == [(word, pytest.approx(p)) for word, p in expected]
