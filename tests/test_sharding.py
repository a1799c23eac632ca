"""However the work is cut up, and wherever it lies, the model is the same, byte for byte."""

import random
from collections import Counter

import numpy as np
import pytest
from conftest import SMOOTHERS, random_lines
from textbook import Textbook

import gramwalk
from gramwalk.training import budget, counting, sharding
from gramwalk.training.recipe import LmplzOptions
from gramwalk.trie import building


@pytest.fixture
def cramped(monkeypatch):
    """From this call on, shards are tiny, and with an allowance of 0 every array is a file."""

    def cramp(shard, step=None, allowance=0, tasks=2):
        monkeypatch.setattr(budget.Budget, "plan", lambda *_: budget.Plan(shard, step or shard, tasks, allowance))
        monkeypatch.setattr(budget.Budget, "reading_allowance", allowance)
        monkeypatch.setattr("gramwalk.text.sources.BATCH", 200)

    return cramp


@pytest.mark.parametrize("seed", range(40))
def test_any_sharding_gives_the_same_bytes(seed, cramped, bytes_of, tmp_path):
    chance = random.Random(seed)
    lines = random_lines(seed, chance.choice([3, 40, 150]), chance.choice([2, 6, 30]))
    order = chance.randint(1, 6)
    options = {"order": order, "smoothing": SMOOTHERS[seed % 5], "min_count": chance.choice([1, 1, 3])}
    options["prune"] = sorted(chance.choices([0, 0, 1, 2], k=order)) if seed % 3 == 0 else None
    if seed % 10 == 0:
        options["lmplz"] = LmplzOptions(allowed_words=["w0", "w2", "w3"], interpolate_unigrams=bool(seed % 20))
    whole = bytes_of(gramwalk.train(lines, **options))
    cramped(chance.choice([15, 40, 200]), chance.choice([10, 60, 10**6]), chance.choice([0, 3000, 10**9]))
    gramwalk.train(lines, out=tmp_path / "out.gram", **options)
    assert (tmp_path / "out.gram").read_bytes() == whole
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bytes.gram", "out.gram"]


def test_a_sentence_repeated_beyond_a_shard_is_split_to_its_full_depth(cramped, bytes_of, monkeypatch):
    lines = ["a a a a a a b"] * 30 + random_lines(1, 5)
    whole = bytes_of(gramwalk.train(lines, 5))
    cramped(10)
    sizes, count_ngrams = [], counting.count_ngrams

    def counted(shard, *arguments):
        sizes.append((len(shard.ending), sum(batch.size for batch in shard.batches)))
        return count_ngrams(shard, *arguments)

    monkeypatch.setattr("gramwalk.training.trainer.count_ngrams", counted)
    assert bytes_of(gramwalk.train(lines, 5)) == whole
    assert max(depth for depth, _ in sizes) == 4
    assert 0 < max(size for _, size in sizes) <= 10


@pytest.mark.parametrize("name", ["out.arpa", "out.gram.gz", None])
def test_a_model_too_large_for_memory_goes_to_any_kind_of_output(name, cramped, bytes_of, tmp_path):
    lines, scratch = random_lines(2), tmp_path / "scratch"
    scratch.mkdir()
    whole = gramwalk.train(lines, 3)
    cramped(50)
    model = gramwalk.train(lines, 3, out=name and tmp_path / name, temp_dir=scratch)
    assert bytes_of(model) == bytes_of(whole)
    assert not list(scratch.iterdir())
    if name:
        assert gramwalk.load(tmp_path / name).score_batch(lines).tolist() == whole.score_batch(lines).tolist()


def test_levels_beyond_the_reach_of_an_offset(cramped, bytes_of, monkeypatch):
    """With offsets of 7 bits standing in for 32."""
    lines = random_lines(3, 400, 12)
    expected = gramwalk.train(lines, 4).score_batch(lines).tolist()
    monkeypatch.setattr(building, "OFFSET_BITS", 7)
    whole = gramwalk.train(lines, 4)
    trie = whole.contents.trie
    assert min(trie.slots[1:]) > 2**7 > max(trie.records(order)[:, 3].max() for order in (1, 2, 3))
    assert whole.score_batch(lines).tolist() == expected
    cramped(70)
    assert bytes_of(gramwalk.train(lines, 4)) == bytes_of(whole)


def test_counts_beyond_the_narrow_type(cramped, bytes_of, monkeypatch):
    """With 5 standing in for 2^32 - 1, as the most windows in a shard and the greatest narrow count."""
    lines = random_lines(4, 60, 5)
    whole = bytes_of(gramwalk.train(lines, 3))
    monkeypatch.setattr(counting, "LARGEST_NARROW_COUNT", 5)
    cramped(5, allowance=10**9)
    assert bytes_of(gramwalk.train(lines, 3)) == whole


@pytest.mark.parametrize("shard", [None, 4])
def test_more_than_two_to_the_32_tokens(shard, cramped):
    if shard:
        cramped(shard)
    model = gramwalk.train({"a b": 3 * 2**32, "a c": 2**32}, 2, "add-k", k=2**30)
    assert model.info["tokens"] == 12 * 2**32
    assert dict(model.predict("a", top=2)) == pytest.approx({"b": 13 / 21, "c": 5 / 21})


@pytest.mark.parametrize("seed", range(10))
def test_weights_are_repeats(seed, cramped, bytes_of):
    chance = random.Random(seed)
    pairs = [(line, chance.choice([0, 1, 1, 2, 9])) for line in [*random_lines(seed), "", " "]]
    options = {"order": 1 + seed % 4, "smoothing": SMOOTHERS[seed % 5], "prune": seed % 2}
    repeated = bytes_of(gramwalk.train([line for line, weight in pairs for _ in range(weight)], **options))
    assert bytes_of(gramwalk.train(pairs, **options)) == repeated
    cramped(30)
    assert bytes_of(gramwalk.train(pairs, **options)) == repeated


@pytest.mark.parametrize("seed", range(10))
def test_count_files_train_as_their_text_does(seed, cramped, bytes_of, write):
    lines, order = random_lines(seed), 1 + seed % 4
    files = []
    for index, half in enumerate([lines[:20], lines[20:]]):
        listed = [*Textbook(half, 4).raw.items(), (("<s>",), len(half))]
        random.Random(seed).shuffle(listed)
        files.append(write("".join(f"{' '.join(gram)}\t{count}\n" for gram, count in listed), f"{index}.counts"))
    options = {"order": order, "smoothing": SMOOTHERS[seed % 5], "prune": seed % 2, "min_count": 1 + seed % 3 * 5}
    expected = bytes_of(gramwalk.train(lines, **options))
    assert bytes_of(gramwalk.train(files, counts=True, **options)) == expected
    cramped(150)
    assert bytes_of(gramwalk.train(files, counts=True, **options)) == expected


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_counts_with_a_cut_off_give_a_normalised_model(smoothing, cramped, bytes_of):
    counts = Counter(dict(gramwalk.count(random_lines(5, 100), 3).items()))
    common = {gram: count for gram, count in counts.items() if count > 2}
    model = gramwalk.train(common, 3, smoothing, counts=True)
    assert dict(gramwalk.count(common, 3, counts=True).items()) == common
    assert {row.words for n in (2, 3) for row in model.ngrams(n)} == {gram for gram in common if len(gram) > 1}
    for context in [gram for gram in common if len(gram) < 3 and "</s>" not in gram]:
        total = sum(
            10 ** model.advance(model.state(context, bos=False), word)[0] for word in model.vocabulary if word != "<s>"
        )
        assert total == pytest.approx(1, abs=1e-5)
    cramped(60)
    assert bytes_of(gramwalk.train(common, 3, smoothing, counts=True)) == bytes_of(model)


@pytest.mark.parametrize("shard", [None, 2])
@pytest.mark.parametrize(
    ("counts", "complaint"),
    [
        ({"a b c": 2}, "last"),
        ({"a": 2, "b": 2, "c": 2, "b c": 2, "a b c": 2}, "first 2 words"),
        ({"a": 2, "b": 2, "c": 2, "a b": 2, "b c": 1, "a b c": 2}, "last 2 words"),
        ({"a": 2, "b": 2, "a b": 2}, "only up to order 2"),
    ],
)
def test_counts_that_disagree_are_refused(counts, complaint, shard, cramped):
    if shard:
        cramped(shard)
    with pytest.raises(gramwalk.GramwalkError, match=complaint):
        gramwalk.train(counts, 3, counts=True)


def test_the_router_finds_a_context_by_its_longest_hub():
    keys = np.array([0, 5, 6, 1 << 32, 2 << 32, 2 << 32 | 4, 3 << 32, 4 << 32, 5 << 32])
    router = sharding.Router(keys, np.array([1, 2, 3, 1, 4, 5, 3, 4, 5], np.uint32))
    assert router.routes(np.array([4, 5, 5, 9]), np.array([9, 3, 4, 0])).tolist() == [1, 4, 5, 3]
