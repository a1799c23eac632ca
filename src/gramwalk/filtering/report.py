"""A page for choosing a cut-off. It needs no other file, and runs no script."""

from html import escape

from gramwalk import markup
from gramwalk.filtering.summary import Band, Summary, spelled

STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
th { text-align: left; font-weight: normal; opacity: .7; padding-right: 1.5rem; }
.band { display: grid; grid-template-columns: 11rem 6rem 5rem 1fr; gap: 1rem; align-items: center; }
.band span { text-align: right; font-variant-numeric: tabular-nums; }
.heading, figcaption { opacity: .7; font-size: .875rem; }
.bar { height: 1.1rem; background: #3b82c4; }
.partly { background: linear-gradient(90deg, #3b82c4, #999); }
.dropped { background: #999; }
figure { margin: .75rem 0 1rem; padding-left: 1rem; border-left: 3px solid #8886; }
code { white-space: nowrap; }
blockquote { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
"""


def page_of(summary: Summary) -> str:
    option = "--max-perplexity" if summary.ranked_by == "perplexity" else "--max-difference"
    heading = "".join(f"<span>{escape(label)}</span>" for label in summary.heading)
    lows = [-float("inf"), *(band.high for band in summary.bands)]
    rows = summary.histogram()
    chart = "".join(_bar(summary, *band) for band in zip(summary.bands, lows, rows, strict=False))
    samples = "".join(
        f"<h3>{escape(row[0].capitalize())}</h3>{_samples(band)}"
        for band, row in zip(summary.bands, rows, strict=True)
        if band.samples
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Documents by {summary.ranked_by}</title>
<style>{STYLE}</style>
<h1>Documents by {summary.ranked_by}</h1>
{markup.table(summary.readable().items())}
<h2>Distribution</h2>
<p>Lower is closer to the model's text. Find the last band whose samples you would keep, and pass its bound as
<code>{option}</code>, or its share so far, as a fraction, as <code>--keep</code>. Grey bands were dropped.</p>
<div class="band heading">{heading}</div>
{chart}
<h2>Samples</h2>
{samples}
</html>
"""


def _bar(summary: Summary, band: Band, low: float, row: tuple[str, ...]) -> str:
    bound = float("inf") if summary.bound is None else summary.bound
    fate = "dropped" if low > bound else "partly" if band.high > bound else ""
    width = band.documents / max(other.documents for other in summary.bands)
    cells = "".join(f"<span>{escape(cell)}</span>" for cell in row[:3])
    return f'<div class="band">{cells}<div class="bar {fate}" style="width: {width:.1%}"></div></div>'


def _samples(band: Band) -> str:
    return "".join(
        f'<figure><blockquote dir="auto">{escape(text)}</blockquote>'
        f"<figcaption>{spelled(score)} · {escape(place)}</figcaption></figure>"
        for place, score, text in band.samples
    )
