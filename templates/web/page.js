"use strict";
// The server draws the form and the result. This sends what the user does, and swaps them in.

const byId = (id) => document.getElementById(id);
const form = byId("form"), fields = byId("fields"), page = document.body;
const POLL_MS = 250;
// A change to one of these changes how the file is read, or what would be chosen.
const REREAD = /^(sheet|header_row|decimal|day_first|encoding|currency|codes|target|basis|mark|mark_column|normal_color|date|party|document|suspect|known)$/;
let latest = 0; // the newest request for the form; answers to older ones are dropped

const answers = () => new URLSearchParams(new FormData(form));

async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body }).catch(() => {
    throw new Error("auditkit has stopped. Start it again with: auditkit ui");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Whatever goes wrong in `work` is shown above the Run button.
async function attempt(work) {
  byId("trouble").hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(byId("trouble"), { textContent: error.message, hidden: false });
    byId("trouble").scrollIntoView({ block: "nearest" });
    byId("busy").hidden = true;
  }
}

function drawForm(html) {
  const open = [...form.querySelectorAll("details[open]")].map((fold) => fold.id);
  const { id, name, value, selectionStart } = document.activeElement;
  fields.innerHTML = html;
  open.forEach((fold) => byId(fold)?.setAttribute("open", ""));
  const focused = id ? byId(id) : [...form.elements].find((it) => name && it.name === name && it.value === value);
  if (form.contains(focused)) {
    focused.closest("details")?.setAttribute("open", "");
    focused.focus({ preventScroll: true });
    if (focused.type === "text") focused.setSelectionRange(selectionStart, selectionStart);
  }
  byId("go").hidden = byId("choosing").hidden;
  byId("problem")?.scrollIntoView({ block: "nearest" });
}

async function preview() {
  const mine = ++latest, sent = answers();
  byId("busy").hidden = false;
  const html = await (await ask("preview", sent)).text();
  if (mine !== latest) return;
  if (String(sent) !== String(answers())) return preview(); // the user has moved on meanwhile
  drawForm(html);
  byId("busy").hidden = true;
}

async function upload(part, files) {
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size > Number(page.dataset.largest)) throw new Error(page.dataset.tooLarge);
  const body = new FormData();
  files.forEach((file) => body.append("file", file));
  byId("busy").hidden = false;
  const { names } = await (await ask(`files/${part}`, body)).json();
  if (part === "ledger") {
    byId("ledger-names").textContent = names;
    page.dataset.hasLedger = "";
    byId("go").hidden = true;
    fields.replaceChildren();
    byId("result").replaceChildren();
  }
  await preview();
}

// Follows a run to its end. `first` is the request that starts it, or finds it under way.
async function follow(first, sent) {
  latest++;
  byId("busy").hidden = true;
  byId("result").replaceChildren();
  const lock = (locked) => {
    fields.disabled = byId("run").disabled = locked;
    byId("running").hidden = !locked;
  };
  lock(true);
  try {
    for (let job = await (await first).json(); job.running; job = await (await ask("progress")).json()) {
      byId("stage").textContent = `${job.stage}…`;
      if (job.share === null) byId("bar").removeAttribute("value");
      else byId("bar").value = job.share;
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
    const outcome = await (await ask("outcome", sent)).json();
    drawForm(outcome.form);
    byId("result").innerHTML = outcome.result;
    (byId("result-title") ?? byId("problem"))?.focus({ preventScroll: true });
    byId("result-title")?.parentNode.scrollIntoView();
  } finally {
    lock(false);
  }
}

const markStale = () => byId("stale")?.removeAttribute("hidden");

document.addEventListener("change", ({ target }) => {
  markStale();
  if (target.type === "file") {
    const files = [...target.files];
    target.value = ""; // so that the same file can be chosen again after it was corrected
    if (files.length) attempt(() => upload(target.dataset.part, files));
    return;
  }
  if (target.name === "using") form.elements.own_using.checked = true;
  if (target.name === "mark_column") form.querySelectorAll("[name=mark]").forEach((mark) => mark.parentNode.remove());
  const handedBack = target.name === "own_using" && !target.checked;
  if (handedBack || REREAD.test(target.name)) attempt(preview);
});

form.addEventListener("click", ({ target }) => {
  if (!target.dataset.remove) return;
  markStale();
  attempt(() => upload(target.dataset.remove, []));
});

// Enter in a box confirms that box. Only the button starts a run.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.tagName !== "INPUT" || event.target.type === "file") return;
  event.preventDefault();
  attempt(preview);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const sent = answers();
  attempt(() => follow(ask("run", sent), sent));
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const wanted = event.dataTransfer.types.includes("Files") && event.target.type !== "file";
    page.classList.toggle("dragging", wanted && type === "dragover");
    if (!wanted) return;
    event.preventDefault();
    if (type === "drop") attempt(() => upload("ledger", [...event.dataTransfer.files]));
  });
}

// After a reload, the files and the last run are still on the server.
if ("hasLedger" in page.dataset) {
  attempt(async () => {
    await preview();
    if ("hasRun" in page.dataset) await follow(ask("progress"), answers());
  });
}
