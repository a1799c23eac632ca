"""What a model consists of, whatever file it is in."""

from typing import Any, NamedTuple

from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import Vocabulary
from gramwalk.trie.layout import Trie


class Contents(NamedTuple):
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    trie: Trie
    ngrams: list[int]  # how many are listed, by order
    training: dict[str, Any]  # how the model was made, for `info`; nothing else depends on it
