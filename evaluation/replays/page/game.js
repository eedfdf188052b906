// A replay, read a line at a time. evaluation/replays/schema.py describes the lines.
class Game {
  constructor() {
    this.header = null;
    this.steps = [];
    this.ending = null;
    this.lines = 0;
    this.shapes = [];
  }

  read(text) {
    for (const line of text.split("\n").filter(Boolean)) {
      const record = JSON.parse(line);
      if (this.lines++ === 0) this.header = record;
      else if (record.type === "ending") this.ending = record;
      else this.add(record);
    }
    return this;
  }

  add({ drawing, moves = [], rewards = [] }) {
    const before = this.steps.at(-1);
    for (const shape of drawing?.new ?? []) this.shapes.push(shape);
    // By seat: its newest move, and all that it has been paid.
    const latest = before ? [...before.latest] : [];
    for (const move of moves) latest[move.seat] = move;
    const paid = this.header.players.map((_, seat) => (before?.paid[seat] ?? 0) + (rewards[seat] ?? 0));
    this.steps.push({ drawing: drawing ?? before.drawing, moves, latest, paid });
  }

  get last() {
    return this.steps.length - 1;
  }

  *shapesAt(step) {
    const { runs } = this.steps[step].drawing;
    for (let at = 0; at < runs.length; at += 2) yield* this.shapes.slice(runs[at], runs[at] + runs[at + 1]);
  }
}
