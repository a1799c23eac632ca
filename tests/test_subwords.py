"""Subword tokenizers, checked against their own libraries."""

import io
import json
import pickle
import sys

import kenlm
import pytest
import sentencepiece
import tokenizers
from conftest import run

import gramwalk
from gramwalk import GramwalkError, GramwalkWarning


def sentence_piece(lines, path):
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=file, vocab_size=300, character_coverage=1, minloglevel=2
    )
    path.write_bytes(file.getvalue())
    engine = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return lambda line: (engine.encode(line, out_type=str), engine.encode(line))


def hugging_face(lines, path):
    letters = sorted(set("".join(lines)) - {" "})
    pieces = ["[UNK]", *letters, *(f"##{letter}" for letter in letters), "the", "of", "in", "##ing", "##ed"]
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 99,
    }
    definition = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": False},
        "model": model | {"vocab": {piece: number for number, piece in enumerate(pieces)}},
    }
    path.write_text(json.dumps(definition))
    engine = tokenizers.Tokenizer.from_file(str(path)).compile()
    return lambda line: ([pieces[number] for number in engine.encode(line).ids], list(engine.encode(line).ids))


@pytest.fixture(scope="module")
def lines(penn):
    return [line.strip() for line in penn["train"][:3000] if "<unk>" not in line]


@pytest.fixture(scope="module", params=[sentence_piece, hugging_face])
def library(request, lines, tmp_path_factory):
    """The tokenizer's file, and a call that gives a line's pieces and ids."""
    path = tmp_path_factory.mktemp("tokenizer") / "definition"
    return path, request.param(lines, path)


def test_the_tokenizer_lives_in_the_model(library, lines, write, tmp_path):
    path, encode = library
    copy = write(path.read_bytes(), "copy")
    gramwalk.train(lines[100:], 4, tokenizer=copy, out=tmp_path / "model.gram")
    copy.unlink()
    model = pickle.loads(pickle.dumps(gramwalk.load(tmp_path / "model.gram")))
    pieces, ids = zip(*map(encode, lines[:100]), strict=True)
    expected = gramwalk.train([encode(line)[0] for line in lines[100:]], 4, tokenizer="exact").score_batch(pieces)
    assert model.score_batch(lines[:100]).tolist() == list(map(model.score, lines[:100])) == expected.tolist()
    assert model.score_batch(ids, ids="tokenizer").tolist() == expected.tolist()
    with pytest.raises(GramwalkError, match="Say how the tokens are numbered"):
        model.score_batch(ids)


def test_generating_decodes_to_text(library, lines):
    model = gramwalk.train(lines[:1], 9, tokenizer=library[0])
    assert model.generate(lines[0].split()[0], sentences=1, temperature=0) == lines[:1]


def test_a_tokenizer_attaches_to_another_tools_model(library, lines, tmp_path):
    path, encode = library
    with pytest.warns(GramwalkWarning, match="ARPA does not record"):
        gramwalk.train(lines[100:], 3, tokenizer=path, out=tmp_path / "model.arpa")
    peer = kenlm.Model(str(tmp_path / "model.arpa"))
    expected = [peer.score(" ".join(encode(line)[0])) for line in lines[:20]]
    assert run("convert", "model.arpa", "both.gram", "--tokenizer", path, cwd=tmp_path).returncode == 0
    assert gramwalk.load(tmp_path / "both.gram").score_batch(lines[:20]) == pytest.approx(expected, abs=1e-3)
    with pytest.warns(GramwalkWarning, match="such as subword pieces"):
        gramwalk.load(tmp_path / "model.arpa").evaluate(lines[:20])


@pytest.mark.parametrize(
    "command",
    [
        "train a.txt --out",
        "count a.txt --out",
        "convert a.arpa",
        "prune a.arpa --ngrams 9 --out",
        "mix a.arpa a.arpa --weights 1 1 --out",
        "filter a.arpa a.txt --out",
        "filter a.arpa a.txt --report",
    ],
)
def test_no_command_writes_over_its_tokenizer(command, lines, write, tmp_path):
    hugging_face(lines, path := write("", "folder/tokenizer.json"))
    before = path.read_bytes()
    gramwalk.train(write("the end", "a.txt"), out=tmp_path / "a.arpa")
    assert "would be lost" in run(*command.split(), path, "--tokenizer", "folder", cwd=tmp_path).stderr
    assert path.read_bytes() == before


def test_markers_and_line_ends_never_reach_the_library(library):
    tokens = list(gramwalk.tokenize(["<s> the <unk> of </s>\r\n\nand"], tokenizer=library[0]))
    assert tokens == [[*library[1]("the")[0], "<unk>", *library[1](" of")[0]], library[1]("and")[0]]


@pytest.mark.parametrize("content", ["", "{}", '{"model": {}}', "words"])
def test_a_file_that_is_no_tokenizer(content, write):
    with pytest.raises(GramwalkError, match=r"is no tokenizer\.json or SentencePiece model"):
        gramwalk.train(["a"], tokenizer=write(content))


def test_a_missing_library_is_named(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(GramwalkError, match=r"needs sentencepiece .*`pip install sentencepiece`"):
        gramwalk.train(["a"], tokenizer=write("new"))
