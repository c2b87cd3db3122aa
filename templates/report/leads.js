"use strict";
// The list of leads: search, filters, sorting and paging.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");
const details = JSON.parse(byId("details").textContent);
const collator = new Intl.Collator("en", { numeric: true });

// Browsers break a line after a hyphen, so dates and codes such as PI-1034 are held together.
function keepWhole(part) {
  const texts = [...part.querySelectorAll("p, td, th, li")].flatMap((one) => [...one.childNodes]);
  for (const text of texts.filter((node) => node.nodeType === Node.TEXT_NODE)) {
    const pieces = text.data.split(/\b(\w{1,8}(?:-\d{1,10}){1,3})\b/);
    if (pieces.length > 1) text.replaceWith(...pieces.map((piece, at) =>
      at % 2 ? Object.assign(document.createElement("span"), { className: "whole", textContent: piece }) : piece));
  }
}

// Makes a table's headings sort it. `sort` gets a comparison of two table rows.
function sortable(headings, sort) {
  headings.forEach((heading, at) => heading.firstChild.addEventListener("click", () => {
    const was = heading.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : heading.classList.contains("figure");
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sort(({ cells: { [at]: a } }, { cells: { [at]: b } }) => (descending ? -1 : 1) *
      ("sort" in a.dataset ? a.dataset.sort - b.dataset.sort : collator.compare(a.textContent, b.textContent)));
  }));
}

const worklist = (() => {
  const FIRST_PAGE = 20, NEXT_PAGE = 100, PRINTED = 100;
  const list = byId("list"), body = list.tBodies[0];
  const leads = [...body.rows].map((row, at) => ({ ...details.leads[at], row, number: at + 1 }));
  let order = leads, matches = [], limit = FIRST_PAGE;

  // Each cell is a line, so that no phrase spans two. 1840 finds 1,840.00.
  function searchable(lead) {
    if (!lead.text) {
      const cells = lead.records.flatMap((record) => details.rows[record]);
      const text = [lead.row.cells[1].textContent, lead.row.cells[3].textContent, ...cells].join("\n").toLowerCase();
      const amounts = text.match(/\d[\d,]*\.\d+|\d+(,\d{3})+/g) ?? [];
      const plain = amounts.flatMap((amount) => [amount, amount.replaceAll(",", "")]);
      lead.text = [text, ...plain, ...plain.map((amount) => amount.replace(/\.0+$/, ""))].join("\n");
    }
    return lead.text;
  }

  // A whole word, code or number: 4 is not found in 14, 4.20 or 2025-4.
  function pattern(term, whole) {
    const text = term.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, " +");
    const sign = "[\\p{L}\\p{N}]", joint = /^[\d.,]+$/.test(term) ? "[-.,/:]" : "[-/]";
    return new RegExp(whole ? `(?<!${sign}${joint}?)${text}(?!${joint}?${sign})` : text, "u");
  }

  // The strictest reading that finds anything: one phrase, then whole terms, then parts of words.
  function search(among) {
    const typed = byId("search").value.toLowerCase().replace(/[“”]/g, '"').trim();
    const terms = [...typed.matchAll(/"([^"]+)"?|[^\s"]+/g)].map(([word, phrase]) => ({ word, phrase }));
    if (!terms.length) return among;
    const readings = [
      [pattern(typed, true)],
      terms.map(({ word, phrase }) => pattern(phrase ?? word, true)),
      terms.map(({ word, phrase }) => pattern(phrase ?? word, Boolean(phrase) || /^[\d.,]+$/.test(word))),
    ];
    for (const patterns of readings) {
      const found = among.filter((lead) => patterns.every((each) => each.test(searchable(lead))));
      if (found.length) return found;
    }
    return [];
  }

  function describe(shown) {
    const filters = ["priority", "test"].filter((id) => byId(id).value)
      .map((id) => `${id} ${byId(id).selectedOptions[0].text}`);
    if (byId("search").value.trim()) filters.push(`search ${byId("search").value.trim()}`);
    const count = matches.length ? `Showing ${grouped(shown)} of ${grouped(matches.length)} leads.` : "No lead matches.";
    const left = `${grouped(leads.length - matches.length)} more are filtered out by: ${filters.join("; ")}.`;
    return `${count} ${filters.length ? left : "No filter is set."}`;
  }

  function draw(most = limit) {
    const [priority, test] = ["priority", "test"].map((id) => byId(id).value);
    matches = search(order).filter((lead) =>
      (!priority || lead.row.dataset.priority === priority) && (!test || lead.tests.includes(test)));
    const shown = matches.slice(0, most);
    body.replaceChildren(...shown.map((lead) => lead.row));
    keepWhole(body);
    byId("showing").textContent = describe(shown.length);
    byId("more").hidden = shown.length === matches.length;
  }

  function restart() {
    limit = FIRST_PAGE;
    draw();
  }

  sortable([...list.tHead.rows[0].cells], (compare) => {
    order = [...leads].sort((a, b) => compare(a.row, b.row));
    restart();
  });
  for (const id of ["search", "priority", "test"]) byId(id).addEventListener("input", restart);
  for (const link of document.querySelectorAll("[data-show]")) {
    link.addEventListener("click", () => {
      byId("search").value = byId("priority").value = "";
      byId("test").value = link.dataset.show;
      restart();
    });
  }
  byId("more").addEventListener("click", () => {
    const first = matches[limit];
    limit += NEXT_PAGE;
    draw();
    first.row.querySelector("button").focus({ preventScroll: true });
  });

  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...document.querySelectorAll("details:not([open], .screen)")];
    closed.forEach((fold) => (fold.open = true));
    draw(Math.max(limit, PRINTED));
  });
  addEventListener("afterprint", () => {
    closed.forEach((fold) => (fold.open = false));
    draw();
  });

  draw();
  keepWhole(document.querySelector("main"));
  list.className = "paged";
  return {
    numbered: (number) => leads[number - 1],
    holding: (record) => leads.find((lead) => lead.records.includes(record)),
    neighbour: (lead, step) => matches.includes(lead) ? matches[matches.indexOf(lead) + step] : undefined,
  };
})();
