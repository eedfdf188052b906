// A turn's lines, a choice's options, or a deck against a fight.
const HISTOGRAM_ROWS = 10;

const tenths = (number) => (Math.round(10 * number) / 10 + 0).toFixed(1).replace("-", "\u2212");
const signed = (number) => (Math.round(10 * number) > 0 ? "+" : "") + tenths(number);
const asPoints = (share) => tenths(100 * share);
const points = (share) => signed(100 * share);
// Only a certainty reads as 100%.
const chance = (share) => (share > 0.999 && share < 1 ? ">99.9%" : percent(share));
const span = (format, [low, high]) => (format(low) === format(high) ? "" : `${format(low)} to ${format(high)}`);
const bracketed = (format, interval) => element("small", "", span(format, interval) && `(${span(format, interval)})`);
const withRange = (format, value, interval) => [format(value), bracketed(format, interval)];
const labelled = (label, className, ...content) => element("div", className, element("dt", "", label), element("dd", "", ...content));
const notesList = (notes) => element("ul", "notes", ...notes.map((note) => element("li", "", note)));

// Where each option stands against the best, on one scale for all.
function gapDrawer(options) {
  const [low, high] = extent(options.flatMap(({ behind, behind_ci95 }) => [behind, ...behind_ci95]), 0, 0.01);
  const place = (behind) => (100 * (high - behind)) / (high - low);
  const part = (name, from, to) => {
    const made = element("span", name);
    Object.assign(made.style, { left: `${place(from)}%`, width: to == null ? "" : `${place(to) - place(from)}%` });
    return made;
  };
  return ({ behind, behind_ci95: [least, most] }) =>
    labelled(
      `${asPoints(behind)} points behind`,
      "gap",
      element("div", "whisker", part("range", most, least), part("zero", 0), part("dot", behind)),
      bracketed(asPoints, [least, most]),
    );
}

function optionFigures(option, kind) {
  const { hp_loss, hp_loss_ci95, fight_win_chance, fight_ci95, win_chance, ci95 } = option;
  return [
    hp_loss != null && labelled("HP lost", "", ...withRange(tenths, hp_loss, hp_loss_ci95)),
    fight_win_chance != null && labelled("Wins the fight", "", ...withRange(chance, fight_win_chance, fight_ci95)),
    kind !== "fight" && labelled("Wins the run", "", ...withRange(chance, win_chance, ci95)),
  ].filter(Boolean);
}

// A change is coloured only where its interval leaves out zero.
function withChange(text, format, change, [low, high], isGainGood) {
  const mood = low > 0 || high < 0 ? (change > 0 === isGainGood ? "good" : "bad") : "muted";
  return [`${text} `, element("b", mood, format(change)), bracketed(format, [low, high])];
}

function fightRow({ encounter, win_rate, ci95, hp_loss, hp_loss_ci95, damage, change }) {
  const wins = change ? withChange(chance(win_rate), points, change.win_rate, change.ci95, true) : withRange(chance, win_rate, ci95);
  const losses = change ? withChange(tenths(hp_loss), signed, change.hp_loss, change.hp_loss_ci95, false) : withRange(tenths, hp_loss, hp_loss_ci95);
  const dealt = damage != null ? [`${whole(100 * damage)}% of its HP taken`] : [];
  const gain = dealt.length && change ? withChange(dealt[0], points, change.damage, change.damage_ci95, true) : dealt;
  return [element("span", "", encounter, element("small", "", ...gain)), element("span", "", ...wins), element("span", "", ...losses)];
}

const fightsTable = (fights) => table(["Fight", "Wins", "HP lost"], fights.map(fightRow), { numbers: [1, 2] });

function optionCard(option, rank, { kind, choices }, drawGap) {
  const [isBest, isLine] = [rank === 0 && choices.length > 1, kind === "turn"];
  const steps = element("ol", "steps", ...option.steps.map((step) => element("li", "", step)));
  const tag = option.lethal ? "Lethal" : option.dies ? "You die" : isBest ? "Best" : option.tied ? "Too close to tell" : "";
  const name = element("div", "name", ...(tag ? [element("span", "tag", tag)] : []), isLine && option.steps.length ? steps : element("h2", "", kind === "fight" ? option.choice : capital(option.choice)));
  const figures = element("dl", "figures", ...optionFigures(option, kind), ...(rank ? [drawGap(option)] : choices.length > 1 ? [element("div", "gap")] : []));
  const card = element("li", `panel option${isLine ? " line" : ""}${rank ? (option.tied ? " tied" : "") : " best"}`, name, figures);
  const addsSteps = !isLine && option.steps.some((step) => !option.choice.toLowerCase().includes(step.toLowerCase()));
  if (addsSteps && option.steps.length > 1) name.after(element("p", "muted", option.steps.join(" \u2192 ")));
  const label = kind === "fight" ? "How it differs from the best" : "What it does to the fights to come";
  if (option.fights.some(({ change }) => change)) card.append(fold(`fights ${rank}`, label, fightsTable(option.fights), rank === 0 || kind === "fight"));
  return card;
}

function histogram(losses) {
  const [least, most] = [losses.reduce((a, b) => Math.min(a, b)), losses.reduce((a, b) => Math.max(a, b))];
  const width = [1, 2, 5, 10, 20, 50, 100].find((each) => (most - least) / each < HISTOGRAM_ROWS) ?? 1000;
  const first = Math.floor(least / width);
  const counts = Array(Math.floor(most / width) - first + 1).fill(0);
  for (const loss of losses) counts[Math.floor(loss / width) - first]++;
  const rows = counts.flatMap((count, at) => {
    const from = (first + at) * width;
    return [element("span", "", span(whole, [from, from + width - 1]) || whole(from)), meter(count / Math.max(...counts), "red"), element("span", "muted", percent(count / losses.length))];
  });
  return panel(`HP that this deck lost, in ${whole(losses.length)} fights`, element("div", "histogram", ...rows));
}

function adviceParts(advice) {
  const { kind, verdict, choices, fights, notes, defaults, left_out, hp_losses } = advice;
  const drawGap = gapDrawer(choices);
  const options = element("ol", "options", ...choices.map((option, rank) => optionCard(option, rank, advice, drawGap)));
  return [
    ...left_out.map((sentence) => element("p", "panel left-out", sentence)),
    // The options' own tags give a decision's verdict, and on a phone the best must be in view.
    ...(["turn", "choice"].includes(kind) ? [options, notesList([verdict])] : [element("p", "panel verdict", verdict), options]),
    hp_losses.length && histogram(hp_losses),
    kind !== "fight" && fights.length && panel("The fights to come, with your deck", fightsTable(fights)),
    defaults.length && notesList([`Assumed: ${defaults.join("; ")}.`]),
    notes.length && fold("notes", "What the figures mean", notesList(notes)),
  ].filter(Boolean);
}

function showAdvice(advice, position) {
  const place = position && `${capital(position.character)}, Ascension ${position.ascension}, floor ${position.floor}`;
  byId("title").textContent = advice?.title ?? place ?? "Sparring's advice";
  byId("advice").replaceChildren(...(advice ? adviceParts(advice) : []));
  byId("position").replaceChildren(...(position ? positionPanels(position) : []));
}

const floorChart = (title, more) => new Chart({ title, xName: "floor", xFormat: whole, yFormat: percent, low: 0, ...more });
