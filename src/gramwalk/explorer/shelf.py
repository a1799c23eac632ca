"""The corpora that the server has open."""

import tempfile
import threading
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path

from gramwalk.errors import GramwalkError
from gramwalk.explorer.corpus import BUILT_IN, Corpus, built_in, opened
from gramwalk.explorer.queries import Upload
from gramwalk.files import reading
from gramwalk.text.records import Reading

MAX_UPLOAD = 20_000_000  # bytes, before and after decompressing
UPLOADS_KEPT = 6


class Shelf:
    """The built-in corpora, the one named on the command line, and the uploads that were used last."""

    def __init__(self) -> None:
        self.standing: dict[str, Corpus] = {}
        self._uploads: OrderedDict[str, Corpus] = OrderedDict()
        self._lock = threading.Lock()

    def stock(self, path: Path | None, tokenizer: str, how: Reading) -> None:
        """The first of the standing corpora is the one that the page opens on."""
        own = [opened(path, tokenizer, how)] if path else []
        self.standing = {corpus.key: corpus for corpus in (*own, *map(built_in, BUILT_IN))}

    def __getitem__(self, key: str) -> Corpus:
        with self._lock:
            if key in self._uploads:
                self._uploads.move_to_end(key)
                return self._uploads[key]
        if key not in self.standing:
            raise GramwalkError("The server does not hold this text any more: add it again, or choose another.")
        return self.standing[key]

    def add(self, upload: Upload, data: bytes) -> Corpus:
        """The upload's name is only a title, and never part of a path."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a mapped model's file
            path = Path(folder, "gramwalk-upload")
            path.write_bytes(data)
            try:
                _check_size(path)
                corpus = replace(opened(path, upload.tokenizer, Reading(upload.encoding)), title=upload.name)
            except GramwalkError as error:
                message = str(error).replace(str(path), path.name).replace("--encoding", "the Encoding field")
                raise GramwalkError(message.replace(path.name, upload.name)) from None
        with self._lock:
            self._uploads.pop(corpus.key, None)
            self._uploads[corpus.key] = corpus
            if len(self._uploads) > UPLOADS_KEPT:
                self._uploads.popitem(last=False)
        return corpus


def _check_size(path: Path) -> None:
    with reading(path) as file:
        if len(file.read(MAX_UPLOAD + 1)) > MAX_UPLOAD:
            raise GramwalkError(
                f"{path} unpacks to over {MAX_UPLOAD // 10**6} MB: open it with `gramwalk explore FILE`."
            )
