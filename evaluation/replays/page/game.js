// A replay, read a line at a time. evaluation/replays/schema.py describes the lines.
// Here a scene is a step like any other.
const LIMITS = { charts: 12, lines: 16, chapters: 1000, columns: 12, moments: 1000 };
// A game that tells no moments has its rewards as those, if they are this rare.
const MAX_REWARD_MOMENTS = 40;
const MIN_STEPS_PER_REWARD = 3;
const REWARDS = "Reward so far";
const WIN_CHANCE = "Chance of winning";
const valueName = (move) => move.value_name ?? "Return that the policy expects";

// A Map's entry, which is made if there is room for it.
function entry(map, key, limit, make) {
  if (!map.has(key) && map.size < limit) map.set(key, make());
  return map.get(key);
}

// By title, each chart's lines. A line's key is a seat or a name.
class Series extends Map {
  // A level that `holds` stays as it is until the next.
  add(title, key, step, level, holds) {
    const lines = entry(this, title, LIMITS.charts, () => new Map());
    const points = lines && entry(lines, key, LIMITS.lines, () => []);
    if (!points) return;
    const [since, held] = points.at(-1) ?? [];
    if (holds && since < step - 1) points.push([step - 1, held]);
    points.push([step, level]);
  }
}

class Game {
  constructor() {
    Object.assign(this, { header: null, sides: [], steps: [], ending: null, lines: 0, shapes: [] });
    // What the game tells, what its players thought, and what stands in where it tells nothing.
    Object.assign(this, { levels: new Series(), chapters: new Map(), columns: new Set(), moments: [] });
    Object.assign(this, { values: new Series(), rewards: new Series(), episodes: [], payments: [] });
    // It rises whenever the tables change.
    this.revision = 0;
  }

  read(text) {
    for (const line of text.split("\n").filter(Boolean)) {
      const record = JSON.parse(line);
      if (this.lines++ === 0) this.start(record);
      else if (record.type === "ending") Object.assign(this, { ending: record, revision: this.revision + 1 });
      else this.add(record);
    }
    return this;
  }

  start(header) {
    const { players, sides = [], you } = (this.header = header);
    this.sides = players.map((player, seat) => {
      const { name, colour, note } = sides[seat] ?? { name: players.length > 1 ? `Seat ${seat}` : "Player", colour: nthColour(seat) };
      return { name, label: seat === you && players.length > 1 ? `${name} (you)` : name, colour, note, player, isOwn: seat === you };
    });
  }

  add({ type, drawing, moves = [], rewards = [], story }) {
    const [step, before] = [this.steps.length, this.steps.at(-1)];
    for (const shape of drawing?.new ?? []) this.shapes.push(shape);
    // By seat: its newest move, and all that it has been paid.
    const latest = before ? [...before.latest] : [];
    for (const move of moves) {
      latest[move.seat] = move;
      const value = move.win_chance ?? move.value;
      if (value != null) this.values.add(move.win_chance == null ? valueName(move) : WIN_CHANCE, move.seat, step, value, false);
    }
    const paid = this.sides.map((_, seat) => (before?.paid[seat] ?? 0) + (rewards[seat] ?? 0));
    if (!before || rewards.length) paid.forEach((total, seat) => this.rewards.add(REWARDS, seat, step, total, true));
    if (rewards.length && this.payments.length <= MAX_REWARD_MOMENTS) this.revision += this.payments.push({ step, rewards });
    if (!before || before.endsEpisode) this.revision += this.episodes.push(step);
    const [facts, seats] = [story?.facts ?? before?.facts ?? {}, story?.seats ?? before?.seats ?? []];
    const endsEpisode = type === "step" && !moves.length;
    this.steps.push({ drawing: drawing ?? before.drawing, moves, latest, paid, facts, seats, endsEpisode });
    if (story) this.tell(step, story);
  }

  tell(step, { charts = {}, chapters = {}, moments = [] }) {
    for (const [title, levels] of Object.entries(charts)) {
      for (const [key, level] of Array.isArray(levels) ? levels.entries() : Object.entries(levels)) this.levels.add(title, key, step, level, true);
    }
    for (const [title, cells] of Object.entries(chapters)) {
      const chapter = entry(this.chapters, title, LIMITS.chapters, () => ({ step, title, cells: new Map() }));
      for (const [column, text] of Object.entries(cells)) {
        if (this.columns.size < LIMITS.columns) this.columns.add(column);
        chapter?.cells.set(column, text);
      }
      this.revision++;
    }
    for (const [text, seat] of moments.slice(0, LIMITS.moments - this.moments.length)) this.revision += this.moments.push({ step, text, seat });
  }

  get last() {
    return this.steps.length - 1;
  }

  // Each has a step, a title and cells.
  allChapters() {
    if (this.chapters.size || this.episodes.length < 2) return [...this.chapters.values()];
    return this.episodes.slice(0, LIMITS.chapters).map((step, at) => ({ step, title: `Episode ${at + 1}`, cells: new Map() }));
  }

  // Each has a step, a text and perhaps a seat.
  allMoments() {
    const isUntold = !this.moments.length && !this.chapters.size && this.payments.length <= Math.min(MAX_REWARD_MOMENTS, this.last / MIN_STEPS_PER_REWARD);
    const said = (reward, seat) => (reward ? [`${this.sides.length > 1 ? this.sides[seat].name : "Reward"} ${reward > 0 ? "+" : ""}${figure(reward)}`] : []);
    const paid = this.payments.filter(({ step }) => !this.ending || step < this.last);
    const told = isUntold ? paid.map(({ step, rewards }) => ({ step, text: rewards.flatMap(said).join(", ") })) : this.moments;
    return this.ending ? [...told, { step: this.last, text: `${this.ending.summary} ${this.ending.reason ?? ""}`.trim() }] : told;
  }

  // [title, lines], with each line as `Chart.set` takes it.
  allCharts() {
    const charts = (series, holds) =>
      [...series].map(([title, lines]) => [
        title,
        [...lines].map(([key, points], index) => {
          const side = typeof key === "number" ? this.sides[key] : null;
          const rest = holds ? [[this.last, points.at(-1)[1]]] : [];
          return { name: side?.label ?? `${key}`, colour: side?.colour ?? this.spareColour(index), points: [...points, ...rest] };
        }),
      ]);
    return [...charts(this.levels.size ? this.levels : this.rewards, true), ...charts(this.values, false)];
  }

  // For a line that is no side's. With one side, nothing can be mistaken for its colour.
  spareColour(index) {
    const taken = this.sides.map(({ colour }) => colour);
    const spare = COLOURS.filter((colour) => !taken.includes(colour));
    const usable = taken.length === 1 ? [...taken, ...spare] : spare;
    return usable[index % usable.length] ?? theme("ink");
  }

  *shapesAt(step) {
    const { runs } = this.steps[step].drawing;
    for (let at = 0; at < runs.length; at += 2) yield* this.shapes.slice(runs[at], runs[at] + runs[at + 1]);
  }
}
