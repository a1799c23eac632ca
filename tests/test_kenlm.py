"""KenLM's files, module and commands, against KenLM itself."""

import copy
import pickle
import re
import subprocess
import sys
import threading

import kenlm as real
import numpy as np
import pytest
from conftest import BINARIES, COMMAND, KENLM_FILES, S, needs_kenlm_programs, random_lines, run

import gramwalk
from gramwalk import GramwalkError, kenlm

FILES = [KENLM_FILES / "model.arpa", *(KENLM_FILES / f"{kind}.bin" for kind in BINARIES)]
LINES = [*random_lines(1, lines=20, words=16), *random_lines(2, words=20), "", "a-word-longer-than-eight-bytes café"]
LINES.append(" ".join(LINES * 2))
ODD_LINES = ["<s> w0 </s> w1 <s> w0", "w0\nw1\r\tw2", "<unk> <UNK> w0\xa0w1", b"w0 caf\xc3\xa9 \xff w1"]

each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)


def assert_same_rows(ours, theirs):
    ours, theirs = list(ours), list(theirs)
    assert [row[1:] for row in ours] == [row[1:] for row in theirs]
    assert [row[0] for row in ours] == pytest.approx([row[0] for row in theirs], abs=1e-4)


def assert_scores_as_kenlm(path, lines):
    model, theirs = gramwalk.load(path), real.Model(str(path))
    for line in lines:
        assert_same_rows([(t.log10, t.order, t.unknown) for t in model.explain(line)], theirs.full_scores(line))
    for bos, eos in ((True, True), (False, False)):
        totals = [sum(row[0] for row in theirs.full_scores(line, bos, eos)) for line in lines]
        assert model.score_batch(lines, bos=bos, eos=eos).tolist() == pytest.approx(totals, rel=1e-6, abs=1e-4)


@each_file
def test_every_kind_of_file_scores_as_in_kenlm(path):
    assert_scores_as_kenlm(path, LINES)


@needs_kenlm_programs
@pytest.mark.parametrize("options", ["-p 1.2 probing", "trie", "-q 8 -b 8 trie", "-a 22 trie", "-q 7 -b 9 -a 255 trie"])
@pytest.mark.parametrize("name", ["joshua-bn-en.lm.gz", "cdec-dummy.3gram.lm", "pyctcdecode-bugs_bunny_kenlm.arpa"])
def test_binaries_of_other_tools_models(name, options, texts, tmp_path):
    arpa = texts.parent / "arpa" / name
    subprocess.run(["build_binary", *options.split(), arpa, tmp_path / "bin"], check=True, capture_output=True)
    lines = gramwalk.load(arpa).generate(sentences=150, seed=0, max_tokens=30)
    assert_scores_as_kenlm(tmp_path / "bin", [*lines, *(f"{line} qq {line}" for line in lines[:20])])


@needs_kenlm_programs
@pytest.mark.parametrize("kind", ["probing", "trie"])
def test_a_binary_with_an_end_marker_added_by_hand(kind, write, tmp_path):
    arpa = (KENLM_FILES / "model.arpa").read_text(encoding="utf-8")
    arpa = re.sub(r"1=(\d+)", lambda count: f"1={int(count[1]) + 1}", arpa, count=1)
    edited = write(re.sub(r"0\t<s>\t.*\n", lambda line: line[0] + line[0].replace("<s>", "</s>"), arpa, count=1))
    subprocess.run(["build_binary", kind, edited, tmp_path / "bin"], check=True, capture_output=True)
    assert_scores_as_kenlm(tmp_path / "bin", LINES)
    assert_scores_as_kenlm(edited, LINES)


@pytest.mark.parametrize("kind", BINARIES[2:])
def test_a_trie_converts(kind, tmp_path):
    model = gramwalk.load(KENLM_FILES / f"{kind}.bin")
    for name in ("model.gram", "model.arpa"):
        model.save(tmp_path / name)
        assert np.array_equal(gramwalk.load(tmp_path / name).score_batch(LINES), model.score_batch(LINES))
    if "quantised" not in kind:
        assert sorted(model.ngrams(3)) == sorted(gramwalk.load(FILES[0]).ngrams(3))


def test_a_probing_file_answers_all_that_needs_no_listing(tmp_path):
    model, listed = gramwalk.load(KENLM_FILES / "probing.bin"), gramwalk.load(FILES[0])
    assert model.vocabulary == listed.vocabulary
    for context in LINES[:10]:
        assert model.distribution(context, 0.5) == pytest.approx(listed.distribution(context, 0.5))
        assert dict(model.predict(context, top=5)) == pytest.approx(dict(listed.predict(context, top=5)))
        assert model.explain(context + " qq") == listed.explain(context + " qq")
    assert model.generate(seed=0, top_k=9, top_p=0.9) == listed.generate(seed=0, top_k=9, top_p=0.9)
    assert model.walk("w0", top_p=0.9).distribution() == pytest.approx(listed.walk("w0", top_p=0.9).distribution())
    nucleus = {model.vocabulary[word] for word in np.flatnonzero(listed.walk("w0", top_p=0.9).distribution())}
    assert {next(model.walk("w0", seed=seed, top_p=0.9)).word for seed in range(500)} == nucleus
    assert len(set(model.generate(sentences=20, seed=0))) > 10
    assert pickle.loads(pickle.dumps(model)).score(LINES[0]) == model.score(LINES[0])
    for action in (lambda: model.ngrams(2), lambda: model.save(tmp_path / "model.gram")):
        with pytest.raises(GramwalkError, match="only hashes of its n-grams"):
            action()


@pytest.mark.parametrize("kind", BINARIES)
def test_a_binary_that_is_cut_short_is_refused(kind, write):
    data = (KENLM_FILES / f"{kind}.bin").read_bytes()
    for length in (*range(40, len(data), 97), *range(len(data) - 45, len(data))):
        with pytest.raises(GramwalkError, match="damaged"):
            gramwalk.load(write(data[:length], f"{length}.bin"))


@each_file
def test_the_module_scores_sentences_as_kenlms_does(path):
    ours, theirs = kenlm.LanguageModel(path, kenlm.Config()), real.Model(str(path))
    assert (ours.order, ours.path, repr(ours)) == (theirs.order, theirs.path, repr(theirs))
    for line in (*LINES, *ODD_LINES):
        assert ours.perplexity(line) == pytest.approx(theirs.perplexity(line), rel=1e-4)
        for bos, eos in ((True, True), (False, True), (True, False), (False, False)):
            assert_same_rows(ours.full_scores(line, bos, eos), theirs.full_scores(line, bos, eos))
            assert ours.score(line, bos=bos, eos=eos) == pytest.approx(theirs.score(line, bos, eos), rel=1e-5)
    words = ["w0", b"w1", "qq", "<unk>", "<s>", "</s>", "", "w0 w1"]
    assert [word in ours for word in words] == [word in theirs for word in words]


@each_file
def test_states_score_and_merge_as_kenlms_do(path):
    def walked(module):
        model, rows, states = module.Model(str(path)), [], [module.State()]
        for number, line in enumerate(LINES[:-1]):
            state = module.State()
            (model.NullContextWrite if number % 3 else model.BeginSentenceWrite)(state)
            for word in [*line.split(), "</s>"]:
                full, after = model.BaseFullScore(state, word, module.State()), module.State()
                rows.append((model.BaseScore(state, word, after), full.ngram_length, full.oov))
                assert rows[-1][0] == full.log_prob
                states.append(state := after)
        firsts = {}
        return rows, [firsts.setdefault(copy.copy(state), index) for index, state in enumerate(states)]

    (our_rows, our_merges), (their_rows, their_merges) = walked(kenlm), walked(real)
    assert_same_rows(our_rows, their_rows)
    assert our_merges == their_merges


def test_the_module_has_every_name_of_kenlms():
    for name in (name for name in dir(real) if name[0].isupper()):
        theirs = {member for member in dir(getattr(real, name)) if not member.startswith("_")}
        ours = kenlm.Model(FILES[0]) if "Model" in name else getattr(kenlm, name)
        assert theirs <= set(dir(ours))
    assert kenlm.Config().load_method == real.Config().load_method
    assert pickle.loads(pickle.dumps(kenlm.Model(FILES[0]))).path == bytes(FILES[0].absolute())
    with pytest.raises(OSError, match="Cannot read model"):
        kenlm.Model("missing.arpa")


def test_the_module_uses_a_models_own_tokenizer(tmp_path):
    model = gramwalk.train(["The cat sat. A dog ran!"], tokenizer="prose", lowercase=True, out=tmp_path / "m.gram")
    shim, text = kenlm.Model(tmp_path / "m.gram"), "A Cat ran. The dog sat!"
    assert shim.score(text) == pytest.approx(model.score(text))
    assert_same_rows(shim.full_scores(text), [(row.log10, row.order, row.unknown) for row in model.explain(text)])
    assert shim.perplexity(text) == pytest.approx(model.perplexity(text))
    assert "CAT" in shim
    with pytest.raises(TypeError):
        shim.BaseScore(kenlm.State(), b"cat", kenlm.State())
    printed = run("query", "-n", "-v", "word", tmp_path / "m.gram", stdin=b"A Cat ran. The fox").stdout
    assert re.findall(r"(\S+)=", printed) == ["a", "cat", "ran", ".", "the", "fox"]


def test_install():
    script = "import gramwalk; gramwalk.kenlm.install(); import kenlm; assert kenlm is gramwalk.kenlm"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("path", FILES[:2], ids=lambda path: path.name)
def test_stateful_scoring_of_a_word_and_of_a_beam(path):
    model = gramwalk.load(path)
    pairs = [(words[:cut], words[cut]) for words in map(str.split, LINES[:-1]) for cut in range(len(words))]
    states, words = [model.state(context) for context, _ in pairs], [word for _, word in pairs]
    expected = [model.explain([*context, word], eos=False)[-1].log10 for context, word in pairs]
    afterwards = [model.state([*context, word]) for context, word in pairs]
    for given in (words, np.array([model.id(word) for word in words])):
        log10s, after = model.advance_batch(states, given)
        assert (log10s.tolist(), np.array_equal(after, afterwards)) == (expected, True)
        singly = [model.advance(state, word) for state, word in zip(states, given, strict=True)]
        assert ([log10 for log10, _ in singly], np.array_equal([s for _, s in singly], afterwards)) == (expected, True)
    assert model.advance_batch(states, iter(words))[0].tolist() == expected
    assert [part.shape for part in model.advance_batch([], [])] == [(0,), (0, model.order + 1)]
    for arguments in ((states, words[1:]), ([states[0][1:]], ["w0"]), (states[:1], [10**6]), (states[:1], ["a\nb"])):
        with pytest.raises(GramwalkError):
            model.advance_batch(*arguments)


def values_of(arpa):
    rows = [[*line.split("\t"), 0] for line in arpa.splitlines() if "\t" in line]
    return {words: (float(log10), float(backoff)) for log10, words, backoff, *_ in rows}


@needs_kenlm_programs
@pytest.mark.parametrize(
    "options",
    [
        "-o 3 --prune 0 0 1 --discount_fallback",
        "--order=2 --interpolate_unigrams 0",
        "-o 2 --vocab_pad 50000 --interpolate_unigrams",
        "-o 3 --limit_vocab_file words.txt --prune 0 --prune 1",
        "-o 4 -T . --vocab_estimate 1000 --discount_fallback 0.4 0.9",
    ],
)
def test_lmplz_writes_what_lmplz_writes(options, penn, write, tmp_path):
    write(" ".join(penn["train"][100:400]), "words.txt")
    text = "\n".join(["", *penn["train"][:6000], "", " \t", "<s> the end </s>", "<unk>", ""]).encode()
    arguments = [*options.split(), "-S", "100M", "--skip_symbols"]
    theirs = subprocess.run(["lmplz", *arguments], input=text, capture_output=True, check=True, cwd=tmp_path).stdout
    ours, theirs = values_of(run("lmplz", *arguments, stdin=text, cwd=tmp_path).stdout), values_of(theirs.decode())
    assert ours.keys() == theirs.keys()
    np.testing.assert_allclose([ours[words] for words in theirs], list(theirs.values()), atol=4e-3)


def test_lmplz_as_training_scripts_call_it(write, tmp_path):
    corpus, out = write("\n".join([*S, "", ""])), tmp_path / "model.tmp"
    assert run("lmplz", "-o", 3, "--arpa", out, "--discount_fallback", 0.25, "", "--text", corpus).returncode == 0
    values = values_of(out.read_text(encoding="utf-8"))
    assert "<s> </s>" in values
    assert values["the cat"][1] == pytest.approx(np.log10(0.25))
    assert run("lmplz", "-o", 3, "--discount_fallback", "--prune", 0, 0, 1, "", stdin=b"a b\n").returncode == 0
    refused = run("lmplz", "-o", 2, stdin=b"a <unk> b\n")
    assert (refused.returncode, refused.stdout, "--skip_symbols" in refused.stderr) == (1, "", True)


@pytest.mark.parametrize("options", ["", "-n", "-v summary", "-v sentence -v summary -b -l lazy", "-v word", "-n -v 1"])
@pytest.mark.parametrize("path", FILES[:2], ids=lambda path: path.name)
@needs_kenlm_programs
def test_query_prints_what_query_prints(path, options):
    text = "\n".join([*LINES[:-1], ODD_LINES[0], ""]).encode()
    theirs = subprocess.run(["query", *options.split(), path], input=text, capture_output=True).stdout.decode()
    number = re.compile(r"(?<=\s)(-?[\d.]+)(?=\s)")
    ours, theirs = number.split(run("query", *options.split(), path, stdin=text).stdout), number.split(theirs)
    assert ours[::2] == theirs[::2]
    assert list(map(float, ours[1::2])) == pytest.approx(list(map(float, theirs[1::2])), rel=1e-5)


def test_query_prints_kenlms_layout(write):
    arpa = "\\data\\\nngram 1=4\n\\1-grams:\n-4 <unk>\n0 <s>\n-1.5 </s>\n-0.5 a\n"
    assert run("query", write(arpa), stdin=b"a b").stdout == (
        "a=3 1 -0.5\tb=0 1 -4\t</s>=2 1 -1.5\tTotal: -6 OOV: 1\n"
        "Perplexity including OOVs:\t100.0\nPerplexity excluding OOVs:\t10.0\nOOVs:\t1\nTokens:\t3\n"
    )


@pytest.mark.parametrize("markers", [True, False])
@pytest.mark.parametrize("path", FILES[:3], ids=lambda path: path.name)
def test_query_scores_each_word_as_kenlms_module_does(path, markers):
    lines, theirs = [*LINES, ODD_LINES[0], ODD_LINES[2], "<s>", "</s>", "<s> w1 w0 </s>"], real.Model(str(path))
    printed = run("query", *["-n"] * (not markers), path, stdin="\n".join(lines).encode()).stdout.split("\n")
    for line, answer in zip(lines, printed[:-5], strict=True):
        fields = re.findall(r"([^\t]+)=(\d+) (\d+) (\S+)\t", answer)
        rows = list(theirs.full_scores(line, markers, markers))
        assert [field[0] for field in fields] == [*filter(None, line.split(" ")), *["</s>"] * markers]
        assert_same_rows([(float(log10), int(order), word == "0") for _, word, order, log10 in fields], rows)
        total, unknown = map(float, re.search(r"Total: (\S+) OOV: (\d+)$", answer).groups())
        assert (total, unknown) == pytest.approx((sum(row[0] for row in rows), sum(row[2] for row in rows)), rel=1e-5)


def test_query_prints_odd_words_and_numbers(write):
    unigrams = "-4 <unk>\n-9 <s>\n-1 </s>\n-inf never\n-750000 rare\n"
    path = write(f"\\data\\\nngram 1=5\nngram 2=1\n\\1-grams:\n{unigrams}\\2-grams:\n-0.25 <s> <s>\n")
    assert run("query", "-v", "word", "-v", "sentence", path, stdin=b"<s>\nnever\nrare rare\n\x1b[2J\n").stdout == (
        "<s>=1 2 -0.25\t</s>=2 1 -1\tTotal: -1.25 OOV: 0\n"
        "never=3 1 -inf\t</s>=2 1 -1\tTotal: -inf OOV: 0\n"
        "rare=4 1 -750000\trare=4 1 -750000\t</s>=2 1 -1\tTotal: -1500001 OOV: 0\n"
        "\\x1b[2J=0 1 -4\t</s>=2 1 -1\tTotal: -5 OOV: 1\n"
    )


def test_query_answers_each_line_as_it_arrives():
    with subprocess.Popen([*COMMAND, "query", FILES[0]], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(100, process.kill)
        watchdog.start()
        answers = []
        for line in (b"w0\n", b"w1 w2\n"):
            process.stdin.write(line)
            process.stdin.flush()
            answers.append(re.findall(rb"(\S+)=", process.stdout.readline()))
        process.communicate()
        watchdog.cancel()
    assert answers == [[b"w0", b"</s>"], [b"w1", b"w2", b"</s>"]]


def test_query_prints_the_same_for_a_file_as_for_a_pipe(write):
    path = write("\n".join(random_lines(3, lines=60_000)))
    with path.open("rb") as file:
        printed = subprocess.run([*COMMAND, "query", FILES[0]], stdin=file, capture_output=True).stdout.decode()
    assert printed.split("\n")[:60_000] == run("query", FILES[0], stdin=path.read_bytes()).stdout.split("\n")[:-5]
