"""Finding a tokenizer by its name or its file."""

import os
from collections.abc import Iterable
from pathlib import Path

from gramwalk.errors import GramwalkError, one_of
from gramwalk.files import FileName, as_path, reading, refuse_to_overwrite
from gramwalk.text.subwords import HuggingFace, SentencePiece, defined_by
from gramwalk.text.tokenizers import Characters, Exact, Prose, Tokenizer

BUILT_IN = {kind.name: kind for kind in (Tokenizer, Exact, Prose, Characters)}
RECORDED = BUILT_IN | {kind.name: kind for kind in (HuggingFace, SentencePiece)}
MAX_DEFINITION = 1 << 28  # bytes


def tokenizer_for(choice: FileName, lowercase: bool) -> Tokenizer:
    """A built-in name, a file, or a folder with a tokenizer.json."""
    if isinstance(choice, str) and choice in BUILT_IN:
        return BUILT_IN[choice](bool(lowercase))
    if not isinstance(choice, str | os.PathLike) or not os.path.exists(choice):  # noqa: PTH110 (it never raises)
        raise GramwalkError(
            f"There is no tokenizer {str(choice)!r:.80}: choose one of {', '.join(BUILT_IN)}, "
            "or name a tokenizer.json or a SentencePiece model."
        )
    with reading(path := _file_of(choice)) as file:
        definition = file.read(MAX_DEFINITION)
        if file.read(1):
            raise GramwalkError(f"{path} has over {MAX_DEFINITION:,} bytes, too many for a tokenizer: check its name.")
    return defined_by(definition, str(path), bool(lowercase))


def refuse_to_overwrite_tokenizer(choice: FileName | None, out: Path | None) -> None:
    if choice and choice not in BUILT_IN:
        refuse_to_overwrite(_file_of(choice), out)


def _file_of(choice: FileName) -> Path:
    return Path(choice, "tokenizer.json") if os.path.isdir(choice) else as_path(choice)  # noqa: PTH112


def recorded_tokenizer(definition: bytes, name: str, lowercase: bool) -> Tokenizer:
    """As a model's file has it. A library is not loaded until it is needed."""
    return one_of("tokenizer", name, RECORDED)(bool(lowercase), definition)


def common_tokenizer(tokenizers: Iterable[Tokenizer]) -> Tokenizer:
    """The one that serves several models. `words` serves for `exact`, which is all that other tools' files can say."""
    distinct = set(tokenizers)
    distinct -= {Exact(tokenizer.lowercase) for tokenizer in distinct if type(tokenizer) is Tokenizer}
    if len(distinct) > 1:
        names = sorted(tokenizer.name + ", lowercased" * tokenizer.lowercase for tokenizer in distinct)
        raise GramwalkError(
            f"The models have different tokenizers ({' and '.join(names)}), so their probabilities do not compare: "
            "train them with the same one, or give --tokenizer and --lowercase for a file that records none."
        )
    return distinct.pop()
