// Elements, colours, numbers, the address and the page's own data.
const byId = (id) => document.getElementById(id);

// A string goes in as text, never as markup.
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const COLOURS = theme("colours").split(" ");
const nthColour = (index) => COLOURS[index % COLOURS.length];

// Gives an element the colour that its style calls --colour.
function coloured(made, colour) {
  made.style.setProperty("--colour", colour);
  return made;
}

const swatch = (colour) => coloured(element("span", "swatch"), colour);

// [label, text] pairs, as two columns.
const factList = (pairs) => element("dl", "facts", ...pairs.flatMap(([label, text]) => [element("dt", "", label), element("dd", "", text)]));

// [label, text, small print] for each headline figure.
const tiles = (figures) =>
  element("dl", "tiles", ...figures.map(([label, text, note = ""]) => element("div", "panel", element("dt", "", label), element("dd", "", text, element("small", "", note)))));

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const threeDigits = formatter({ maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });

function figure(number) {
  const size = Math.abs(number);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return number.toExponential(1);
  return size >= 1000 ? whole(number) : threeDigits(number + 0);
}

const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${Number((100 * share).toFixed(1))}%`);

function duration(seconds) {
  if (seconds < 120) return `${threeDigits(seconds < 10 ? seconds : Math.round(seconds))} s`;
  return seconds < 7200 ? `${Number((seconds / 60).toFixed(seconds < 600 ? 1 : 0))} min` : `${Number((seconds / 3600).toFixed(1))} h`;
}

// What the address keeps through a reload, as in #step=12.
// Browsers refuse more than about 100 changes in 30 seconds, so those beyond a burst are put off.
const ADDRESS_BURST = 30;
const ADDRESS_MS = 500;
const address = {
  kept: new URLSearchParams(location.hash.slice(1)),
  paidUntil: 0,
  get: (name) => address.kept.get(name),
  // A null drops its name.
  set(values) {
    for (const [name, value] of Object.entries(values)) value == null ? this.kept.delete(name) : this.kept.set(name, value);
    // A notebook's frame has no address.
    if (this.timer || location.protocol === "about:" || `${this.kept}` === location.hash.slice(1)) return;
    this.paidUntil = Math.max(this.paidUntil, performance.now()) + ADDRESS_MS;
    const write = () => {
      this.timer = null;
      history.replaceState(null, "", `#${this.kept}`);
    };
    const wait = this.paidUntil - performance.now() - ADDRESS_BURST * ADDRESS_MS;
    if (wait > 0) this.timer = setTimeout(write, wait);
    else write();
  },
};
addEventListener("hashchange", () => (address.kept = new URLSearchParams(location.hash.slice(1))));

async function pageText() {
  const letters = atob(byId("data").textContent);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

const pageData = async () => JSON.parse(await pageText());
