// The page beside the game. It shows advice only while its server vouches for it.
const STATES = {
  waiting: "Waiting",
  thinking: "Thinking",
  advice: "Up to date",
  unreadable: "No advice here",
  over: "Run ended",
  silent: "Not connected",
};
const SILENCE = "The game or the command has stopped. This page goes on by itself when it is back.";
// The server holds a request until it has news, so the next may follow at once.
const PAUSE_MS = 20;

const trend = floorChart("Chance of winning so far", { height: 130 });
byId("side").append(trend.element);
let edition = "";

function showNews({ state, text = "", advice, position, chances = [], progress = 0, edition: latest = "" }) {
  byId("progress").value = progress;
  if (latest && latest === edition) return;
  edition = latest;
  byId("status").dataset.edition = edition;
  Object.assign(byId("status"), { hidden: false, className: `panel ${state}` });
  byId("state").textContent = state === "advice" && text ? "As last saved" : STATES[state];
  byId("cause").textContent = state === "thinking" && advice ? "This is a first look." : text;
  showAdvice(advice, position);
  trend.element.hidden = chances.length < 2;
  trend.set([{ colour: theme("blue"), points: chances }]);
}

// A hidden tab asks nothing, so what it holds may be from long ago.
document.onvisibilitychange = () => showNews({ state: "waiting" });
showNews({ state: "waiting" });
follow(() => `news?edition=${edition}`, showNews, () => showNews({ state: "silent", text: SILENCE }), { everyMs: PAUSE_MS });
