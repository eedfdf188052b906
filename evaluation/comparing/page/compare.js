// Runs side by side: their final scores, their curves, and what differs between them.
const { result, isRate, tables, charts, captions } = await pageData();
const { settings } = result;
const [scores, differences] = tables;
const scoreText = isRate ? percent : figure;
const colours = new Map(settings.map(({ name }, place) => [name, nthColour(place)]));
// At first, only as many as there are colours.
const shown = new Set(settings.slice(0, COLOURS.length).map(({ name }) => name));
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// All of them share one scale.
function intervalBars() {
  const seedScores = ({ runs }) => runs.map(({ score }) => score).filter(Number.isFinite);
  const [low, high] = extent(settings.flatMap((setting) => [...seedScores(setting), ...(setting.ci95 ?? [])]));
  const share = (value) => (100 * (value - low)) / (high - low);
  const mark = (kind, from, to) => {
    const made = element("span", kind);
    made.style.left = `${share(from)}%`;
    if (to !== undefined) made.style.width = `${share(to) - share(from)}%`;
    made.title = to === undefined ? scoreText(from) : `${scoreText(from)} to ${scoreText(to)}`;
    return made;
  };
  return settings.map((setting) => {
    if (setting.score === undefined) return element("div");
    const range = setting.ci95 ? [mark("range", ...setting.ci95)] : [];
    return element("div", "interval", ...range, ...seedScores(setting).map((score) => mark("seed", score)), mark("mean", setting.score));
  });
}

function settingRow(setting, row, bar) {
  const cells = Object.fromEntries(scores.columns.map((column, at) => [column, row[at]]));
  const box = Object.assign(element("input"), { type: "checkbox", checked: shown.has(setting.name), title: "Show its curves" });
  box.onchange = () => {
    box.checked ? shown.add(setting.name) : shown.delete(setting.name);
    drawCharts();
  };
  const facts = [
    plural(Number(cells.seeds), "seed"),
    `${compact(setting.steps)} steps in ${duration(setting.seconds)}`,
    cells.against && `against ${cells.against}`,
    !isRate && cells["win rate"] && `${cells["win rate"]} won`,
  ];
  const interval = cells["95% interval"] ? `95% interval ${cells["95% interval"]}` : "";
  const verdict = cells["beside the first"] ? `Beside the first: ${cells["beside the first"]}` : "";
  const name = element("div", "", element("label", "", box, cells.setting), element("small", "", facts.filter(Boolean).join(" · ")));
  const score = element("div", "", element("b", "", cells[result.measure]), element("span", "muted", interval), element("small", "", verdict));
  return coloured(element("div", "setting", name, score, bar), colours.get(setting.name));
}

const plots = charts.map(({ title, isRate, bySteps, byTime }) => {
  const style = { height: 240, yFormat: isRate ? percent : figure };
  return [
    [new Chart({ title: `${title}, by steps`, xName: "steps", ...style }), bySteps],
    [new Chart({ title: `${title}, by training time`, xFormat: duration, ...style }), byTime],
  ];
});

function drawCharts() {
  for (const [chart, lines] of plots.flat()) {
    const chosen = lines.filter(({ name }) => shown.has(name));
    chart.set(chosen.map((line) => ({ ...line, colour: colours.get(line.name), dots: line.points.length < 4 })), { from: 0 });
  }
}

function runRows({ name, runs }) {
  return runs.map(({ path, seed, steps, seconds, finished, score, ci95 }) => [
    element("span", "", swatch(colours.get(name)), path),
    String(seed),
    score === undefined ? "" : scoreText(score),
    ci95?.map(scoreText).join(" to ") ?? "",
    `${whole(steps)}${finished ? "" : ", unfinished"}`,
    duration(seconds),
  ]);
}

const runCount = settings.reduce((count, { runs }) => count + runs.length, 0);
byId("title").textContent = document.title;
byId("count").textContent = `${plural(runCount, "run")} of ${plural(settings.length, "setting")}`;
byId("notes").append(...result.notes.map((note) => element("p", "warning", note)));
byId("notes").hidden = !result.notes.length;
byId("scores-title").textContent = scores.title;
byId("scores").append(...intervalBars().map((bar, at) => settingRow(settings[at], scores.rows[at], bar)));
byId("scores-caption").textContent = captions.scores;
byId("charts").append(...plots.map((pair) => element("div", "columns", ...pair.map(([chart]) => chart.element))));
byId("bands").textContent = captions.bands;
if (differences) byId("settings").append(element("h2", "", differences.title), table(differences.columns, differences.rows));
byId("settings").hidden = !differences;
const runColumns = ["run", "seed", result.measure, "95% interval over games", "steps", "time"];
byId("runs").append(table(runColumns, settings.flatMap(runRows), { numbers: [1, 2, 3, 4, 5] }));
drawCharts();
