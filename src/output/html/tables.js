
// Tables: sorting, filtering, bars, and folding long ones.

const FOLDED_ROWS = 12;
const names = new Intl.Collator("en", { numeric: true });

// Moments in nanoseconds have more digits than a Number keeps.
function sortKey(cell) {
  const text = cell.dataset.v;
  if (text === undefined) return cell.classList.contains("null") ? null : cell.textContent;
  return /^-?\d+$/.test(text) ? BigInt(text) : Number(text);
}

// Unknown values come last in either direction.
function compareKeys(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a === "string" || typeof b === "string") return direction * names.compare(String(a), String(b));
  return direction * ((a > b) - (a < b));
}

function styleColumn(heading, cells) {
  const isBar = heading.classList.contains("bar");
  const most = Math.max(...cells.map((cell) => Number(cell.dataset.v ?? 0)));
  for (const cell of cells) {
    cell.classList.add(...heading.classList);
    if (isBar && most > 0) cell.style.setProperty("--share", `${(100 * (cell.dataset.v ?? 0)) / most}%`);
    if (cell.textContent.length > 20) cell.title = cell.textContent;
    if (["verdict", "gate"].includes(heading.textContent)) cell.dataset.verdict = cell.textContent;
  }
}

function enliven(grid) {
  const table = grid.querySelector("table");
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const view = { order: rows, text: "", isFolded: true };
  const more = element("button", { className: "more" });

  const show = () => {
    const matching = view.order.filter((row) =>
      [...row.cells].some((cell) => cell.textContent.toLowerCase().includes(view.text)),
    );
    table.tBodies[0].replaceChildren(...(view.isFolded ? matching.slice(0, FOLDED_ROWS) : matching));
    table.classList.toggle("nested", view.order === rows && !view.text);
    more.hidden = matching.length <= FOLDED_ROWS;
    more.textContent = view.isFolded ? `Show all ${matching.length} rows` : "Show fewer";
  };

  // Clicks go through the likelier direction, the other, and back to the order of the report.
  const sortBy = (heading, column) => {
    const turns = heading.classList.contains("label") ? ["ascending", "descending"] : ["descending", "ascending"];
    const next = turns[turns.indexOf(heading.ariaSort) + 1] ?? null;
    for (const other of headings) other.ariaSort = other === heading ? next : null;
    const keys = new Map(rows.map((row) => [row, sortKey(row.cells[column])]));
    const direction = next === "ascending" ? 1 : -1;
    view.order = next ? [...rows].sort((a, b) => compareKeys(keys.get(a), keys.get(b), direction)) : rows;
    show();
  };

  headings.forEach((heading, column) => {
    const cells = rows.map((row) => row.cells[column]);
    styleColumn(heading, cells);
    const isUnknown = rows.length > 0 && cells.every((cell) => cell.classList.contains("null"));
    for (const cell of [heading, ...cells]) cell.hidden = isUnknown;
    const onclick = () => sortBy(heading, column);
    heading.replaceChildren(element("button", { textContent: heading.textContent, onclick }));
  });
  for (const row of rows) row.style.setProperty("--depth", Math.min(row.dataset.depth ?? 0, 24));
  more.onclick = () => {
    view.isFolded = !view.isFolded;
    show();
  };
  const filter = searchBox("Filter rows", () => {
    view.text = filter.value.toLowerCase();
    show();
  });
  if (rows.length > FOLDED_ROWS) grid.after(element("div", { className: "tools" }, more, filter));
  show();
  table.classList.toggle("tight", grid.scrollWidth > grid.clientWidth);
}

document.querySelectorAll(".grid").forEach(enliven);
