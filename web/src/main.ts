/** Waits for the server, and connects the session to the panels. */

import "./styles/base.css";
import "./styles/ring.css";
import "./styles/panels.css";
import "./styles/narrow.css";
import { ask, type Description, type Pair, type Position, type Start } from "./api";
import { byId, input, reducedMotion, say } from "./dom";
import * as format from "./format";
import { KChart, TimeChart } from "./panels/charts";
import { Controls } from "./panels/controls";
import {
  hideArithmetic,
  type Point,
  refreshArithmetic,
  showArithmetic,
  showExamples,
  type WordActions,
} from "./panels/inspector";
import { Options } from "./panels/options";
import { acceptOwnText } from "./panels/own-text";
import { showHeldOut, showSteps, tellStory } from "./panels/texts";
import { type ArcActions, Ring } from "./ring/ring";
import { Session } from "./session";
import { readAddress, writeAddress } from "./settings";

const POLL = 30; // ms

const complain = (error: Error) => say(byId("notice"), error.message);

async function whenReady(): Promise<Start> {
  for (;;) {
    const start = await ask("start", null);
    if (start.state === "ready") return start;
    if (start.state === "compiling") {
      say(byId("ring-message"), "Compiling the engine for this machine. This takes some seconds, on first use only.");
    }
    await new Promise((resume) => setTimeout(resume, start.state === "compiling" ? 10 * POLL : POLL));
  }
}

function ringIfPossible(words: WordActions, arcs: ArcActions): Ring | undefined {
  try {
    const ring = new Ring(words, arcs);
    say(byId("ring-message"), "");
    return ring;
  } catch {
    byId("canvas").hidden = true;
    say(byId("ring-message"), "The 3D ring needs WebGL, which this browser does not offer. Everything else works.");
    return undefined;
  }
}

function run({ corpora, max_upload }: Start): void {
  let model: Description | undefined;
  let history = ["<s>"];

  const settings = readAddress(corpora[0].opening);
  settings.paused ||= reducedMotion.matches;
  const session: Session = new Session(settings, {
    settings(changed) {
      controls.show(changed);
      writeAddress(changed);
    },
    model: showModel,
    curve: (curve) => kChart.setCurve(curve),
    position: showPosition,
    busy(isBusy) {
      document.body.dataset.waiting = String(isBusy);
    },
    error: complain,
    isHeld: () => options.isAimedAt || document.querySelector("dialog[open]") !== null,
  });

  const explain = (pair: Pair, at: Point) => showArithmetic({ ...session.settings, ...pair }, at).catch(complain);
  const quote = (pair: Pair) => showExamples({ ...session.settings, ...pair }, !!model?.has_counts).catch(complain);
  const words: WordActions = {
    take: (word) => session.take(word),
    explain: (word, at) => word !== "<s>" && explain({ history, word, as_bigram: false }, at),
    quote: (word) => quote({ history, word, as_bigram: false }),
  };
  const ring = ringIfPossible(words, { explain, quote, leave: hideArithmetic });
  const options = new Options(words);
  const controls = new Controls(session, corpora);
  const timeChart = new TimeChart();
  const kChart = new KChart((k) => session.change({ smoothing: "add-k", k }));

  function showModel(description: Description): void {
    const { info, held_out, has_counts } = description;
    model = description;
    controls.showModel(description);
    showHeldOut(held_out, session.settings.held_out);
    byId("held-out").textContent = format.perplexity(held_out?.perplexity);
    byId("vocabulary").textContent = format.count(info.vocabulary_size);
    byId("legend-backoff").hidden = info.order < 3 || info.smoothing === "add-k";
    timeChart.setHeldOut(held_out?.perplexity ?? null);
    kChart.setModel(info.k && held_out ? [info.k, held_out.perplexity] : null, has_counts);
  }

  function showPosition(position: Position, isNew: boolean): void {
    const { steps, cursor, live_perplexity } = position;
    history = cursor.history;
    say(byId("notice"), "");
    showSteps(steps, isNew);
    if (steps.length || isNew) tellStory(steps.at(-1));
    byId("live").textContent = format.perplexity(live_perplexity);
    byId("tokens").textContent = cursor.tokens ? format.count(cursor.tokens) : "–";
    say(byId("hidden-words"), position.ring.hidden ? `${format.count(position.ring.hidden)} rarer words hidden` : "");
    options.show(position);
    refreshArithmetic(isNew);
    timeChart.show(cursor.tokens, live_perplexity, isNew);
    ring?.show(position, isNew, session.settings.paused ? 1 : session.settings.speed);
  }

  byId("search").addEventListener("input", () => session.find(input("search").value));
  byId("held-out-text").addEventListener("input", () => session.change({ held_out: input("held-out-text").value }));
  byId("restore").addEventListener("click", () => session.change({ held_out: null }));
  acceptOwnText(max_upload, (card) => controls.open(card));
  session.start();
}

whenReady().then(run).catch(complain);
