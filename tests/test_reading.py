import pytest
from conftest import S, linux_only
from xopen import xopen

import gramwalk
from gramwalk import GramwalkError
from gramwalk.text import reading

LINES = [*S, "café crème"]
TEXT = "".join(f"{line}\n" for line in LINES)

SAVED_AS = {
    "plain": TEXT.encode(),
    "no final newline": TEXT.rstrip().encode(),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "CR": TEXT.replace("\n", "\r").encode(),
    "blank lines and spaces": TEXT.replace("\n", " \n\n\t").encode(),
    "UTF-8 with a mark": TEXT.encode("utf-8-sig"),
    "files with marks, concatenated": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 big-endian": f"\ufeff{TEXT}".encode("utf-16-be"),
}


@pytest.mark.parametrize("chunk", [1, 5, 1 << 18])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it(form, chunk, write, bytes_of, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", chunk)
    path, clean = write(SAVED_AS[form]), gramwalk.train(LINES)
    assert bytes_of(gramwalk.train(path)) == bytes_of(clean)
    assert clean.evaluate(str(path)).perplexity == pytest.approx(clean.evaluate(LINES).perplexity)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compressed_files(suffix, tmp_path, write, bytes_of):
    path = tmp_path / f"text{suffix}"
    with xopen(path, "wb", threads=0) as file:
        file.write(TEXT.encode())
    for named in (path, write(path.read_bytes(), "no-suffix")):
        assert bytes_of(gramwalk.train(named)) == bytes_of(gramwalk.train(LINES))
    for damaged in (path.read_bytes()[:-12], path.read_bytes()[:10] + b"\xff" * 99):
        with pytest.raises(GramwalkError, match="cut short or damaged"):
            gramwalk.train(write(damaged, f"cut{suffix}"))


def test_sources(write, tmp_path, bytes_of):
    first, second = write(S[0], "texts/1.txt"), write(f"{S[1]}\n{S[2]}", "texts/more/2.txt")
    write(b"\0", "texts/.DS_Store")
    with second.open() as lines:
        sources = [tmp_path / "texts", [first, second], iter(S), [s.split() for s in S], [first, S[1], S[2].split()]]
        sources.append(line for group in ([S[0]], lines) for line in group)
        assert {bytes_of(gramwalk.train(source)) for source in sources} == {bytes_of(gramwalk.train(S))}


@linux_only
def test_links_in_a_folder_count_nothing_twice(write):
    folder = write("a b", "texts/1.txt").parent
    (folder / "again.txt").symlink_to(folder / "1.txt")
    (folder / "loop").symlink_to(folder)
    assert gramwalk.count(folder)["a b"] == 1


def test_another_encoding(write):
    path = write(TEXT.encode("latin-1"), "old.txt")
    with pytest.raises(GramwalkError, match=r"old\.txt is not utf-8 text \(byte 0xe9 on line 4\).*--encoding"):
        gramwalk.train(path)
    assert "café" in gramwalk.train(path, encoding="latin-1")


def test_the_line_of_a_bad_byte_far_into_a_file(write):
    with pytest.raises(GramwalkError, match="on line 200001"):
        gramwalk.train(write(b"a b\r\n" * 200_000 + b"c \xff"))


def test_don_quijote(texts):
    assert "Sancho" in gramwalk.train(texts / "don-quijote.latin-1.txt", 1, tokenizer="prose", encoding="latin-1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "corpus is empty"),
        (b" \n\r\n", "corpus is empty"),
        (b"\x7fELF\0\0\0", "is not text"),
        (b"\x89PNG\r\n", "is not utf-8 text"),
        ("a b".encode("utf-16-le"), "--encoding"),
    ],
)
def test_files_without_text(content, message, write):
    with pytest.raises(GramwalkError, match=message):
        gramwalk.train(write(content))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.txt", "no file 'missing.txt'"),
        ("a sentence " * 1000, "Cannot read|no file"),
        ("", "Expected the name of a file"),
        ([__file__], "Path"),
        ([], "corpus is empty"),
        (None, "Expected a file name"),
        ([b"bytes"], "Expected a string"),
        ([[1, 2]], "Expected a string"),
        ([["New York"]], "holds white space"),
        (["half \ud83d"], "half of a character"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_sources(source, message):
    with pytest.raises(GramwalkError, match=message):
        gramwalk.train(source)


@pytest.mark.parametrize("encoding", ["utf-9", "hex", None])
def test_bad_encodings(encoding, write):
    with pytest.raises(GramwalkError, match="no encoding"):
        gramwalk.train(write(TEXT), encoding=encoding)


def test_a_line_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", 100)
    monkeypatch.setattr(reading, "MAX_SENTENCE", 1000)
    assert gramwalk.count(write("a " * 500 + "\nb"))["a"] == 500
    with pytest.raises(GramwalkError, match="line of over 1,000 characters"):
        gramwalk.count(write("a " * 600))
