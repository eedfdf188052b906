// The run itself: its state, its figures and its curves. training/watching/dashboard.py sends them.
// A shorter silence is a hiccup, and a longer wait for an update is worth a word.
const UNREACHABLE_SECONDS = 3;
const IDLE_SECONDS = 15;
const MAX_DOTS = 30;
const CURVE_HEIGHT = 150;
const LINE_COLOURS = { training: nthColour(0), validation: nthColour(1), won: theme("green"), drawn: theme("muted"), lost: theme("red") };
const STATES = { training: "Training", finished: "Finished", stopped: "Stopped", failed: "Stopped by an error", reconnecting: "Reconnecting", unreachable: "Unreachable" };

// A screen reader repeats a status that is set again, and a selection is lost.
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// Changes the element's children only if their text differs, so that they can be selected and clicked.
function setChild(id, made) {
  if (byId(id).textContent !== made.textContent) byId(id).replaceChildren(made);
}

const bestFormat = (best) => (best.is_rate ? percent : figure);
const bestValue = (best) => bestFormat(best)(best.value);

// A mix of opponents has too long a name for a tile.
function bestDetail(best, isBrief) {
  const interval = best.interval ? `(95%: ${best.interval.map((end) => bestFormat(best)(end)).join(" to ")}) ` : "";
  const opponent = best.opponent && !(isBrief && best.opponent.includes(",")) ? ` against ${best.opponent}` : "";
  return `${interval}in ${whole(best.games)} games${opponent}, at ${compact(best.steps)} steps`;
}

class RunView {
  constructor() {
    Object.assign(this, { news: null, heardAt: null, runs: [], charts: new Map() });
  }

  show(news) {
    Object.assign(this, { news, heardAt: new Date() });
    if (news.runs) this.showRuns(news.runs);
    const { ending, progress } = news;
    const count = this.runs.length > 1 ? [`${this.runs.length} seeds`] : [];
    const resumed = news.resumed_at ? [`resumed at ${whole(news.resumed_at)} steps`] : [];
    setText("name", news.name);
    setText("subject", [news.about, ...count, ...resumed].join(" \u00b7 "));
    byId("bar").value = ending?.state === "finished" ? 1 : progress.share;
    this.setState(ending?.state ?? "training", ending ? this.endingWords() : this.trainingWords());
    setChild("figures", tiles(this.figures()));
    if (ending) this.showResult();
    else byId("result").replaceChildren();
  }

  showSilence(seconds) {
    if (this.news?.ending) return;
    if (seconds < UNREACHABLE_SECONDS) return this.setState("reconnecting", "");
    const since = this.heardAt ? `No answer since ${this.heardAt.toLocaleTimeString()}, and the figures are from then. ` : "";
    this.setState("unreachable", `${since}The connection is down, or the trainer was killed. This page keeps trying, and finds the run again if you resume it.`);
    if (this.news) this.showResult();
  }

  setState(state, detail) {
    byId("standing").dataset.state = state;
    setText("state", STATES[state]);
    setText("detail", detail);
    const lead = state === "training" ? `${Math.floor(100 * this.news.progress.share)}%` : STATES[state];
    document.title = `${lead} \u00b7 ${this.news?.name ?? "Sparring"}`;
  }

  trainingWords() {
    const { steps, stage, idle_seconds: idle } = this.news.progress;
    if (!steps) return "Waiting for the first update.";
    return [stage ? `Stage ${stage} of the curriculum.` : "", idle > IDLE_SECONDS ? `The last update was ${duration(idle)} ago.` : ""].join(" ").trim();
  }

  endingWords() {
    const { ending, progress } = this.news;
    const spent = `${whole(progress.steps)} steps and ${duration(progress.seconds)} of training`;
    if (ending.state === "finished") return `after ${spent}${progress.share < 1 ? ", having reached its target win rate" : ""}.`;
    const cause = ending.cause ? `: ${ending.cause.replace(/\.$/, "")}` : "";
    return `after ${spent}${cause}. Run it again to carry on from its last checkpoint.`;
  }

  // Of several seeds, the one whose best validation is highest.
  get leader() {
    return this.runs.filter(({ best }) => best).reduce((a, b) => (b.best.value > (a?.best.value ?? -Infinity) ? b : a), null);
  }

  showResult() {
    const best = this.leader?.best;
    const model = best ? [["Best validation", `${best.title} ${bestValue(best)} ${bestDetail(best)}`], ["Best model", best.path]] : [];
    setChild("result", factList([...model, ["Folder", this.news.folder]]));
  }

  figures() {
    const { progress, goal, ending } = this.news;
    const [seeds, best] = [this.runs.length, this.leader?.best];
    const limits = [goal.steps && `${compact(goal.steps * seeds)} steps`, goal.seconds && duration(goal.seconds * seeds)];
    const left = ending || progress.seconds_left == null ? "\u2013" : duration(Math.round(progress.seconds_left));
    return [
      ["Progress", `${Math.floor(100 * progress.share)}%`, `of ${limits.filter(Boolean).join(" or ")}`],
      ["Steps", whole(progress.steps), seeds > 1 ? "of all seeds" : ""],
      ["Time left", left, `${duration(progress.seconds)} trained`],
      ["Speed", progress.speed == null ? "\u2013" : compact(progress.speed), "steps a second"],
      best ? [`Best validation: ${best.title}`, bestValue(best), `${bestDetail(best, true)}${seeds > 1 ? ` of ${this.leader.name}` : ""}`] : ["Best validation", "\u2013", "none yet on enough games"],
    ];
  }

  showRuns(runs) {
    this.runs = runs;
    const titles = new Map(runs.flatMap(({ charts }) => charts.map((chart) => [chart.title, chart])));
    for (const [title, { is_rate: isRate }] of titles) {
      const scale = isRate ? { yFormat: percent, low: 0, high: 1 } : {};
      if (!this.charts.has(title)) this.charts.set(title, new Chart({ title, xName: "steps", height: CURVE_HEIGHT, ...scale }));
    }
    byId("curves").replaceChildren(...[...titles.keys()].map((title) => this.charts.get(title).element));
    for (const title of titles.keys()) this.drawChart(title);
    byId("seeds").hidden = runs.length < 2;
    const rows = runs.map(({ name, share, best }, at) => [element("span", "", swatch(nthColour(at)), name), `${Math.floor(100 * share)}%`, best ? bestValue(best) : ""]);
    byId("seeds").replaceChildren(table(["Seed", "Progress", "Best validation"], rows, { numbers: [1, 2] }));
  }

  // One run has all its lines. Of several seeds, each has one: the validation's, where there is one.
  drawChart(title) {
    const linesOf = (run) => run.charts.find((chart) => chart.title === title)?.lines ?? [];
    const plain = ({ steps, values }) => ({ points: steps.map((x, at) => [x, values[at]]), dots: steps.length <= MAX_DOTS });
    const banded = (line) => ({ ...plain(line), name: line.label, colour: LINE_COLOURS[line.label] ?? nthColour(0), band: line.low ? line.steps.map((x, at) => [x, line.low[at], line.high[at]]) : [] });
    const main = (lines) => lines.find(({ label }) => label === "validation") ?? lines[0];
    const [first, ...others] = this.runs;
    if (others.length) {
      const lines = this.runs.flatMap((run, at) => (linesOf(run).length ? [{ ...plain(main(linesOf(run))), name: run.name, colour: nthColour(at) }] : []));
      return this.charts.get(title).set(lines, { from: 0 });
    }
    const { best } = first;
    const isRanking = best && title.toLowerCase().startsWith(best.title.toLowerCase());
    const marks = isRanking ? [{ x: best.steps, y: best.value, label: "The best model", colour: theme("ink") }] : [];
    this.charts.get(title).set(linesOf(first).map(banded), { from: 0, marks });
  }
}
