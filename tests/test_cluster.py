"""A real Dask cluster on this machine, with a process for each worker."""

import json
import logging
import os
import signal

import pytest
from conftest import linux_only, random_lines, run
from distributed import Client, LocalCluster

import gramwalk
from gramwalk import GramwalkError, progress
from gramwalk.training import budget


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def corpus(write, tmp_path):
    for index in range(5):
        lines = random_lines(index, 300, 50 + 20 * index)
        write("".join(json.dumps({"text": line}) + "\n" for line in lines), f"corpus/{index}.jsonl")
    return tmp_path / "corpus"


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(budget, "BEST_SHARD", 700)


def killing_a_worker_during(stage, client):
    """A listener that kills one, at that stage's first result."""
    victims = []

    def listen(current, done, _):
        if (current, done) == (stage, 1) and not victims:
            victims.append(min(client.run(os.getpid).values()))
            os.kill(victims[0], signal.SIGKILL)

    client.wait_for_workers(2)
    return progress.listener.set(listen), victims


@pytest.mark.parametrize("options", [{"order": 4}, {"smoothing": "katz", "prune": [1, 1, 2], "max_words": 60}])
def test_the_model_is_the_same_and_the_client_reads_no_text(
    options, client, corpus, small_shards, bytes_of, monkeypatch
):
    expected = bytes_of(gramwalk.train(corpus, **options))
    monkeypatch.setattr("gramwalk.text.records.decoded", None)
    gramwalk.train(corpus, scheduler=client, out=corpus.parent / "out.gram", **options)
    assert (corpus.parent / "out.gram").read_bytes() == expected
    assert sorted(path.name for path in corpus.parent.iterdir()) == ["bytes.gram", "corpus", "out.gram"]


@linux_only
@pytest.mark.parametrize("stage", ["Reading", "Counting", "Smoothing", "Building the model"])
def test_a_killed_worker_changes_no_model(stage, client, corpus, small_shards, bytes_of):
    expected = bytes_of(gramwalk.train(corpus, 4))
    token, victims = killing_a_worker_during(stage, client)
    model = gramwalk.train(corpus, 4, scheduler=client, temp_dir=corpus.parent)
    progress.listener.reset(token)
    assert (len(victims), bytes_of(model)) == (1, expected)
    assert sorted(path.name for path in corpus.parent.iterdir()) == ["bytes.gram", "corpus"]


@linux_only
@pytest.mark.parametrize(("out", "cut", "stage"), [("a.jsonl", {}, "Scoring"), ("", {"keep": 0.4}, "Filtering")])
def test_filtering_is_the_same_even_if_a_worker_is_killed(out, cut, stage, client, corpus, tmp_path, monkeypatch):
    model = gramwalk.train(random_lines(9, 200, 40))

    def filtered(folder, **options):
        folder.mkdir()
        summary = gramwalk.filter(model, corpus, folder / out, **cut, **options)
        return summary, {path.name: path.read_bytes() for path in folder.iterdir()}

    expected = filtered(tmp_path / "local")
    monkeypatch.setattr("gramwalk.text.records.decoded", None)
    token, victims = killing_a_worker_during(stage, client)
    assert filtered(tmp_path / "cluster", scheduler=client) == expected
    progress.listener.reset(token)
    assert len(victims) == 1


def test_a_workers_error_reaches_the_user_and_leaves_nothing(client, corpus, write):
    write('{"text": "a"}\nbroken', "corpus/3.jsonl")
    with pytest.raises(GramwalkError, match=r"Line 2 of .*3.jsonl"):
        gramwalk.train(corpus, scheduler=client, out=write("before", "out.gram"))
    assert (corpus.parent / "out.gram").read_text() == "before"
    assert sorted(path.name for path in corpus.parent.iterdir()) == ["corpus", "out.gram"]


@pytest.mark.parametrize(("source", "complaint"), [(["a sentence"], "only files"), ("-", "cannot use a pipe")])
def test_workers_need_files(source, complaint, client):
    with pytest.raises(GramwalkError, match=complaint):
        gramwalk.train(source, scheduler=client)


@pytest.mark.parametrize("is_own", [False, True])
def test_the_command_by_address_or_on_its_own_cluster(is_own, client, corpus, bytes_of, tmp_path):
    scheduler = "local" if is_own else client.scheduler.address
    done = run("train", "corpus", "--out", "out.gram", "--scheduler", scheduler, "--threads", 2, cwd=tmp_path)
    assert [line.split()[0] for line in done.stderr.splitlines() if not line.startswith("Note")] == ["Wrote"]
    assert (tmp_path / "out.gram").read_bytes() == bytes_of(gramwalk.train(corpus))
