import random
import sys
import unicodedata

import pytest

import gramwalk
from gramwalk.text import reading

WHITE_SPACE = [c for c in map(chr, range(sys.maxunicode)) if c.isspace() and c not in "\x1c\x1d\x1e\x1f\r\n"]


@pytest.fixture(scope="module")
def models():
    return {name: gramwalk.train(["a b"], tokenizer=name) for name in ("words", "exact", "prose", "chars")}


def test_words_and_exact_split_as_python_does(models):
    generator = random.Random(0)
    alphabet = [*WHITE_SPACE, *"\n\r" * 3, *"abé£—ệ。中\u200b\ufffd😀\0" * 6, "e\u0301", "\u0958"]
    for _ in range(60):
        text = "".join(generator.choices(alphabet, k=generator.choice([3, 70, 3000])))
        lines = text.replace("\r", "\n").split("\n")
        words = [unicodedata.normalize("NFC", line).split() for line in lines]
        exact = [[token.decode() for token in line.encode().split()] for line in lines]
        assert models["words"].tokenize(text) == [line for line in words if line]
        assert models["exact"].tokenize(text) == [line for line in exact if line]


def test_words_are_normalised_in_training_and_in_every_kind_of_scoring():
    composed, decomposed = "café noir", "cafe\u0301\u00a0noir"
    model = gramwalk.train([composed, decomposed])
    assert model.vocabulary[3:] == ("café", "noir")
    assert model.score(decomposed) == model.score_batch([decomposed, "é"])[0] == model.score(composed)
    assert gramwalk.train([composed], tokenizer="exact").evaluate([decomposed]).unknown == 1


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("The cat (grey) sat. The dog (old) ran.", ["The cat ( grey ) sat .", "The dog ( old ) ran ."]),
        ("It was\r\n  wrapped.\r\n \r\nA title\r\n\r\nMore", ["It was wrapped .", "A title", "More"]),
        ("Mr. Dick met Dr. Strong at St. Paul’s.", ["Mr . Dick met Dr . Strong at St . Paul’s ."]),
        ("J. R. Smith came. So did I. Then we left.", ["J . R . Smith came .", "So did I .", "Then we left ."]),
        ("‘Go!’ said he. ‘No!’ She stayed.", ["‘ Go ! ’ said he .", "‘ No ! ’", "She stayed ."]),
        ("It costs 3.50 😀. Yes.", ["It costs 3.50 😀 .", "Yes ."]),
        ("我们喜\n欢学习。你呢？", ["我们 喜欢 学习 。", "你 呢 ？"]),
        ("यह घर है। वह है।", ["यह घर है ।", "वह है ।"]),
        ("a <unk> b", ["a <unk> b"]),
        ("I saw Mr. \n  Dick and Mrs.  Heep.", ["I saw Mr . Dick and Mrs . Heep ."]),
        ("<s> Go! </s>\n<s> he sat. </s>\nThe end", ["Go !", "he sat .", "The end"]),
    ],
)
def test_prose(models, text, sentences):
    assert [" ".join(tokens) for tokens in models["prose"].tokenize(text)] == sentences


@pytest.mark.parametrize(
    "sentence",
    [
        "‘Why, Mr. Dick,’ said she (twice), ‘it’s well-known--isn’t it?’",
        'He said "no, thanks" and paid $5; 10% more!',
        "¿Qué dices?",
        "The boys' hats and the girls' coats went at 10:30, she said, 'for good'.",
        "„Hallo“ sagte er.",
        "我们喜欢学习，你呢？",
    ],
)
def test_prose_is_joined_back(models, sentence):
    (tokens,) = models["prose"].tokenize(sentence)
    assert models["prose"].join(tokens) == sentence


def test_prose_documents_in_a_batch_stay_apart():
    model = gramwalk.train(["The cat sat. A dog ran."], tokenizer="prose")
    documents = ["The cat", "sat.", "", "A dog\0ran. The cat sat", "Dr.", " \n", "\0"]
    assert model.score_batch(documents).tolist() == [model.score(document) for document in documents]


def test_a_sentences_own_markers_change_no_score_of_prose(models):
    assert models["prose"].score("<s> Go home! </s>") == models["prose"].score("Go home!")


def test_the_novel_is_read_the_same_in_any_blocks(texts, monkeypatch, bytes_of):
    path = texts / "david-copperfield.txt"
    whole = gramwalk.train([path.read_text(encoding="utf-8-sig")], tokenizer="prose")
    monkeypatch.setattr(reading, "CHUNK", 1009)
    assert bytes_of(gramwalk.train(path, tokenizer="prose")) == bytes_of(whole)


def test_lowercase_comes_after_splitting_and_is_recorded(tmp_path):
    gramwalk.train(["It rains. It pours."], tokenizer="prose", lowercase=True, out=tmp_path / "m.gram")
    model = gramwalk.load(tmp_path / "m.gram")
    assert model.tokenize("It RAINS. It pours.") == [["it", "rains", "."], ["it", "pours", "."]]
    assert model.score("IT RAINS.") == model.score("it rains.")


def test_characters(models):
    model = models["chars"]
    assert model.tokenize("a  e\u0301\tb\r\n \n<unk>< s >") == [list("a▁▁é▁b"), ["<unk>", *"<▁s▁>"]]
    assert model.join("a▁b") == "a b"
    assert model.predict("a ", top=1)[0][0] == "b"


@pytest.mark.parametrize("text", ['"I am here.', 'I am here."', "'Tis so."])
def test_an_unmatched_quotation_mark_stays_by_its_word(text):
    model = gramwalk.train([text], tokenizer="prose")
    assert model.join(*model.tokenize(text)) == text
