"""Other tools on our ARPA files and our `kenlm`. They come with the `decoders` extra."""

import math
import pickle
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest

import gramwalk

pytestmark = pytest.mark.filterwarnings("ignore")  # theirs

# Decodes alone, in a pool of processes, and after saving and loading, with the module that the argument names.
DECODE = """
import multiprocessing, pathlib, pickle, sys
import pyctcdecode
if sys.argv[1] == "ours":
    import gramwalk.kenlm
    gramwalk.kenlm.install()
labels, batch = pickle.load(sys.stdin.buffer)
decoder = pyctcdecode.build_ctcdecoder(labels, sys.argv[2])
module = type(decoder._language_model._kenlm_model).__module__
beams = [[(beam[0], beam[-1]) for beam in decoder.decode_beams(logits, beam_width=30)[:5]] for logits in batch]
with multiprocessing.get_context("fork").Pool(2) as pool:
    pooled = decoder.decode_batch(pool, batch, beam_width=30)
pathlib.Path(sys.argv[1]).mkdir()
decoder.save_to_dir(sys.argv[1])
reloaded = pyctcdecode.BeamSearchDecoderCTC.load_from_dir(sys.argv[1])
pickle.dump((module, beams, pooled, [reloaded.decode(logits, beam_width=30) for logits in batch]), sys.stdout.buffer)
"""
LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz'"]


def noisy_logits(sentence, generator):
    frames = [index for letter in sentence for index in (LABELS.index(letter), 0)]
    logits = generator.normal(0, 1.3, (len(frames), len(LABELS)))
    logits[np.arange(len(frames)), frames] += 6.5
    return logits


@pytest.fixture(scope="module")
def saved(penn, tmp_path_factory):
    path = tmp_path_factory.mktemp("decoders") / "model.arpa"
    return gramwalk.train(penn["train"][:3000], order=3, prune=[0, 0, 1], out=path), str(path)


def test_pyctcdecode_decodes_as_with_kenlm(saved, penn, tmp_path):
    pytest.importorskip("pyctcdecode")
    sentences = [" ".join(line.split()[:7]) for line in penn["test"] if set(line) <= set(LABELS)][:6]
    batch = [noisy_logits(sentence, np.random.default_rng(0)) for sentence in sentences]

    def decoded(which):
        command = [sys.executable, "-c", DECODE, which, saved[1]]
        return pickle.loads(subprocess.check_output(command, input=pickle.dumps((LABELS, batch)), cwd=tmp_path))

    (our_module, our_beams, *our_texts), (their_module, their_beams, *their_texts) = decoded("ours"), decoded("theirs")
    assert (our_module, their_module) == ("gramwalk.kenlm", "kenlm")
    assert our_texts == their_texts
    assert our_texts[0][0] == sentences[0]
    for ours, theirs in zip(our_beams, their_beams, strict=True):
        assert ours == [(text, pytest.approx(score, abs=1e-4)) for text, score in theirs]


def test_flashlight_gives_the_same_scores(saved, penn):
    flashlight = pytest.importorskip("flashlight.lib.text.decoder.kenlm")
    from flashlight.lib.text.dictionary import Dictionary

    model, path = saved
    theirs = flashlight.KenLM(path, Dictionary(list(model.vocabulary)))
    for line in penn["test"][:100]:
        state, total = theirs.start(False), 0
        for word in line.split():
            state, log10 = theirs.score(state, model.id(word))
            total += log10
        assert total + theirs.finish(state)[1] == pytest.approx(model.score(line), abs=1e-4)


def test_kaldilm_gives_the_same_scores(saved, penn, tmp_path):
    pytest.importorskip("kaldilm")
    model, path = saved
    script = (
        "import kaldilm, sys; print(kaldilm.arpa2fst(sys.argv[1], disambig_symbol='#0', write_symbol_table='words'))"
    )
    fst = subprocess.check_output([sys.executable, "-c", script, path], text=True, cwd=tmp_path)
    rows = [line.split() for line in fst.splitlines() if line]
    words = {number: word for word, number in map(str.split, (tmp_path / "words").read_text().splitlines())}
    arcs = defaultdict(dict)  # state, then word, to the next state and the cost; a final cost is that of </s>
    for state, *rest in rows:
        if len(rest) >= 3:
            arcs[state][words[rest[1]]] = rest[0], float([*rest, 0][3])
        else:
            arcs[state]["</s>"] = None, float([*rest, 0][0])
    for line in penn["test"][:100]:
        state, cost = rows[0][0], 0
        for word in [*(word if word in model else "<unk>" for word in line.split()), "</s>"]:
            while word not in arcs[state]:
                state, paid = arcs[state]["#0"]
                cost += paid
            state, paid = arcs[state][word]
            cost += paid
        assert -cost / math.log(10) == pytest.approx(model.score(line), abs=1e-3)
