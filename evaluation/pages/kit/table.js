const ROW_LEAD = 28;

// A table that scrolls by itself where it is too wide. A cell is text or an element.
// `numbers` lists the columns to set right. With `onPick(row)`, each row's first cell is a button.
// On a phone, a table that `stacks` has each row as a paragraph, with its cells labelled.
function table(headings, rows, { numbers = [], onPick, stacks = false } = {}) {
  const cells = (tag, texts) =>
    texts.map((text, column) => {
      const cell = element(tag, numbers.includes(column) ? "number" : "", text ?? "");
      if (stacks && column) cell.dataset.label = headings[column];
      return cell;
    });
  const body = rows.map(([first, ...rest], index) => {
    if (!onPick) return element("tr", "", ...cells("td", [first, ...rest]));
    const row = element("tr", "pickable", ...cells("td", [element("button", "link", first), ...rest]));
    row.onclick = () => onPick(index);
    return row;
  });
  const head = element("thead", "", element("tr", "", ...cells("th", headings)));
  return element("div", stacks ? "table stacks" : "table", element("table", "", head, element("tbody", "", ...body)));
}

// Marks one row of a `table`, or none for -1, and scrolls the table, but never the page, to it.
function markRow(made, index) {
  const [old, row] = [made.querySelector("[aria-current]"), made.querySelector("tbody").rows[index]];
  if (row === old) return;
  old?.removeAttribute("aria-current");
  if (!row) return;
  row.setAttribute("aria-current", "true");
  // Under a reader's hand it moves only if it must. Otherwise the row comes near the top.
  const top = row.offsetTop - made.querySelector("thead").offsetHeight;
  const least = row.offsetTop + row.offsetHeight - made.clientHeight;
  made.scrollTop = made.matches(":hover, :focus-within") ? Math.min(Math.max(made.scrollTop, least), top) : top - ROW_LEAD;
}
