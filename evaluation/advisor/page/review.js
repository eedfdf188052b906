// A run's review: its chance floor by floor, and the choices and fights that cost most.
const FINDINGS_SHOWN = 5;

function finding(floor, what, cost, facts, pick) {
  const link = element("button", "link", `Floor ${floor}: ${what}`);
  link.onclick = () => pick(floor);
  return element("li", "", element("div", "name", link, element("b", "", `${points(-cost)} points`)), factList(facts));
}

function choiceFacts({ choice, win_chance, best, best_win_chance, cost_ci95, told_apart }) {
  const lost = span(asPoints, cost_ci95);
  return [["You chose", `${choice} (${chance(win_chance)})`], [told_apart ? "Better" : "Perhaps better", `${best} (${chance(best_win_chance)})`], ...(lost ? [["Lost", `${lost} points`]] : [])];
}

function fightFacts({ hp, hp_lost, died, expected_hp_lost, usual, win_rate, turn }) {
  return [
    ["You lost", `${hp_lost} of ${hp} HP${died ? ", and died" : ""}`],
    ["The agent", `${whole(expected_hp_lost)} HP (usually ${span(whole, usual) || whole(usual[0])})${win_rate < 1 ? `, and wins ${chance(win_rate)}` : ""}`],
    ...(turn ? [[`Turn ${turn.turn}`, turn.played], ["Better", turn.better]] : []),
  ];
}

function findingsPanel(title, colour, items, none) {
  const list = (some) => element("ol", "findings", ...some);
  const made = panel(title, items.length ? list(items.slice(0, FINDINGS_SHOWN)) : element("p", "muted", none));
  made.firstChild.prepend(swatch(theme(colour)));
  if (items.length > FINDINGS_SHOWN) made.append(fold(title, `${items.length - FINDINGS_SHOWN} more`, list(items.slice(FINDINGS_SHOWN))));
  return made;
}

const placeOf = ({ what, room }) => what || capital(room);

function floorsTable(floors, pick) {
  const rows = floors.map((floor) => [
    `${floor.floor}`,
    element("span", "", placeOf(floor), element("small", "", floor.changes.join(", "))),
    `${floor.hp}/${floor.max_hp}`,
    element("div", "", chance(floor.win_chance), meter(floor.win_chance, "blue")),
  ]);
  return table(["Floor", "What happened", "HP", "Chance"], rows, { numbers: [2, 3], onPick: (row) => pick(floors[row].floor) });
}

function floorDetails(floor, { choices, fights }) {
  const here = (each) => each.floor === floor.floor;
  const judged = (choice) => (choice.told_apart ? choiceFacts(choice) : [["You chose", `${choice.choice}. Nothing was clearly better.`]]);
  const facts = [["Chance", chance(floor.win_chance)], ["HP", `${floor.hp}/${floor.max_hp}`], ...fights.filter(here).flatMap(fightFacts), ...choices.filter(here).flatMap(judged)];
  return [element("h2", "", `Floor ${floor.floor}${placeOf(floor) && `: ${placeOf(floor)}`}`), factList(facts)];
}

function showReview(review) {
  const { title, goal, summary, floors, costliest_choices, costly_fights, notes } = review;
  const mistakes = costliest_choices.filter((each) => each.told_apart);
  const nearest = (number) => floors.reduce((one, other) => (Math.abs(other.floor - number) < Math.abs(one.floor - number) ? other : one));
  const details = element("section", "panel picked", element("p", "muted", "Pick a floor in a chart or the table."));
  const pick = (number) => {
    const floor = nearest(number);
    for (const chart of [chances, health]) chart.setCursor(floor.floor);
    details.replaceChildren(...floorDetails(floor, review));
  };
  const goTo = (number) => {
    pick(number);
    details.scrollIntoView({ block: "nearest" });
  };
  const chances = floorChart("Chance of winning", { height: 220, onPick: pick });
  const health = floorChart("HP", { height: 120, yFormat: whole, onPick: pick });
  byId("title").textContent = title;
  byId("about").textContent = floors.length ? goal : "";
  byId("advice").append(...(summary.length ? [element("section", "panel verdict", ...summary.map((sentence) => element("p", "", sentence)))] : []));
  byId("side").append(
    findingsPanel("Choices that cost most", "yellow", costliest_choices.map((each) => finding(each.floor, each.kind, each.cost, choiceFacts(each), goTo)), "No choice had a clearly better one."),
    findingsPanel("Fights that cost too much HP", "red", costly_fights.map((each) => finding(each.floor, each.encounter, each.cost, fightFacts(each), goTo)), "No fight cost clearly more than it should have."),
  );
  const rest = element("div", "rest", notesList(notes));
  byId("advisor").append(rest);
  if (!floors.length) return;
  byId("advice").append(chances.element, details, health.element);
  rest.prepend(element("section", "panel floors", element("h2", "", "Floor by floor"), floorsTable(floors, goTo)));
  const ring = (colour, label) => (each) => ({ x: each.floor, y: nearest(each.floor).win_chance, label: label(each), colour: theme(colour) });
  const acts = floors.filter((floor, at) => at && floor.act !== floors[at - 1].act).map(({ floor, act }) => ({ x: floor, label: `Act ${act}` }));
  const line = (key, colour, more) => ({ colour: theme(colour), points: floors.map((floor) => [floor.floor, floor[key]]), ...more });
  chances.set([line("win_chance", "blue")], { marks: [...acts, ...mistakes.map(ring("yellow", (each) => each.choice)), ...costly_fights.map(ring("red", (each) => each.encounter))] });
  health.set([line("max_hp", "muted", { dashed: true }), line("hp", "green")], { marks: acts });
}
