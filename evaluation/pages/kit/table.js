// A table that scrolls by itself where it is too wide. A cell is text or an element.
// `numbers` lists the columns to set right. With `onPick(row)`, each row's first cell is a button.
function table(headings, rows, { numbers = [], onPick } = {}) {
  const cells = (tag, texts) => texts.map((text, column) => element(tag, numbers.includes(column) ? "number" : "", text ?? ""));
  const body = rows.map(([first, ...rest], index) => {
    if (!onPick) return element("tr", "", ...cells("td", [first, ...rest]));
    const row = element("tr", "pickable", ...cells("td", [element("button", "link", first), ...rest]));
    row.onclick = () => onPick(index);
    return row;
  });
  const head = element("thead", "", element("tr", "", ...cells("th", headings)));
  return element("div", "table", element("table", "", head, element("tbody", "", ...body)));
}

// Marks one row of a `table`, or none for -1, and scrolls the table, but never the page, to it.
function markRow(made, index) {
  const [old, row] = [made.querySelector("[aria-current]"), made.querySelector("tbody").rows[index]];
  if (row === old) return;
  old?.removeAttribute("aria-current");
  if (!row) return;
  row.setAttribute("aria-current", "true");
  const heading = made.querySelector("thead").offsetHeight;
  made.scrollTop = Math.min(Math.max(made.scrollTop, row.offsetTop + row.offsetHeight - made.clientHeight), row.offsetTop - heading);
}
