// The whole game at a glance: its chapters and key moments, as tables and marks, and its charts.
const GAME_CHART_HEIGHT = 104;
const MAX_PHONE_COLUMNS = 4;

class Story {
  // `seek(step)` follows the slider's marks and the charts, and `visit(step)` the tables.
  constructor(seek, visit) {
    Object.assign(this, { seek, visit, game: null, charts: [], chapters: [], moments: [] });
  }

  // For a new game, or one that has grown.
  follow(game) {
    if (game !== this.game || game.revision !== this.revision) this.listAll(game);
    Object.assign(this, { game, revision: game.revision });
    const marks = [...this.chapters.map((each) => this.mark(each, "chapter")), ...this.moments.map((each) => this.mark(each, "moment"))];
    byId("marks").replaceChildren(...marks);
    const charts = game.allCharts();
    if (charts.length !== this.charts.length || charts.some(([title], at) => title !== this.charts[at].heading.textContent)) {
      this.charts = charts.map(([title]) => this.newChart(title));
      byId("charts").replaceChildren(...this.charts.map((chart) => chart.element));
    }
    charts.forEach(([, lines], at) => this.charts[at].set(lines, { from: 0, to: game.last }));
  }

  newChart(title) {
    const scale = title === WIN_CHANCE ? { yFormat: percent, low: 0, high: 1 } : { low: 0 };
    return new Chart({ title, height: GAME_CHART_HEIGHT, xName: "step", onPick: (x) => this.seek(Math.round(x)), ...scale });
  }

  listAll(game) {
    const columns = [...game.columns];
    [this.chapters, this.moments] = [game.allChapters(), game.allMoments()];
    const chapterRow = ({ title, cells }) => [title, ...columns.map((column) => cells.get(column))];
    const momentRow = ({ step, text, seat }) => [`${step}`, element("span", "", ...(game.sides[seat] ? [swatch(game.sides[seat].colour)] : []), text)];
    this.list("chapters", [game.header.chapter_name ?? "Chapter", ...columns], chapterRow);
    this.list("moments", ["Step", "Key moment"], momentRow);
  }

  list(kind, headings, rowOf) {
    const [section, items] = [byId(kind), this[kind]];
    const scrolled = section.firstChild?.scrollTop;
    section.hidden = !items.length;
    section.replaceChildren(table(headings, items.map(rowOf), { stacks: headings.length > MAX_PHONE_COLUMNS, onPick: (row) => this.visit(items[row].step) }));
    section.firstChild.scrollTop = scrolled;
  }

  mark({ step, title, text, seat }, kind) {
    const mark = Object.assign(element("span", kind), { title: title ?? text, onclick: () => this.seek(step) });
    mark.style.left = `${(100 * step) / Math.max(this.game.last, 1)}%`;
    return coloured(mark, this.game.sides[seat]?.colour ?? "var(--ink)");
  }

  // Marks where a step is, and returns its chapter.
  show(step) {
    const [chapter, moment] = [this.chapters, this.moments].map((items) => lastUpTo(items, step, (each) => each.step));
    markRow(byId("chapters").firstChild, chapter);
    markRow(byId("moments").firstChild, moment);
    for (const chart of this.charts) chart.setCursor(step);
    return this.chapters[chapter];
  }

  // The step of the next mark forwards (1) or backwards (-1), or else that end of the game.
  next(step, way) {
    const ahead = [...this.chapters, ...this.moments].map((each) => way * (each.step - step)).filter((distance) => distance > 0);
    return step + way * Math.min(...ahead);
  }
}
