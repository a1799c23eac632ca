"""Tokenizers. Each rewrites text as lines of space-separated tokens, a sentence a line, for `scanning` to read."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from gramwalk.errors import GramwalkError
from gramwalk.text import prose
from gramwalk.text.reading import last_line_break

ASCII_SPACES = " \t\v\f\r\n"
# Unicode's other white space, and the byte-order mark, which concatenating files leaves in the middle of a text.
UNICODE_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


@dataclass(frozen=True)
class Tokenizer:
    """A sentence a line, split at any Unicode white space, in Unicode's composed form (NFC)."""

    lowercase: bool = False
    definition: bytes = field(default=b"", repr=False)  # the file of another library's tokenizer

    name: ClassVar[str] = "words"
    is_unicode_aware: ClassVar[bool] = True
    _splits: ClassVar[bool] = False  # whether `_split` does anything
    _space: ClassVar[re.Pattern[str]] = re.compile(f"[{ASCII_SPACES}{UNICODE_SPACES}]")

    @property
    def rewrites(self) -> bool:
        """False where `split` gives its input back."""
        return self.lowercase or self._splits

    @property
    def is_verbatim(self) -> bool:
        """Whether it finds the very words that KenLM finds."""
        return not self.rewrites and not self.is_unicode_aware

    def split(self, documents: Sequence[str]) -> Sequence[str]:
        """Each document as lines of space-separated tokens, not yet normalised."""
        split = self._split(documents)
        return [document.lower() for document in split] if self.lowercase else split

    def line_of(self, tokens: Sequence[str]) -> str:
        """A sentence that is split already, as a line."""
        if "" in tokens or self._space.search("".join(tokens)):
            token = next(token for token in tokens if not token or self._space.search(token))
            raise GramwalkError(f"The token {token!r:.60} is empty or holds white space: split it, or spell it with ▁.")
        return self.cased(" ".join(tokens))

    def cased(self, tokens: str) -> str:
        return tokens.lower() if self.lowercase else tokens

    def normalise(self, words: str) -> str:
        return unicodedata.normalize("NFC", words)

    def canonical(self, words: str) -> str:
        """Tokens as a vocabulary spells them."""
        return self.normalise(self.cased(words))

    def last_break(self, text: str) -> int:
        """Where the start of a longer text can be cut with no effect on its sentences; 0 if nowhere."""
        return last_line_break(text)

    def join(self, tokens: str) -> str:
        """Space-separated tokens as readable text."""
        return tokens

    def _split(self, documents: Sequence[str]) -> Sequence[str]:
        return documents


class Exact(Tokenizer):
    """A sentence a line, split at ASCII white space, bytes untouched."""

    name = "exact"
    is_unicode_aware = False
    _space = re.compile(f"[{ASCII_SPACES}]")

    def normalise(self, words: str) -> str:
        return words


class Prose(Tokenizer):
    """Sentences, words and punctuation found in running text."""

    name = "prose"
    _splits = True

    def last_break(self, text: str) -> int:
        return prose.last_break(text)

    def join(self, tokens: str) -> str:
        return prose.join(tokens)

    def _split(self, documents: Sequence[str]) -> Sequence[str]:
        # Starting ICU is slow, so all documents go through as one, with a NUL as a paragraph between them.
        text = "\n\n\0\n\n".join(document.replace("\0", " ") for document in documents)
        return _rejoin_markers(prose.split(self.normalise(text))).split("\0") if documents else []


class Characters(Tokenizer):
    """A sentence a line, a token a character, with white space spelled ▁."""

    name = "chars"
    _splits = True
    _inline_space = re.compile(f"[\t\v\f{UNICODE_SPACES}]")
    _blank_line = re.compile(r"^ +$", re.MULTILINE)

    def join(self, tokens: str) -> str:
        return tokens.replace(" ", "").replace("▁", " ")

    def _split(self, documents: Sequence[str]) -> Sequence[str]:
        return [self._spell_out(document) for document in documents]

    def _spell_out(self, text: str) -> str:
        text = self._inline_space.sub(" ", self.normalise(text).replace("\r", "\n").replace("\ufeff", ""))
        return _rejoin_markers(self._blank_line.sub("", text).replace(" ", "▁").replace("", " "))


SPLIT_MARKER = re.compile(r"< (?:u ?n ?k|s|/ s) >")


def _rejoin_markers(tokens: str) -> str:
    """`<unk>`, `<s>` and `</s>` are one token under every tokenizer."""
    return SPLIT_MARKER.sub(lambda marker: marker[0].replace(" ", ""), tokens)
