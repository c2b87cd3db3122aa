"use strict";
// The findings table: search, filters, sorting and paging.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");
const details = JSON.parse(byId("details").textContent);

const table = (() => {
  const FIRST_PAGE = 20, NEXT_PAGE = 100, PRINTED = 100;
  const list = byId("list");
  const headings = [...list.tHead.rows[0].cells];
  const bodies = [...list.tBodies, ...byId("near").content.children];
  const rows = bodies.map((body, rank) => {
    const texts = [...body.rows[0].cells].map((cell) => cell.textContent);
    const record = Number(body.dataset.record);
    return { cells: [], similar: [], range: "", ...details.rows[record], body, rank, record, texts, priority: texts[0].toLowerCase() };
  });
  const collator = new Intl.Collator("en", { numeric: true });
  const asRun = { holds: (row) => row.priority !== "added", total: null };
  let selection = asRun, limit = FIRST_PAGE, column = 0, direction = 1, matches = [];

  const isFigure = (at) => headings[at].classList.contains("figure");
  const figure = (text) => parseFloat(text.replaceAll(",", "")) || 0;

  function compare(a, b) {
    if (column === 0) return a.rank - b.rank;
    if (column === 1) return a.record - b.record;
    if (isFigure(column)) return figure(a.texts[column]) - figure(b.texts[column]);
    return collator.compare(a.texts[column], b.texts[column]);
  }

  function filter() {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const [priority, side, role] = ["priority", "side", "role"].map((id) => byId(id).value);
    const folded = byId("fold").checked;
    return (row) =>
      (!priority || row.priority === priority) &&
      (!side || row.side === side) &&
      (!role || row.tested === (role === "tested")) &&
      // A search looks inside the shifts too.
      (words.length ? words.every((word) => searchable(row).includes(word)) : !(folded && row.shift));
  }

  function searchable(row) {
    if (!row.text) {
      const text = [...row.texts, ...row.cells, row.body.rows[1].textContent].join(" ").toLowerCase();
      row.text = `${text} ${text.replaceAll(",", "")}`; // 1840 finds 1,840.00
    }
    return row.text;
  }

  function describe(shown, held) {
    const parts = [];
    if (!held) parts.push("No rows passed the thresholds.");
    else if (!matches.length) parts.push("No findings match the search and filters.");
    else parts.push(`Showing ${grouped(shown)} of ${grouped(matches.length)} findings.`);
    if (matches.length < held) parts.push(`${grouped(held - matches.length)} more are filtered out.`);
    if (selection !== asRun) parts.push("A threshold has been moved: tested rows only, with the priorities of this run.");
    if (selection.total > held) parts.push(`A rerun would flag ${grouped(selection.total - held)} more, which this file does not list.`);
    return parts.join(" ");
  }

  function draw(most = limit) {
    const held = rows.filter(selection.holds);
    matches = held.filter(filter()).sort((a, b) => direction * compare(a, b));
    const shown = matches.slice(0, most);
    list.replaceChildren(list.tHead, ...shown.map((row) => row.body));
    byId("showing").textContent = describe(shown.length, held.length);
    byId("more").hidden = shown.length === matches.length;
  }

  function restart() {
    limit = FIRST_PAGE;
    draw();
  }

  headings.forEach((heading, at) => heading.firstChild.addEventListener("click", () => {
    direction = at === column ? -direction : isFigure(at) ? -1 : 1;
    headings[column].removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    column = at;
    restart();
    heading.firstChild.focus();
  }));
  for (const id of ["search", "priority", "side", "role", "fold"]) byId(id).addEventListener("input", restart);
  byId("more").addEventListener("click", () => {
    const first = matches[limit];
    limit += NEXT_PAGE;
    draw();
    first.body.querySelector("button").focus({ preventScroll: true });
  });

  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...document.querySelectorAll("details:not([open])")];
    closed.forEach((fold) => (fold.open = true));
    draw(Math.max(limit, PRINTED));
  });
  addEventListener("afterprint", () => {
    closed.forEach((fold) => (fold.open = false));
    draw();
  });

  draw();
  list.className = "paged";
  return {
    find: (record) => rows.find((row) => row.record === record),
    neighbour: (row, step) => matches.includes(row) ? matches[matches.indexOf(row) + step] : undefined,
    // `wanted` has `holds(row)` and the `total` that a rerun would flag; null is the run itself.
    select(wanted) {
      selection = wanted ?? asRun;
      draw();
    },
  };
})();
