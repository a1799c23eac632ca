"""Sentences and words in running text, found by ICU, and the way back from tokens to readable text."""

import re
from itertools import islice, pairwise

from icu4py.breakers import SentenceBreaker, WordBreaker

LOCALE = "en@ss=standard"  # with ICU's list of abbreviations that end no sentence
TAIL = 1 << 14  # characters searched for a place to cut

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, Chinese and Japanese with their punctuation.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
)

PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*(?:\n|(?=<s>))|(?<=</s>)[^\S\n]*\n")  # a marked line stands alone too
WRAP_IN_UNSPACED = re.compile(f"(?<=[{UNSPACED}])[ \\t]*\\n[ \\t]*(?=[{UNSPACED}])")
VISIBLE = re.compile(r"[^\s\ufeff]")
# ICU breaks after these titles, and after initials ("I." and "V." more often end a sentence).
ABBREVIATION = re.compile(r"(?<![\w’'])(?:Dr|St|Mt|Messrs|Mme|Mlle|Sr|Sra|Hon|Gen|Col|Lt|Sgt|[A-HJ-UW-Z])\. \Z")
CLOSED_QUOTE = re.compile(r"[!?…][’”'\"»)\]_]+ \Z")

NO_SPACE = re.compile(
    rf" (?:(?=[.,;:!?%…)\]}}’”»،؛؟।॥/—-])|(?<=[(\[{{‘“„«¿¡$£#/—-] )"
    rf"|(?<=[{UNSPACED}] )|(?=[{UNSPACED}]))"
)
# Quotation marks whose shape does not say which way they face. After an s, an apostrophe is taken to be a possessive.
QUOTED = re.compile(r"""(?<!\S)(?:(") (.*?) (")|(?<!s )(') (.*?) (')|(„) ([^„]*?) (“))(?!\S)""")
# A lone apostrophe; a time of day; an unmatched quotation mark at either end.
TIGHT = re.compile(r""" (?='(?!\S))|(?<=\d:) (?=\d)|(?<=\A["']) | (?="\Z)""")


def split(text: str) -> str:
    """A line for each sentence, with spaces between its tokens."""
    return " ".join(WordBreaker("\n".join(_sentences(text)), LOCALE))


def last_break(text: str) -> int:
    """The start of a sentence near the end of `text` that no later text can change, or 0."""
    tail = text[-TAIL:]
    sentences = _sentences(tail)
    if len(sentences) < 4:
        return 0
    held_back = len(VISIBLE.findall("".join(sentences[-2:])))
    return len(text) - 1 - next(islice(VISIBLE.finditer(tail[::-1]), held_back - 1, None)).start()


def join(tokens: str) -> str:
    # A NUL keeps the space after a closing mark that would otherwise count as an opening one.
    quoted = QUOTED.sub(lambda match: "".join(filter(None, match.groups())) + "\0", tokens)
    return TIGHT.sub("", NO_SPACE.sub("", quoted)).replace("\0", "")


def _sentences(text: str) -> list[str]:
    """Only white space is changed. To ICU every newline ends a sentence, and so does "Mr." before two spaces."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", " ")
    paragraphs = PARAGRAPH_BREAK.split(text if text.isascii() else WRAP_IN_UNSPACED.sub("", text))
    unwrapped = "\n".join(" ".join(words) for words in map(str.split, paragraphs) if words)
    starts, position, previous = [], 0, "\n"
    for piece in SentenceBreaker(unwrapped, LOCALE):
        if not _continues(previous[-12:], piece):
            starts.append(position)
        position += len(piece)
        previous = piece
    return [unwrapped[start:stop].rstrip() for start, stop in pairwise([*starts, position])]


def _continues(ending: str, piece: str) -> bool:
    """Whether ICU was wrong to break here: as after "Dr.", in `‘Go!’ said he`, or before a sentence's own `</s>`."""
    if piece.startswith("</s>"):
        return not ending.endswith("\n")
    return bool(ABBREVIATION.search(ending) or (piece[0].islower() and CLOSED_QUOTE.search(ending)))
