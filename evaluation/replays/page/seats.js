// A card for each seat: who plays it, its move and, for a policy, what else it thought of.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  // A string goes in as text, never as markup.
  made.append(...children);
  return made;
}

const percent = (chance) => (chance > 0 && chance < 0.001 ? "<0.1%" : `${(100 * chance).toFixed(1)}%`);

function topActions({ top = [], pick = 0 }) {
  return top.map(([name, chance], place) => {
    const row = element("li", place === pick ? "played" : "", element("span", "action", name), element("span", "chance", percent(chance)));
    row.style.setProperty("--chance", `${100 * chance}%`);
    row.title = name;
    return row;
  });
}

function seatCards(game, at) {
  const step = game.steps[at];
  return game.header.players.map((player, seat) => {
    const move = step.latest[seat] ?? {};
    const isPolicy = Boolean(game.steps.at(-1).latest[seat]?.top?.length);
    const value = move.value == null ? "" : `value ${figure(move.value)}`;
    const name = Object.assign(element("span", "player", player), { title: player });
    const place = game.header.players.length > 1 ? `seat ${seat}` : "";
    const card = element(
      "section",
      "seat",
      element("h2", "", name, element("span", "place", place), element("span", "value", value)),
      element("p", "move", move.name ?? ""),
      element("ol", "", ...topActions(move)),
    );
    card.classList.toggle("policy", isPolicy);
    card.classList.toggle("idle", !step.moves.includes(move));
    card.style.setProperty("--colour", seatColour(seat));
    return card;
  });
}
