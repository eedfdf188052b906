// The position in words: the ending, a card for each side with its move, and the game's own facts.
// An env that has no words for its actions gives their numbers.
const moveWords = (name) => (/^-?\d[\d.,e +-]*$/.test(name) ? `Action ${name}` : name);

function topMoves({ top = [], pick = 0 }) {
  // Version 1 of the format lists equal moves apart.
  const merged = new Map();
  for (const [name, chance] of top) merged.set(name, Math.min(chance + (merged.get(name) ?? 0), 1));
  return [...merged].sort((a, b) => b[1] - a[1]).map(([name, chance]) => {
    const row = element("li", name === top[pick]?.[0] ? "played" : "", element("span", "action", moveWords(name)), element("span", "chance", percent(chance)));
    row.style.setProperty("--chance", `${100 * chance}%`);
    row.title = name;
    return row;
  });
}

// A move, and whatever its player thought of it.
function choice(move) {
  const { name = "", top = [], pick = 0, line = [], win_chance: chance, value } = move;
  const worth = chance != null ? [WIN_CHANCE, percent(chance)] : value != null && [valueName(move), figure(value)];
  const parts = [
    pick >= top.length && element("p", "move", moveWords(name)),
    top.length && element("p", "caption", move.top_name ?? "The policy's probabilities"),
    top.length && element("ol", "", ...topMoves(move)),
    worth && element("p", "value", worth[0], element("b", "", worth[1])),
    line.length && element("p", "line", element("span", "muted", "Main line:"), ...line.map((ply, at) => element("span", "ply", at ? ` \u2192 ${ply}` : ` ${ply}`))),
  ];
  return element("div", "choice", ...parts.filter(Boolean));
}

function seatCard({ label, colour, note, player, isOwn }, move, facts, isIdle) {
  const who = move.player ?? [player, note].filter(Boolean).join(", ");
  const heading = element("h2", "", element("span", "side", label), element("span", "player", who));
  const card = element("section", "seat panel", heading, factList(Object.entries(facts)), choice(move));
  card.classList.toggle("policy", Boolean(move.top?.length));
  card.classList.toggle("own", isOwn);
  card.classList.toggle("idle", isIdle);
  return coloured(card, colour);
}

// The env's own figures stand in for a reason, where the game gives none.
function showEnding({ summary, reason = "", returns, stats = {} }, sides) {
  const figures = Object.entries(stats).map(([name, value]) => `${name.replaceAll("_", " ")} ${value.toLocaleString("en")}`);
  const paid = returns.map((total, seat) => `${sides.length > 1 ? `${sides[seat].name}: ` : ""}return ${figure(total)}`);
  byId("summary").textContent = summary;
  byId("reason").textContent = reason;
  byId("stats").textContent = reason ? "" : [...paid, ...figures].join(" \u00b7 ");
}

// The text of a picture that is nothing else, which a phone would draw too small.
function wordsOf(shapes) {
  return shapes.every((shape) => shape.at(-1) === "mono") ? shapes.map(([, , , text]) => text).join("\n") : "";
}

function showPanel(game, at, chapter) {
  const { latest, moves, facts, seats } = game.steps[at];
  const cards = game.sides.map((side, seat) => {
    const [move = {}, isIdle] = [latest[seat], !moves.includes(latest[seat])];
    // Someone else's move does not linger under the side's own player.
    return seatCard(side, isIdle && move.player ? {} : move, seats[seat] ?? {}, isIdle);
  });
  byId("seats").replaceChildren(...cards);
  byId("position").hidden = !chapter && !Object.keys(facts).length;
  byId("position").replaceChildren(element("h2", "", chapter?.title ?? ""), factList(Object.entries(facts)));
  byId("words").textContent = wordsOf([...game.shapesAt(at)]);
  byId("words").hidden = !byId("words").textContent;
  byId("ending").hidden = !game.ending || at < game.last;
  if (game.ending) showEnding(game.ending, game.sides);
}
