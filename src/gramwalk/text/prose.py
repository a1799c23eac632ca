"""Sentences and words in running text, found by ICU, and the way back from tokens to readable text."""

import re
from itertools import pairwise

from icu4py.breakers import SentenceBreaker, WordBreaker

LOCALE = "en@ss=standard"  # with ICU's list of abbreviations that end no sentence
TAIL = 1 << 14  # characters searched for a place to cut

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, Chinese and Japanese with their punctuation.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
)

PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
WRAP_IN_UNSPACED = re.compile(f"\n(?<=[{UNSPACED}]\n)[ \t]*(?=[{UNSPACED}])")
# ICU breaks after these titles, and after initials ("I." and "V." more often end a sentence).
ABBREVIATION = re.compile(r"(?<![\w’'])(?:Dr|St|Mt|Messrs|Mme|Mlle|Sr|Sra|Hon|Gen|Col|Lt|Sgt|[A-HJ-UW-Z])\. +$")
CLOSED_QUOTE = re.compile(r"[!?…][’”'\"»)\]_]+ +$")

NO_SPACE = re.compile(
    rf" (?:(?=[.,;:!?%…)\]}}’”»،؛؟।॥/—-])|(?<=[(\[{{‘“„«¿¡$£#/—-] )"
    rf"|(?<=[{UNSPACED}] )|(?=[{UNSPACED}]))"
)
STRAIGHT_QUOTES = re.compile(r"""(?<!\S)(["']) (.*?) \1(?!\S)""")


def split(text: str) -> str:
    """A line for each sentence, with spaces between its tokens."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", " ")
    sentences = (text[start:stop] for start, stop in pairwise([*_sentence_starts(text), len(text)]))
    lines = "\n".join(WRAP_IN_UNSPACED.sub("", sentence).replace("\n", " ") for sentence in sentences)
    return " ".join(WordBreaker(lines, LOCALE))


def last_break(text: str) -> int:
    """The start of a sentence near the end of `text` that no later text can change, or 0."""
    offset = max(0, len(text) - TAIL)
    starts = _sentence_starts(text[offset:])
    return offset + starts[-2] if len(starts) > 3 else 0


def join(tokens: str) -> str:
    return NO_SPACE.sub("", STRAIGHT_QUOTES.sub(r"\1\2\1", tokens))


def _sentence_starts(text: str) -> list[int]:
    # To ICU every newline ends a sentence, so those inside a paragraph become spaces.
    unwrapped = PARAGRAPH.sub(lambda paragraph: paragraph[0].replace("\n", " "), text)
    starts, position, previous = [], 0, ""
    for piece in SentenceBreaker(unwrapped, LOCALE):
        if not piece.isspace() and not _continues(previous, piece):
            starts.append(position)
        position += len(piece)
        previous = piece
    return starts


def _continues(previous: str, piece: str) -> bool:
    """Whether ICU was wrong to break here: as after "Dr." or in `‘Go!’ said he`."""
    ending = previous.rstrip(" ")[-10:] + " "
    return bool(ABBREVIATION.search(ending) or (piece[0].islower() and CLOSED_QUOTE.search(ending)))
