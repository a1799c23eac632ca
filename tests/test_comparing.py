"""Comparing models, and showing results in a notebook."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import SMOOTHERS, S, random_lines, run
from textbook import Textbook

import gramwalk
from gramwalk import GramwalkError

TRAIN, HELD_OUT = random_lines(0, 80, 30), random_lines(1, 15, 33)


def textbook_perplexity(*recipe):
    textbook = Textbook(TRAIN, *recipe)
    return 10 ** (-sum(map(textbook.score, HELD_OUT)) / sum(len(line.split()) + 1 for line in HELD_OUT))


def test_each_row_is_the_model_that_train_would_make(bytes_of):
    comparison = gramwalk.compare(iter(TRAIN), iter(HELD_OUT), [3, 1, 2])
    assert [trial[:2] for trial in comparison] == [(order, name) for order in (1, 2, 3) for name in SMOOTHERS]
    for trial in comparison:
        assert trial.perplexity == pytest.approx(textbook_perplexity(trial.order, trial.smoothing, trial.k or 1))
        assert trial.bytes == len(bytes_of(gramwalk.train(TRAIN, trial.order, trial.smoothing, k=trial.k)))
    assert comparison.best.perplexity_known == min(trial.perplexity_known for trial in comparison)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_best_k_beats_a_fine_grid(order):
    (trial,) = gramwalk.compare(gramwalk.count(TRAIN, 4), HELD_OUT, order, "add-k")
    assert trial.perplexity <= 1.0001 * min(textbook_perplexity(order, "add-k", k) for k in np.logspace(-3, 2, 41))


def test_the_command_prints_and_plots(write, tmp_path):
    arguments = "compare", write("\n".join(TRAIN)), "--held-out", write("\n".join(HELD_OUT), "held.txt")
    lines = run(*arguments, "--plot", tmp_path / "plot.svg").stdout.splitlines()
    assert (lines[0].split()[:4], len(lines)) == (["order", "smoothing", "k", "perplexity"], 28)
    assert "add-k, best k" in (tmp_path / "plot.svg").read_text()
    rows = json.loads(run(*arguments, "--orders", 2, 3, "--smoothing", "katz", "--json").stdout)
    assert [row["perplexity"] for row in rows] == pytest.approx([textbook_perplexity(n, "katz") for n in (2, 3)])
    assert "end it in .png" in run(*arguments, "--plot", tmp_path / "held.txt").stderr


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"order": 2}, "takes `orders`"),
        ({"orders": [0]}, "Each order"),
        ({"orders": []}, "nothing to compare"),
        ({"smoothers": "x"}, "no smoothing"),
    ],
)
def test_mistakes(options, complaint):
    with pytest.raises(GramwalkError, match=complaint):
        gramwalk.compare(S, S, **options)


def rows_of(shown):
    return list(ElementTree.fromstring(f"<div>{shown._repr_html_()}</div>").iter("tr"))


def cells_of(shown):
    return [[cell.text for cell in row] for row in rows_of(shown)]


def test_a_notebook_shows_tables(model, write):
    assert {"order": "3", "ngrams": "9  10  9"}.items() <= dict(cells_of(model)).items()
    assert dict(cells_of(model.evaluate(["the fox sat"])))["unknown words"] == "1 of 3 (33.3%)"
    assert cells_of(gramwalk.compare(S, S, 2, "katz"))[1][:2] == ["2", "katz"]
    assert cells_of(gramwalk.filter(model, write("a cat")))[0] == ["documents", "1"]


def test_an_explanation_is_coloured_by_surprise_and_its_text_stays_text(model):
    explanation = model.explain("the <b>&amp;")
    assert [row[0] for row in cells_of(explanation)] == ["token", "the", "<b>&amp;", "</s>"]
    depths = [float(row.get("style").split()[-1].rstrip(")")) for row in rows_of(explanation)[1:]]
    assert np.argsort(depths).tolist() == np.argsort([-token.log10 for token in explanation]).tolist()
    assert cells_of(model.explain("a " * 1200))[-1] == ["201 more"]
