// Follows a run that is training, and shows its games one after another.
// How long a game's last position stands before the next game starts.
const LAST_POSITION_MS = 2500;
// In steps a second. A time-lapse is not slowed below this.
const SLOW_PACE = 5;

function resultWords({ result, opponents }, isOver) {
  if (!result) return isOver ? "Cut off" : "Playing\u2026";
  const outcome = result.outcome ? (result.outcome > 0 ? "Won" : "Lost") : opponents.length ? "Not won" : `Return ${figure(result.return)}`;
  const rivals = opponents.length ? ` against ${opponents.join(", ")}` : "";
  return opponents.length || !result.reason ? outcome + rivals : result.reason.split(". ")[0];
}

class GamesView {
  constructor() {
    this.player = new Player();
    this.player.isLive = true;
    // By number: each game as far as it has arrived. `wanted` is on its way, and `shown` is in the player.
    Object.assign(this, { games: new Map(), listed: [], wanted: Number(address.get("game")) || 0, shown: 0, restingSince: null });
  }

  get query() {
    return { game: this.wanted, lines: this.games.get(this.wanted)?.lines ?? 0 };
  }

  show({ games: listed, game: number, lines, fault, ending }) {
    Object.assign(this, { listed, isOver: Boolean(ending) });
    if (lines) {
      this.games.set(number, (this.games.get(number) ?? new Game()).read(lines));
      if (number === this.shown) this.player.refresh();
    }
    for (const known of this.games.keys()) if (known !== this.shown && !this.entry(known)) this.games.delete(known);
    this.want(this.next());
    const stride = this.entry(this.shown)?.stride;
    const lapse = stride > 1 ? `This game is a time-lapse: one step in ${stride}, and each key moment.` : "";
    const none = ending ? "No game was played while this page was open." : "The first game is on its way.";
    setText("note", fault ? `The games cannot be shown: ${fault}` : listed.length ? lapse : none);
  }

  entry(number) {
    return this.listed.find((each) => each.number === number);
  }

  // Whoever has paused, or gone back, keeps the game that they are looking at.
  next() {
    const { player, wanted, shown } = this;
    const newest = this.listed.at(-1)?.number ?? wanted;
    if (wanted !== shown || !shown) return this.entry(wanted) ? wanted : newest;
    const isDone = player.isPlaying && player.step === player.game.last && (player.game.ending || !this.entry(shown));
    this.restingSince = isDone ? (this.restingSince ?? performance.now()) : null;
    return isDone && !this.isOver && performance.now() - this.restingSince > LAST_POSITION_MS ? newest : shown;
  }

  want(number) {
    this.wanted = number;
    const game = this.games.get(number);
    if (number !== this.shown && game?.steps.length) this.open(number, game);
    this.list();
  }

  open(number, game) {
    const isReturn = !this.shown && number === Number(address.get("game")) && address.get("step") !== null;
    const step = isReturn ? addressStep() : 0;
    // A time-lapse is faster than life, but not by its whole stride.
    game.lifelike ??= game.header.pace;
    game.header.pace = Math.max(game.lifelike / Math.sqrt(this.entry(number).stride), Math.min(game.lifelike, SLOW_PACE));
    Object.assign(this, { shown: number, restingSince: null });
    document.body.classList.add("has-game");
    address.set({ game: number });
    this.player.open(game, step);
    this.player.setPlaying(!isReturn);
  }

  pick(number) {
    this.want(number);
    byId("viewer").scrollIntoView({ block: "nearest" });
  }

  // Once the run is over, only the games that have arrived can be watched.
  list() {
    const listed = this.listed.toReversed();
    const rows = listed.map((entry) => [`Game ${entry.number}`, element("span", "", resultWords(entry, this.isOver), element("small", "muted", entry.policy))]);
    const onPick = (row) => this.pick(listed[row].number);
    setChild("played", rows.length ? table(["Game", "Result"], rows, { onPick }) : element("div"));
    if (!rows.length) return;
    byId("played").querySelectorAll("button").forEach((button, row) => (button.disabled = this.isOver && !this.games.has(listed[row].number)));
    markRow(byId("played").firstChild, listed.findIndex(({ number }) => number === this.shown));
  }
}

const [runView, gamesView] = [new RunView(), new GamesView()];
const pageName = Math.random().toString(36).slice(2);

function newsPath() {
  const query = { ...gamesView.query, curves: runView.news?.curves ?? 0 };
  // The run plays games only while somebody can see them, and at its end waits only for those it has not told.
  if (document.hidden) query.hidden = 1;
  if (!runView.news?.ending) query.page = pageName;
  return `news?${new URLSearchParams(query)}`;
}

function showNews(news) {
  const isResumed = runView.news && news.launch !== runView.news.launch;
  if (news.ending || isResumed) fetch(`goodbye?page=${pageName}`, { keepalive: true }).catch(() => {});
  if (isResumed) {
    address.set({ game: null, step: null });
    location.reload();
    return false;
  }
  runView.show(news);
  gamesView.show(news);
}

follow(newsPath, showNews, (seconds) => runView.showSilence(seconds), { whileHidden: true });
