// One lead with its rows and its history, and a flagged row beside the rows most like it.
{
  const dialog = byId("detail");
  const [rowsTable, similarTable] = dialog.querySelectorAll("table");
  let current;

  const add = (parent, tag, text = "") =>
    Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
  const placeOf = (record) => details.rows[record][0].replace(/^row /, "Row ");

  // Each line is a place followed by the cells of `details.columns`.
  function fill(table, lines, sorts) {
    table.tHead.replaceChildren();
    table.tBodies[0].replaceChildren();
    const headings = add(table.tHead, "tr");
    ["Row", ...details.columns].forEach((name, at) => {
      const heading = Object.assign(add(headings, "th", sorts ? "" : name), { scope: "col" });
      if (sorts) add(heading, "button", name);
      if (details.numeric[at - 1]) heading.className = "figure";
    });
    return lines.map(([place, ...cells]) => {
      const row = add(table.tBodies[0], "tr");
      add(row, "th", place.replace(/^row /, "")).scope = "row";
      cells.forEach((text, at) => {
        const cell = add(row, "td", text);
        if (!details.numeric[at]) return;
        cell.className = "figure";
        cell.dataset.sort = Number(text.replaceAll(",", ""));
      });
      return row;
    });
  }

  function showRow(record) {
    const row = details.flagged[record];
    byId("detail-row").hidden = !row;
    if (!row) return;
    const heading = byId("detail-heading");
    heading.textContent = placeOf(record) + (row.similar.length ? heading.dataset.beside : "");
    dialog.querySelectorAll("[data-figure]").forEach((it) => (it.textContent = row[it.dataset.figure]));
    dialog.querySelector("[data-figure=reason]").hidden = byId("detail-reason").textContent.includes(row.reason);
    const [own] = fill(similarTable, [details.rows[record], ...row.similar.map((at) => details.similar[at])]);
    own.className = "this";
  }

  function showRows({ records, rows: total }) {
    const rows = fill(rowsTable, records.map((record) => details.rows[record]), true);
    rows.forEach((row, at) => {
      if (!details.flagged[records[at]] || records.length === 1) return;
      const place = row.cells[0].textContent;
      row.cells[0].replaceChildren();
      add(row.cells[0], "button", place).addEventListener("click", () => {
        showRow(records[at]);
        byId("detail-row").scrollIntoView({ block: "nearest" });
      });
    });
    sortable([...rowsTable.tHead.rows[0].cells], (compare) => rowsTable.tBodies[0].append(...rows.sort(compare)));
    byId("detail-rows").hidden = !total;
    byId("detail-count").textContent = records.length < total
      ? `These are the ${grouped(records.length)} largest of its ${grouped(total)} rows. The workbook has them all.` : "";
  }

  // A flagged row that is in no listed lead opens on its own.
  function open(lead, record = lead.rows === 1 ? lead.records[0] : undefined) {
    current = lead;
    byId("detail-title").textContent = lead ? `Lead ${lead.number}` : placeOf(record);
    byId("detail-lead").hidden = byId("detail-reason").hidden = !lead;
    byId("detail-reason").replaceChildren();
    if (lead) {
      const [rank, reason, , stake] = lead.row.cloneNode(true).cells;
      const money = stake.textContent && ` At stake: ${stake.textContent}.`;
      byId("detail-reason").append(rank.querySelector(".badge"), " ", ...reason.childNodes, money);
      byId("detail-context").replaceChildren(byId(`lead-${lead.number}`)?.content.cloneNode(true) ?? "");
      showRows(lead);
    }
    showRow(record);
    keepWhole(dialog);
    byId("previous").disabled = !worklist.neighbour(lead, -1);
    byId("next").disabled = !worklist.neighbour(lead, 1);
    const opening = !dialog.open;
    if (opening) dialog.showModal();
    if (opening || !dialog.contains(document.activeElement) || document.activeElement.disabled) byId("close").focus();
  }

  document.addEventListener("click", ({ target }) => {
    const line = target.closest("[data-lead]"), record = Number(target.dataset.record ?? NaN);
    const selecting = line && !getSelection().isCollapsed && line.contains(getSelection().anchorNode);
    if (line && !selecting) open(worklist.numbered(line.dataset.lead));
    else if (record >= 0) open(worklist.holding(record), record);
    else if (target === dialog || target === byId("close")) dialog.close();
  });
  byId("previous").addEventListener("click", () => open(worklist.neighbour(current, -1)));
  byId("next").addEventListener("click", () => open(worklist.neighbour(current, 1)));
}
