"""One tab of the explorer: working its controls, and checking what it shows."""

from itertools import combinations

import numpy as np
import pytest

# The corners of each label's box, which is rotated.
LABEL_CORNERS = """labels => labels.filter((label) => !label.hidden).map((label) => {
  const matrix = new DOMMatrix(getComputedStyle(label).transform), [w, h] = [label.offsetWidth, label.offsetHeight];
  return [[0, 0], [w, 0], [w, h], [0, h]].map(([x, y]) => matrix.transformPoint({ x, y })).map(({ x, y }) => [x, y]);
})"""


class Tab:
    def __init__(self, page):
        self.page = page

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def settle(self):
        self.page.wait_for_selector("body[data-waiting=false]", timeout=120_000)

    def set(self, selector, value):
        control = self[selector]
        if control.evaluate("control => control.tagName") == "SELECT":
            control.select_option(value)
        else:
            control.fill(str(value))
            control.blur()
        self.settle()

    def click(self, selector):
        self[selector].click()
        self.settle()

    def step(self, times):
        self["#step"].evaluate(f"button => {{ for (let time = 0; time < {times}; time++) button.click(); }}")
        self.settle()

    def words(self):
        return self["#generated"].text_content().split()

    def figure(self, name):
        return float(self[f"#{name}"].text_content().replace(",", ""))

    def bars(self, kind):
        values = [
            float(text.strip("<%")) / 100 for text in self[f"#options li:visible .values .{kind}"].all_text_contents()
        ]
        return dict(zip(self["#options li:visible .word"].all_text_contents(), values, strict=True))

    def assert_figures_are(self, textbook, held_out):
        log10s, history = [], []
        for word, classes in self["#generated .token"].evaluate_all(
            "all => all.map(t => [t.textContent, t.className])"
        ):
            if "drawn" in classes:
                log10s.append(np.log10(float(textbook.probability(word, history))))
            history = [word] if word == "<s>" else [*history, word]
        tokens = sum(len(line.split()) + 1 for line in held_out)
        assert self.figure("live") == pytest.approx(10 ** -np.mean(log10s), abs=0.006, rel=1e-5)
        assert self.figure("held-out") == pytest.approx(10 ** (-sum(map(textbook.score, held_out)) / tokens), abs=0.006)
        assert (self.figure("vocabulary"), self.figure("tokens")) == (len(textbook.words), len(log10s))

    def assert_labels_are_readable(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        boxes, ring = np.array(self["#labels button"].evaluate_all(LABEL_CORNERS)), self["#ring"].bounding_box()
        assert self["#labels button:visible"].count() == len(boxes) > 30
        assert (boxes >= 0).all() and (boxes <= [ring["width"], ring["height"]]).all()
        assert not [pair for pair in combinations(boxes, 2) if overlap(*pair)]


def overlap(first, second):
    """Two rectangles are apart if the direction of one of their sides separates them."""
    sides = [box[corner] - box[0] for box in (first, second) for corner in (1, 3)]
    return all(max(first @ side) > min(second @ side) and max(second @ side) > min(first @ side) for side in sides)
