import gzip
import http.client
import json
import re
import socket
import time
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from conftest import SMOOTHERS, run
from driving import explorer
from textbook import Textbook

import gramwalk
from gramwalk.explorer import corpus
from gramwalk.explorer.shelf import MAX_UPLOAD, UPLOADS_KEPT

MODEL = {"corpus": "harbour", "order": 2, "smoothing": "add-k", "k": 0.1}
WALK = MODEL | {"temperature": 1, "seed": 0, "prompt": "", "cursor": None, "forced": None, "steps": 0, "search": ""}


def lines_of(key):
    return (Path(corpus.__file__).parent / "corpora" / f"{key}.txt").read_text().splitlines()


class Client:
    def __init__(self, address):
        self.host = urlsplit(address).netloc
        while self.ask("start")["state"] != "ready":
            time.sleep(0.1)

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host, timeout=60)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def ask(self, name, query=None, **changes):
        status, text = self.request("POST", f"/api/{name}", json.dumps((query or {}) | changes))
        return json.loads(text) if status == 200 else text

    def upload(self, content, name="mine.txt", **headers):
        details = urlencode({"name": name, "tokenizer": "prose", "encoding": "utf-8"})
        return self.request("POST", f"/api/upload?{details}", content, **headers)


@pytest.fixture(scope="module")
def client():
    with explorer() as process:
        yield Client(process.address)


@pytest.mark.parametrize("key", corpus.BUILT_IN)
def test_each_built_in_corpus_teaches_well(key, client):
    lines, (_, test) = lines_of(key), corpus.BUILT_IN[key]
    words = set(" ".join(lines).split())
    seen = {pair for line in lines for pair in pairwise(["<s>", *line.split(), "</s>"])}
    assert 30 <= len(words) <= 50
    assert 950 <= sum(len(line.split()) + 1 for line in lines) <= 1100
    assert test not in lines
    assert set(test.split()) <= words
    assert sum(pair not in seen for pair in pairwise(["<s>", *test.split(), "</s>"])) in (2, 3)

    counts = gramwalk.count(lines, order=2)
    assert np.mean([step.order < 2 for step in islice(counts.smooth("add-k").walk(seed=0), 10_000)]) <= 0.15
    best = max(np.logspace(-3, 1, 161), key=lambda k: Textbook(lines, 2, "add-k", k).score(test))
    curve = client.ask("curve", MODEL, corpus=key, held_out=None)
    assert 0.2 < best < 1
    assert curve["ks"][curve["best"]] == pytest.approx(best, rel=0.06)

    live = []
    for k in (0.01, 0.1, 1, 10):
        walk = counts.smooth("add-k", k=k).walk(seed=0)
        walk.sentences(500)
        live.append(walk.live_perplexity)
    assert live == sorted(live)


def test_the_ring_has_every_word_and_an_arc_for_every_seen_pair(client):
    textbook, ring = Textbook(lines_of("harbour"), 2, "add-k"), client.ask("walk", WALK)["ring"]
    arcs = {(ring["seats"][first], ring["seats"][second]): p for first, second, p in ring["arcs"]}
    assert (set(ring["seats"]), ring["hidden"]) == (textbook.words | {"<s>"}, 0)
    expected = {pair: float(textbook.probability(pair[1], pair[:1])) for pair in textbook.raw if len(pair) == 2}
    assert arcs == pytest.approx(expected, rel=1e-5)


def test_a_walk_does_not_depend_on_how_its_steps_are_grouped(client):
    whole, cursor, steps = client.ask("walk", WALK, steps=30, order=3), None, []
    for size in (1, 0, 9, 20):
        part = client.ask("walk", WALK, steps=size, cursor=cursor, order=3)
        cursor, steps = part["cursor"], steps + part["steps"]
    assert (steps, part["live_perplexity"]) == (whole["steps"], whole["live_perplexity"])


def test_steps_follow_the_chances_shown(client):
    query = WALK | {"temperature": 2, "order": 1}
    chances = {option["word"]: option["chance"] for option in client.ask("walk", query)["options"]}
    words = [step["word"] for seed in range(8) for step in client.ask("walk", query, seed=seed, steps=500)["steps"]]
    assert {word: words.count(word) / len(words) for word in chances} == pytest.approx(chances, abs=0.015)


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_the_arithmetic_shown_adds_up(client, smoothing, order):
    textbook = Textbook(lines_of("harbour"), order, smoothing)
    for history, word in (("<s>", "the"), ("<s> the", "sailor"), ("<s> the old", "rise"), ("<s> rise a the", "sea")):
        query = MODEL | {"order": order, "smoothing": smoothing, "history": history.split(), "as_bigram": False}
        answer = client.ask("arithmetic", query, word=word)
        assert answer["probability"] == pytest.approx(float(textbook.probability(word, history.split())), rel=1e-5)
        assert answer["counts"]["count"] == textbook.raw[(*answer["context"], word)]
        if answer["counts"]["total"] or smoothing == "add-k":
            assert eval(answer["numbers"].replace("×", "*").replace("−", "-")) == pytest.approx(
                answer["probability"], rel=0.01
            )


def test_only_the_pages_own_host_and_origin_are_answered(client):
    assert client.request("GET", "/", Host="evil.example")[0] == 400
    assert client.request("POST", "/api/start", Origin="http://evil.example")[0] == 403
    assert client.upload(b"One. Two.", Origin="null")[0] == 403
    assert client.request("POST", "/api/start", Origin=f"http://{client.host}")[0] == 200
    assert client.host.startswith("127.0.0.1:")


def test_no_request_opens_a_path(client, write):
    assert client.request("GET", "/../app.py")[0] == client.request("GET", "/static/app.js")[0] == 404
    assert "does not hold" in client.ask("walk", WALK, corpus=str(write("One. Two.")))
    target = write("untouched", "target.txt")
    assert (client.upload(b"One. Two.", name=str(target))[0], target.read_text()) == (200, "untouched")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "^mine.txt needs at least two sentences"),
        (b"caf\xe9 au lait", "^mine.txt is not utf-8 text.*the Encoding field"),
        (b"\0\1\2", "^mine.txt is not text"),
        (b"\x89gram\r\n\0 cut short", "^mine.txt is damaged"),
        (gzip.compress(b"a" * (MAX_UPLOAD + 1)), "^mine.txt unpacks to over 20 MB"),
    ],
    ids=["empty", "latin-1", "binary", "damaged", "bomb"],
)
def test_bad_uploads(client, content, message):
    status, text = client.upload(content)
    assert status == 400
    assert re.search(message, text)


def test_uploads_are_bounded(client):
    assert client.upload(None, **{"Content-Length": str(MAX_UPLOAD + 1)})[0] == 413

    def add(number):
        return json.loads(client.upload(f"Text {number}. It ends.".encode())[1])["opening"]

    used, unused = add(0), add(1)
    for number in range(2, UPLOADS_KEPT + 1):
        client.ask("walk", WALK | used)
        add(number)
    assert "steps" in client.ask("walk", WALK | used)
    assert "does not hold" in client.ask("walk", WALK | unused)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"order": 6}, "Bad order"), ({"steps": 10**9}, "Bad steps"), ({"k": 0}, "k must"), ({"forced": "a b"}, "white")],
)
def test_bad_questions(client, changes, message):
    assert message in client.ask("walk", WALK | changes)


def test_a_busy_port_and_a_missing_file():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run("explore", "--no-browser", "--port", taken.getsockname()[1])
    missing = run("explore", "missing.txt", "--no-browser", "--port", 0)
    assert (busy.returncode, busy.stdout, missing.returncode, missing.stdout) == (1, "", 1, "")
    assert "choose another with --port" in busy.stderr
    assert "no file 'missing.txt'" in missing.stderr
