// One finding with its reason and similar normal rows, opened from the table or from a plot.
{
  const dialog = byId("detail");
  let current;

  const tableRow = (texts, scope) => {
    const row = document.createElement("tr");
    texts.forEach((text, at) => {
      const heading = scope === "col" || at === 0;
      const cell = row.appendChild(document.createElement(heading ? "th" : "td"));
      if (heading) cell.scope = scope;
      cell.textContent = text;
    });
    return row;
  };

  const show = (row) => {
    current = row;
    byId("detail-title").textContent = /^\d+( \(hidden\))?$/.test(row.texts[1]) ? `Row ${row.texts[1]}` : row.texts[1];
    const copies = [row.body.querySelector(".badge"), ...row.body.querySelector(".reason").childNodes];
    byId("detail-reason").replaceChildren(...copies.flatMap((node) => [node.cloneNode(true), " "]));

    const figures = [...row.texts.slice(-4), row.range, ...row.chances];
    dialog.querySelectorAll("[data-figure]").forEach((it) => (it.textContent = figures[it.dataset.figure]));

    const own = tableRow(["This row", ...row.cells], "row");
    own.className = "this";
    const similar = row.similar.map((record) => tableRow(details.similar[record], "row"));
    byId("detail-heading").textContent = similar.length ? "This row, and the normal rows most like it" : "This row";
    byId("detail-cells").hidden = !row.cells.length;
    dialog.querySelector("thead").replaceChildren(tableRow(["Where", ...details.columns], "col"));
    dialog.querySelector("tbody").replaceChildren(own, ...similar);

    byId("previous").disabled = !table.neighbour(row, -1);
    byId("next").disabled = !table.neighbour(row, 1);
    const opening = !dialog.open;
    if (opening) dialog.showModal();
    if (opening || !dialog.contains(document.activeElement) || document.activeElement.disabled) byId("close").focus();
  };

  document.addEventListener("click", ({ target }) => {
    const clicked = target.closest("[data-record]");
    const selecting = clicked && !getSelection().isCollapsed && clicked.contains(getSelection().anchorNode);
    if (clicked && !selecting) show(table.find(Number(clicked.dataset.record)));
    else if (target === dialog || target === byId("close")) dialog.close();
  });
  byId("previous").addEventListener("click", () => show(table.neighbour(current, -1)));
  byId("next").addEventListener("click", () => show(table.neighbour(current, 1)));
}
