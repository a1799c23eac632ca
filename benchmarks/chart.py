"""Draw docs/ratios.svg from the figures in docs/benchmarks.md."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"

# Each bar's label, and how its row in the tables begins.
BARS = {
    "Text to a model (lmplz + build_binary)": "Large text to a model",
    "The same in 500 MB": "Large text at `--memory 500M`",
    "Text to ARPA (lmplz)": "Large text to ARPA",
    "ARPA to a model (build_binary)": "Large ARPA to a model",
    "Scoring a batch, two threads (kenlm)": "`score_batch`, large, two",
    "Scoring a batch, one thread (kenlm)": "`score_batch`, large, one",
    "Scoring a sentence a call (kenlm)": "`score`, large",
    "Filtering 1 GB of JSONL (a script over kenlm)": "`filter`, 1 GB",
    "Pruning (kaldingram)": "`prune`, Penn",
    "Generating (markovify)": "`generate`, small, temperature 1 ",
    "Printing every word's score (query)": "`query`, printing",
    "pyctcdecode (with kenlm)": "pyctcdecode",
    "Scoring a word a call (kenlm)": "`BaseScore`, .gram",
}


def ratio_of(opening: str, page: str) -> float:
    result = re.search(rf"^\| {re.escape(opening)}.*", page, re.MULTILINE)[0].split(" | ")[3]
    figure = float(re.match(r"[\d.]+", result)[0])
    return 1 / figure if result.endswith("of its time") else figure


def main() -> None:
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    ratios = [ratio_of(opening, page) for opening in BARS.values()]
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gramwalk"})
    axes = Figure((8, 4.4), layout="constrained").subplots()
    colours = ["#3b82c4" if ratio >= 1 else "#d9663b" for ratio in ratios]
    bars = axes.barh(list(BARS), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.{1 if ratio >= 1 else 2}f}×" for ratio in ratios], padding=4)
    axes.set(xscale="log", xlim=(0.4, 2 * max(ratios)), xlabel="times the peer's speed")
    axes.set_xticks([0.5, 1, 2, 5, 10, 20, 50], ["0.5×", "1×", "2×", "5×", "10×", "20×", "50×"])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.figure.savefig(DOCS / "ratios.svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))


if __name__ == "__main__":
    main()
