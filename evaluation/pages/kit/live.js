// Asks the page's own server for news again and again, through any break in the connection.
const POLL_MS = 500;
const REPLY_TIMEOUT_MS = 5000;

// `path()` gives each request's path and query. `onNews(news)` gets each reply, and ends the asking
// by returning false. `onSilence(seconds)` follows each failure, with the time since the first.
// A hidden tab asks nothing, so that its server can rest, unless `whileHidden`.
async function follow(path, onNews, onSilence, { everyMs = POLL_MS, whileHidden = false } = {}) {
  for (let failedAt = null; ; await new Promise((wake) => setTimeout(wake, everyMs))) {
    if (document.hidden && !whileHidden) continue;
    const news = await fetch(path(), { signal: AbortSignal.timeout(REPLY_TIMEOUT_MS) })
      .then((reply) => (reply.ok ? reply.json() : undefined))
      .catch(() => undefined);
    failedAt = news === undefined ? (failedAt ?? performance.now()) : null;
    if (failedAt !== null) onSilence((performance.now() - failedAt) / 1000);
    else if (onNews(news) === false) return;
  }
}
