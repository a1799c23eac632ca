"""Mixing, pruning and quantising, against a back-off model that is a plain dictionary."""

import json
import math
import pickle
import random
from functools import cached_property

import kenlm
import numpy as np
import pytest
import scipy.optimize
from conftest import KENLM_FILES, SHARED, SMOOTHERS, S, random_lines, run

import gramwalk
from gramwalk import GramwalkError


class Listed:
    def __init__(self, model):
        self.order = model.order
        self.rows = {row.words: row for order in range(1, model.order + 1) for row in model.ngrams(order)}
        self.words = [word for word in model.vocabulary if word != "<s>"]

    def p(self, word, context):
        if (word,) not in self.rows:
            return 0
        context = tuple(token if (token,) in self.rows else "<unk>" for token in context)
        if (*context, word) in self.rows:
            return 10 ** self.rows[*context, word].log10
        return 10 ** (self.rows[context].backoff if context in self.rows else 0) * self.p(word, context[1:])

    def assert_sound(self):
        for gram in [(), *self.rows]:
            assert len(gram) < 2 or {gram[1:], gram[:-1]} <= self.rows.keys()
            if len(gram) < self.order:
                assert sum(self.p(word, gram) for word in self.words) == pytest.approx(1, abs=2e-5)

    @cached_property
    def shares(self):
        """Of the words, six steps into a text that the bigrams write."""
        steps = [[self.p(word, ["<s>" if last == "</s>" else last]) for word in self.words] for last in self.words]
        shares = [self.p(word, ()) for word in self.words] @ np.linalg.matrix_power(np.array(steps), 6)
        return dict(zip(self.words, shares, strict=True))

    def rise(self, gram):
        """The relative entropy of dropping one n-gram, summed over the whole vocabulary."""
        context = gram[:-1]
        chance = self.shares["</s>" if context[0] == "<s>" else context[0]]
        chance *= math.prod(self.p(context[i], context[:i]) for i in range(1, len(context)))
        unlisted = [word for word in self.words if (*context, word) not in self.rows or word == gram[-1]]
        before, lower = (np.array([self.p(word, given) for word in unlisted]) for given in (context, context[1:]))
        return chance * (before * np.log(before / (lower * before.sum() / lower.sum()))).sum()


def random_model(seed):
    chance = random.Random(seed)
    lines = [line.replace(f"w{chance.randint(1, 6)}", f"own{seed}") for line in random_lines(seed, 25, 7, 5)]
    options = {"min_count": chance.choice([1, 6]), "prune": chance.choice([0, 0, 1])}
    return gramwalk.train(lines, chance.randint(1, 4), chance.choice(SMOOTHERS), **options)


def test_a_mixture_by_hand():
    # Unigrams under add-one: a 2/5, </s> 2/5, <unk> 1/5; and b 3/6, </s> 2/6, <unk> 1/6.
    models = [gramwalk.train([line], 1, "add-k", k=1) for line in ("a", "b b")]
    mixture = gramwalk.mix(models, [3, 1])
    assert mixture.info["weights"] == [0.75, 0.25]
    expected = {"</s>": 0.3 + 1 / 12, "a": 0.3, "<unk>": 0.15 + 1 / 24, "b": 0.125}
    assert dict(mixture.predict()) == pytest.approx(expected)
    assert mixture.vocabulary == ("<unk>", "<s>", "</s>", "a", "b")


@pytest.mark.parametrize("seed", range(25))
def test_a_mixture_is_exact_on_the_union_and_normalised(seed):
    models = [random_model(10 * seed + index) for index in range(2 + seed % 3)]
    weights = np.random.default_rng(seed).dirichlet(np.ones(len(models)))
    mixture, parts = Listed(gramwalk.mix(models, weights)), list(map(Listed, models))
    assert mixture.rows.keys() == set().union(*(part.rows for part in parts))
    for gram, row in mixture.rows.items():
        if gram != ("<s>",):
            expected = sum(weight * part.p(gram[-1], gram[:-1]) for weight, part in zip(weights, parts, strict=True))
            assert 10**row.log10 == pytest.approx(expected, rel=1e-4)
    mixture.assert_sound()


def test_a_model_of_no_weight_leaves_no_trace(penn, penn_model):
    mixture = gramwalk.mix([gramwalk.train(["zzz yyy"], 6), penn_model], [0, 1])
    assert ("zzz" in mixture, mixture.order) == (False, 4)
    assert mixture.score_batch(penn["test"]) == pytest.approx(penn_model.score_batch(penn["test"]), abs=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_tuning_finds_the_likeliest_weights(seed):
    models, text = [random_model(seed), random_model(seed + 50)], [*random_lines(99, 30, 9), f"own{seed} w1"]
    parts, sentences = list(map(Listed, models)), [("<s>", *line.split(), "</s>") for line in text]

    def known(word):
        return word if any(word in model for model in models) else "<unk>"

    chances = np.array([[part.p(known(s[i]), s[:i]) for part in parts] for s in sentences for i in range(1, len(s))])
    best = scipy.optimize.minimize_scalar(lambda w: -np.log(chances @ [w, 1 - w]).sum(), bounds=(0, 1)).x
    assert gramwalk.mix(models, tune=text).info["weights"] == pytest.approx([best, 1 - best], abs=1e-3)


@pytest.mark.parametrize("seed", range(25))
def test_pruning_drops_what_a_sum_over_all_words_says_is_cheap(seed):
    model, threshold = random_model(seed), 10 ** -(2 + seed % 3)
    whole, pruned = Listed(model), Listed(gramwalk.prune(model, threshold))
    rises = {gram: math.expm1(whole.rise(gram)) for gram in whole.rows if len(gram) > 1}

    def closure(least):
        worthy = [gram for gram, rise in rises.items() if rise >= least]
        return {gram[i:j] for gram in worthy for i in range(len(gram)) for j in range(i + 2, len(gram) + 1)}

    assert closure(1.001 * threshold) <= {gram for gram in pruned.rows if len(gram) > 1} <= closure(0.999 * threshold)
    assert [row.log10 for row in pruned.rows.values()] == pytest.approx([whole.rows[g].log10 for g in pruned.rows])
    assert pruned.words == whole.words
    pruned.assert_sound()


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_pruning_to_any_number(smoothing):
    model = gramwalk.train(random_lines(1, 12, 5, 4), 4, smoothing)
    words, total = len(model.vocabulary), sum(model.info["ngrams"])
    for wanted in [*range(words, total, 7), total, 10**30]:
        pruned = gramwalk.prune(model, ngrams=wanted)
        assert len(Listed(pruned).rows) == sum(pruned.info["ngrams"]) == min(wanted, total)
        Listed(pruned).assert_sound()


def test_pruning_is_better_than_kaldingrams(penn):
    """At a threshold of 1e-6, it keeps this many n-grams and reaches 169.88."""
    assert gramwalk.prune(gramwalk.train(penn["train"], 3), ngrams=212_231).evaluate(penn["test"]).perplexity < 166


@pytest.mark.parametrize("threshold", [1e-6, 1])
def test_adapted_models_load_in_kenlm(threshold, penn, penn_model, tmp_path):
    mixture = gramwalk.mix([penn_model, gramwalk.train(penn["test"][:500], 5)], [1, 1])
    pruned = gramwalk.prune(mixture, threshold, out=tmp_path / "pruned.arpa")
    peer, lines = kenlm.Model(str(tmp_path / "pruned.arpa")), penn["test"][400:700]
    assert pruned.score_batch(lines) == pytest.approx(list(map(peer.score, lines)), abs=1e-3)


@pytest.mark.parametrize("name", ["kaldi-missing_backoffs.arpa", "quicklm-voice_cmd.lm", "pocketsphinx-turtle.ug.lm"])
def test_other_tools_models_come_out_normalised(name, texts):
    foreign = gramwalk.load(SHARED / "arpa" / name)
    Listed(gramwalk.prune(foreign, 1e-3)).assert_sound()
    Listed(gramwalk.mix([gramwalk.train(S), foreign], [1, 1])).assert_sound()


def test_a_quantised_model_is_half_the_size_and_nearly_the_same(penn, penn_model, bytes_of, tmp_path):
    gramwalk.quantize(penn_model, out=tmp_path / "compact.gram")
    compact = gramwalk.load(tmp_path / "compact.gram")
    assert (tmp_path / "compact.gram").stat().st_size < 0.52 * len(bytes_of(penn_model))
    assert (compact.info["quantised"], penn_model.info["quantised"]) == (True, False)
    full = penn_model.evaluate(penn["test"]).perplexity
    assert compact.evaluate(penn["test"]).perplexity == pytest.approx(full, rel=0.002)
    pairs = list(zip(compact.ngrams(3), penn_model.ngrams(3), strict=True))
    assert all(ours.words == theirs.words and (ours.backoff == 0 or theirs.backoff != 0) for ours, theirs in pairs)
    assert max(abs(ours.log10 - theirs.log10) for ours, theirs in pairs) < 0.15
    assert len({ours.log10 for ours, _ in pairs}) in range(240, 257)


def test_everything_works_on_a_quantised_model(penn, tmp_path):
    """Its ARPA file, which has the same values in full records, gives the same answers."""
    compact, lines = gramwalk.quantize(gramwalk.train(penn["train"][:3000], 4)), penn["test"][:200]
    compact.save(tmp_path / "model.arpa")
    full = gramwalk.load(tmp_path / "model.arpa")
    for question in (
        lambda model: model.score_batch(lines).tolist(),
        lambda model: [
            model.score(lines[0]),
            model.explain(lines[1]),
            model.predict("in the"),
            model.predict(bos=False),
        ],
        lambda model: model.generate(seed=1, sentences=30, temperature=0.8),
        lambda model: model.advance_batch([model.state("in")], ["the"])[0].tolist(),
        lambda model: list(gramwalk.prune(model, 1e-5).ngrams(3)),
        lambda model: list(gramwalk.mix([model, model], [1, 2]).ngrams(2)),
        lambda model: list(gramwalk.quantize(model).ngrams(3)),
        lambda model: pickle.loads(pickle.dumps(model)).score(lines[2]),
    ):
        assert question(compact) == question(full)


@pytest.mark.parametrize("order", [1, 2, 3, 7])
def test_few_values_are_quantised_without_loss(order):
    model = gramwalk.train(S, order)
    assert Listed(gramwalk.quantize(model)).rows == Listed(model).rows


def test_blocks_shrink_until_offsets_leave_room_for_a_code(monkeypatch):
    """With 6 bits standing in for 24 where the blocks are chosen."""
    model = gramwalk.train(lines := random_lines(2, 300), 4)
    expected = gramwalk.quantize(model).score_batch(lines).tolist()
    monkeypatch.setattr("gramwalk.adapt.quantising.OFFSETS", 1 << 6)
    compact = gramwalk.quantize(model)
    assert 32 <= (compact.contents.trie.records(2)[:, 1] & 0xFFFFFF).max() < 64
    assert compact.score_batch(lines).tolist() == expected


def test_threads_change_nothing(penn_model, model, bytes_of):
    def adapted(threads):
        mixture = gramwalk.mix([model, penn_model], [1, 1], threads=threads)
        return bytes_of(gramwalk.quantize(gramwalk.prune(mixture, 1e-7, threads=threads), threads=threads))

    assert adapted(1) == adapted(3)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda m: gramwalk.mix([m], [1]), "two or more"),
        (lambda m: gramwalk.mix([m, m]), "either a weight"),
        (lambda m: gramwalk.mix([m, m], [1, 1], tune=S), "either a weight"),
        (lambda m: gramwalk.mix([m, m], [1]), "give 2 weights"),
        (lambda m: gramwalk.mix([m, m], [0, 0]), "not all 0"),
        (lambda m: gramwalk.mix([m, m], [2, -1]), "Each weight"),
        (lambda m: gramwalk.mix([m, m], [1, math.nan]), "Each weight"),
        (lambda m: gramwalk.mix([m, m], tune=[" "]), "is empty"),
        (lambda m: gramwalk.mix([m, gramwalk.train(S, tokenizer="chars")], [1, 1]), "chars and words"),
        (lambda m: gramwalk.mix([m, gramwalk.train(S, lowercase=True)], [1, 1]), "words, lowercased"),
        (lambda m: gramwalk.mix([m, KENLM_FILES / "probing.bin"], [1, 1]), "only hashes"),
        (lambda m: gramwalk.prune(m), "either a threshold"),
        (lambda m: gramwalk.prune(m, -1), "threshold must be"),
        (lambda m: gramwalk.prune(m, ngrams=5), "keeps all 9 unigrams"),
        (lambda m: gramwalk.quantize(m, 4), "only to 8 bits"),
    ],
)
def test_mistakes(call, complaint, model):
    with pytest.raises(GramwalkError, match=complaint):
        call(model)


def test_the_commands(tmp_path, write):
    def info(name):
        return json.loads(run("info", name, "--json", cwd=tmp_path).stdout)

    gramwalk.train(S, out=tmp_path / "a.arpa")
    gramwalk.train(random_lines(0), 2, out=tmp_path / "b.gram")
    done = run("mix", "--weights", "1e-1", ".3", "a.arpa", "b.gram", "--out", "m.gram", cwd=tmp_path)
    assert done.stderr.startswith("0.250000  a.arpa\n0.750000  b.gram\nWrote m.gram: order 3")
    tune = write('{"body": "the cat sat"}\n', "tune.jsonl")
    run("mix", "a.arpa", "b.gram", "--tune", tune, "--field", "body", "--out", "m.gram", cwd=tmp_path)
    assert info("m.gram")["weights"] == pytest.approx([1, 0], abs=1e-3)
    assert "would be lost" in run("mix", "a.arpa", "b.gram", "--tune", tune, "--out", tune, cwd=tmp_path).stderr
    run("prune", "m.gram", "--ngrams", 40, "--out", "p.gram", cwd=tmp_path)
    run("convert", "p.gram", "q.gram", "--quantize", 8, cwd=tmp_path)
    assert (sum(info("q.gram")["ngrams"]), info("q.gram")["quantised"]) == (40, True)
    assert "would be lost" in run("prune", "a.arpa", "--ngrams", 12, "--out", "a.arpa", cwd=tmp_path).stderr
    gramwalk.train(S, tokenizer="prose", lowercase=True, out=tmp_path / "c.gram")
    mixing = "mix", "a.arpa", "c.gram", "--weights", 1, 1, "--out", "m.gram", "--tokenizer", "prose"
    assert [run(*mixing, *more, cwd=tmp_path).returncode for more in ([], ["--lowercase"])] == [1, 0]
    assert "no compact form" in run("convert", "p.gram", "q.arpa", "--quantize", 8, cwd=tmp_path).stderr
