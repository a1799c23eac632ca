/** Live perplexity over time, and held-out perplexity against k. */

import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Curve } from "../api";
import { byId, cssColour, say } from "../dom";
import * as format from "../format";

const HEIGHT = 190;
const KEPT_POINTS = 400;

function chart(id: string, xLabel: string, x: uPlot.Scale, xAxis: uPlot.Axis, series: uPlot.Series[]): uPlot {
  const target = byId(id);
  const line = { stroke: cssColour("edge"), width: 1 };
  const font = `12px ${getComputedStyle(target).fontFamily}`;
  const axis = { stroke: cssColour("muted"), grid: line, ticks: line, font, labelFont: font };
  const options: uPlot.Options = {
    width: target.clientWidth,
    height: HEIGHT,
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, ...x } },
    axes: [
      { ...axis, size: 28, label: xLabel, labelSize: 18, ...xAxis },
      { ...axis, size: 54 },
    ],
    series: [{}, ...series],
  };
  const plot = new uPlot(options, [[], ...series.map(() => [])], target);
  new ResizeObserver(() => plot.setSize({ width: target.clientWidth, height: HEIGHT })).observe(target);
  return plot;
}

const lineIn = (colour: string, dash: number[] = []): uPlot.Series => {
  return { stroke: cssColour(colour), width: 2, dash, spanGaps: true, points: { show: false } };
};

const dotIn = (colour: string, fill: string, size: number): uPlot.Series => {
  return { stroke: cssColour(colour), points: { show: true, size, width: 2, fill } };
};

export class TimeChart {
  private points: [tokens: number, perplexity: number][] = [];
  private heldOut: number | null = null;
  private readonly plot = chart(
    "time-chart",
    "tokens generated",
    { range: (_, __, last) => [0, Math.max(last ?? 0, 20)] },
    {},
    [lineIn("current"), lineIn("word", [6, 5])],
  );

  setHeldOut(perplexity: number | null): void {
    this.heldOut = perplexity;
  }

  show(tokens: number, live: number | null, isNew: boolean): void {
    if (isNew) this.points = [];
    if (live !== null && tokens !== this.points.at(-1)?.[0]) this.points.push([tokens, live]);
    if (this.points.length > KEPT_POINTS) this.thin(tokens);
    const ticks = [0, ...this.points.map(([tick]) => tick), Math.max(tokens + 1, 20)];
    this.plot.setData([ticks, [null, ...this.points.map(([, value]) => value), null], ticks.map(() => this.heldOut)]);
    const figures = `Live perplexity ${format.perplexity(live)} against held-out ${format.perplexity(this.heldOut)}`;
    byId("time-chart").ariaLabel = `${figures}, after ${format.count(tokens)} tokens`;
  }

  /** Keep half as many points, evenly spread, so that an endless walk takes no more memory. */
  private thin(tokens: number): void {
    const columns = this.points.map(([tick]) => Math.floor((tick / tokens) * (KEPT_POINTS / 2)));
    this.points = this.points.filter((_, index) => columns[index] !== columns[index - 1]);
  }
}

export class KChart {
  private curve: Curve | null = null;
  private current: [k: number, perplexity: number] | null = null;
  private readonly plot = chart(
    "k-chart",
    "k",
    { distr: 3, range: [0.001, 10] },
    { splits: [0.001, 0.01, 0.1, 1, 10], values: ["0.001", "0.01", "0.1", "1", "10"] },
    [lineIn("word"), dotIn("marker", "transparent", 17), dotIn("current", cssColour("current"), 9)],
  );

  constructor(choose: (k: number) => void) {
    byId("best-k").addEventListener("click", () => choose(Number(byId("best-k").dataset.k)));
  }

  setCurve(curve: Curve | null): void {
    this.curve = curve;
    this.draw();
  }

  /** `current` is the model on show, if it is on the curve. */
  setModel(current: [k: number, perplexity: number] | null, hasCounts: boolean): void {
    this.current = current;
    const key = current ? "The circle marks the best k, and the dot yours." : "For add-k. The circle marks the best k.";
    say(byId("k-note"), hasCounts ? key : "A saved model has no counts, so other values of k cannot be tried.");
    this.draw();
  }

  private draw(): void {
    const { ks, perplexities, best } = this.curve ?? { ks: [], perplexities: [], best: 0 };
    const [bestK, least] = [ks[best], perplexities[best]];
    const dot = (point: number[] | null): uPlot.AlignedData => [point?.slice(0, 1) ?? [], point?.slice(1) ?? []];
    const bestPoint = bestK && least ? [bestK, least] : null;
    this.plot.setData(uPlot.join([[ks, perplexities], dot(bestPoint), dot(bestPoint && this.current)]));
    byId("best-k").dataset.k = bestK ? format.k(bestK) : "";
    say(byId("best-k"), bestK ? `Use the best k, ${format.k(bestK)}` : "");
    byId("k-chart").ariaLabel = bestK ? `Lowest at k = ${format.k(bestK)}: ${format.perplexity(least)}` : "No curve";
  }
}
