"""What the scorers agree on about a window of a stream of ids."""

from gramwalk.jit import inlined
from gramwalk.text.scanning import DOCUMENT_END, LITERAL, NO_CONTEXT
from gramwalk.text.vocabulary import BOS, UNK
from gramwalk.trie.layout import MAX_ORDER

BLOCK = 256  # tokens
WINDOW = BLOCK + MAX_ORDER  # with the context before them and one position after


@inlined
def is_context(token: int) -> bool:
    return (token != NO_CONTEXT) & (token != DOCUMENT_END)


@inlined
def is_predicted(token: int) -> bool:
    return is_context(token) & (token != BOS)


@inlined
def word_of(token: int, words: int) -> int:
    """The id to score a token as, in a vocabulary of this size."""
    return token if token < words else token - LITERAL if LITERAL <= token < DOCUMENT_END else UNK
