"""Running the explorer on this machine."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path
from threading import Thread

import uvicorn

from gramwalk.errors import GramwalkError
from gramwalk.explorer.app import Readiness, application
from gramwalk.explorer.corpus import Corpus
from gramwalk.explorer.measuring import describe
from gramwalk.explorer.queries import HeldOutQuery, WalkQuery
from gramwalk.explorer.shelf import Shelf
from gramwalk.explorer.walking import walk_on
from gramwalk.files import reading
from gramwalk.text.records import Reading

LOOPBACK = "127.0.0.1"


def serve(path: Path | None, tokenizer: str, how: Reading, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. The page is served at once, and waits there for the engine to be ready."""
    if path and not path.exists():
        with reading(path):  # says what is wrong, before a browser opens
            pass
    shelf, readiness = Shelf(), Readiness()
    logging.getLogger("gramwalk").addHandler(readiness)
    config = uvicorn.Config(application(shelf, readiness), log_level="error", lifespan="off", ws="none")
    with _listening(port) as listener:
        server = Thread(target=uvicorn.Server(config).run, args=[[listener]], daemon=True)
        server.start()
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        shelf.stock(path, tokenizer, how)
        _rehearse(next(iter(shelf.standing.values())))
        readiness.state = "ready"
        while server.is_alive():
            server.join(0.2)  # on Windows, a wait without a limit ignores Ctrl-C


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise GramwalkError(
            f"Port {port} is busy or not permitted, perhaps by another explorer: choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms
    return listener


def _rehearse(corpus: Corpus) -> None:
    """Answer the page's first questions, so that every kernel is compiled before it is told that all is ready."""
    model = {"corpus": corpus.key, "order": 2, "smoothing": "add-k", "k": 0.1}
    walk = {"temperature": 1, "seed": 0, "prompt": "", "cursor": None, "forced": None, "steps": 1, "search": ""}
    describe(corpus, HeldOutQuery.model_validate(model | {"held_out": None}))
    walk_on(corpus, WalkQuery.model_validate(model | walk))
