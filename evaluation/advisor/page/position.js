// The position that the advice is for, so that a player can check it against the game.
const COST_SIGNS = { "-1": "X", "-2": "\u2013" };

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const panel = (title, ...children) => element("section", "panel", element("h2", "", title), ...children);
const chips = (names) => element("ul", "chips", ...names.map((name) => element("li", "", name)));

function meter(share, colour) {
  const made = coloured(element("div", "meter"), theme(colour));
  made.style.setProperty("--share", `${100 * share}%`);
  return made;
}

// What the player has opened stays open when the live page is drawn again.
const opened = new Map();
function fold(key, label, content, isOpen = false) {
  const made = element("details", "", element("summary", "", label), content);
  made.open = opened.get(key) ?? isOpen;
  made.firstChild.onclick = () => void opened.set(key, !made.open);
  return made;
}

const foldedPile = (name, { size, cards }) => fold(name, `${name} (${size})`, chips(cards));

function creature(name, { hp, max_hp, block, powers = [], intent, hits }, colour) {
  const body = element("span", "", element("span", "block", block ? `${block} block  ` : ""), `${hp}/${max_hp} HP`);
  const lines = [intent && element("p", hits ? "bad" : "muted", capital(intent)), powers.length && chips(powers)];
  return element("div", "creature", element("div", "name", element("h2", "", name), body), meter(hp / max_hp, colour), ...lines.filter(Boolean));
}

function fightPanels({ monsters, hand, energy, piles }) {
  const cards = hand.map(({ name, cost, type }) => element("li", type, element("b", "", COST_SIGNS[cost] ?? cost), name));
  const held = Object.entries(piles).filter(([, pile]) => pile.size);
  return [
    element("section", "panel monsters", ...monsters.map((monster) => creature(monster.name, monster, "red"))),
    panel(`Hand, with ${energy} energy`, element("ul", "chips hand", ...cards), ...held.map(([name, pile]) => foldedPile(`${capital(name)} pile`, pile))),
  ];
}

function heroPanel(position) {
  const { character, fight, gold, potions, relics, deck } = position;
  const facts = [["Stance", fight?.stance], ["Orbs", fight?.orbs.join(", ")], ["Gold", `${gold}`], ["Potions", potions.join(", ")], ["Relics", relics.join(", ")]];
  const hero = creature(capital(character), fight?.player ?? position, "green");
  return element("section", "panel hero", hero, factList(facts.filter(([, text]) => text)), foldedPile("Deck", deck));
}

const positionPanels = (position) => [...(position.fight ? fightPanels(position.fight) : []), heroPanel(position)];
