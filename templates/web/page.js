"use strict";
// The server draws the form and the results. This sends what the user does, and swaps them in.

const byId = (id) => document.getElementById(id);
const form = byId("form"), fields = byId("fields"), page = document.body;
const POLL_MS = 250;
let latest = 0, previews = Promise.resolve(); // the newest request for the form, and their queue
let view = {}; // what the server sent last
let waits = 0; // how many requests the bar is shown for

// FormData would leave out the fields while they are locked.
const answers = () => new URLSearchParams(
  [...form.elements]
    .filter((it) => it.name && it.value && (it.checked || !/checkbox|radio/.test(it.type)))
    .map((it) => [it.name, it.value]),
);

// The answers that the user gave, without the automatic ticks and in a fixed order.
function ownAnswers(all) {
  const own = new URLSearchParams(all);
  if (!own.has("own_using")) own.delete("using");
  own.sort();
  return String(own);
}

// Keeps the answers for a reload, and says so if they are not those of the result on show.
function noteAnswers(given = answers()) {
  sessionStorage.setItem(location.pathname, given);
  if (!byId("result")) return;
  const same = ownAnswers(given) === ownAnswers(byId("result").dataset.answers);
  byId("stale").hidden = same && !view.filesChanged;
}

async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body }).catch(() => {
    throw new Error("auditkit has stopped. Start it again with: auditkit ui");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Whatever goes wrong in `work` is shown above the Run button.
async function attempt(work) {
  byId("trouble").hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(byId("trouble"), { textContent: error.message, hidden: false });
    byId("trouble").scrollIntoView({ block: "nearest" });
  }
}

// Shows the progress bar until `request` is answered.
async function watched(request) {
  const show = ({ stage, share }) => {
    byId("stage").textContent = `${stage}…`;
    byId("bar").value = share;
  };
  if (!waits++) show({ stage: "Working", share: 0 });
  byId("busy").hidden = false;
  const timer = setInterval(() => ask("progress").then(show, () => {}), POLL_MS);
  try {
    return await request;
  } finally {
    clearInterval(timer);
    byId("busy").hidden = !--waits;
  }
}

// A file is written when it is first wanted. This shows the wait, and any refusal.
const readied = (address) => watched(ask(address, new FormData()));

// An upload or a run has the page to itself: nothing else may change meanwhile.
async function exclusively(work) {
  if (fields.disabled) throw new Error("auditkit is busy. Wait for it to finish, then try again.");
  fields.disabled = byId("run").disabled = true;
  try {
    return await watched(work());
  } finally {
    fields.disabled = byId("run").disabled = false;
  }
}

function drawResults(html) {
  byId("results").innerHTML = html;
  const report = document.querySelector("iframe"), standIn = byId("first-leads");
  if (!report) return;
  report.addEventListener("load", () => (standIn.hidden = true));
  attempt(() => readied(report.src));
}

function draw(next) {
  const open = [...form.querySelectorAll("details[open]")].map((fold) => fold.id);
  const { id, name, value, selectionStart } = document.activeElement;
  fields.innerHTML = next.form;
  if (next.results !== view.results) drawResults(next.results);
  view = next;
  noteAnswers();
  open.forEach((fold) => byId(fold)?.setAttribute("open", ""));
  const focused = id ? byId(id) : [...form.elements].find((it) => name && it.name === name && it.value === value);
  if (form.contains(focused)) {
    focused.closest("details")?.setAttribute("open", "");
    focused.focus({ preventScroll: true });
    if (focused.type.startsWith("text")) focused.setSelectionRange(selectionStart, selectionStart);
  }
  byId("go").hidden = byId("choosing").hidden;
  byId("problem")?.scrollIntoView({ block: "nearest" });
}

// Has the files read again. Requests wait their turn, and only the newest is sent and drawn.
function preview(sent = answers()) {
  const mine = ++latest;
  let before = String(answers());
  noteAnswers(sent);
  const done = previews.then(async () => {
    while (mine === latest) {
      const next = await ask("preview", sent);
      if (mine === latest && before === String(answers())) return draw(next);
      sent = answers(); // the user has moved on meanwhile
      before = String(sent);
    }
  });
  previews = done.catch(() => {});
  return watched(done);
}

async function upload(part, files) {
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size > Number(page.dataset.largest)) throw new Error(page.dataset.tooLarge);
  const body = new FormData();
  files.forEach((file) => body.append("file", file));
  if (part === "sample") return sampling("evaluate", body);
  const { names } = await exclusively(() => ask(`files/${part}`, body));
  if (part === "reference") {
    form.elements.basis.value = "reference";
    byId("reference_sheet")?.remove(); // it lists the sheets of the last file
  }
  if (part !== "ledger") return preview();
  // The other files stay in use. The remaining choices were about the last ledger.
  const stays = ([name, value]) => name === "reference_sheet" || (name === "basis" && value === "reference");
  const kept = new URLSearchParams([...answers()].filter(stays));
  byId("ledger-names").textContent = names;
  page.dataset.hasLedger = "";
  byId("go").hidden = true;
  fields.replaceChildren();
  byId("sample-form").reset();
  chooseSample();
  byId("result")?.remove();
  view = {};
  await preview(kept);
}

// Only the fields for what the sample tests are shown and sent.
function chooseSample() {
  const chosen = byId("sample-form").elements.sample_of.value;
  document.querySelectorAll("[data-sample-of]").forEach((set) => (set.disabled = set.dataset.sampleOf !== chosen));
}

// Draws a sample or evaluates one, and shows the outcome.
async function sampling(path, body) {
  byId("samples").innerHTML = (await exclusively(() => ask(path, body))).samples;
  byId("samples").firstElementChild.focus();
}

// Follows a run to its end. `start` makes the request that starts it, or finds it under way.
async function follow(start) {
  const next = await exclusively(async () => {
    byId("results").inert = true;
    try {
      await previews;
      for (let run = await start(); run.running; ) run = await ask("progress"); // which waits
      return await ask("outcome", answers());
    } finally {
      byId("results").inert = false;
    }
  });
  draw(next);
  (byId("problem") ?? byId("result-title"))?.focus({ preventScroll: true });
  if (!byId("problem")) byId("result")?.scrollIntoView();
}

const fileField = (element) => element.closest("[data-takes]");

form.addEventListener("input", () => noteAnswers());

document.addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    const files = [...target.files];
    target.value = ""; // so that the same file can be chosen again after it was corrected
    if (files.length) attempt(() => upload(fileField(target).dataset.takes, files));
    return;
  }
  if (target.name === "sample_of") chooseSample();
  if (target.name === "using") form.elements.own_using.checked = true;
  // The ticks explain the amount on show, which the automatic choice might otherwise give up.
  if (/using$/.test(target.name) && form.elements.own_using.checked) byId("target").value ||= byId("choosing").dataset.target;
  if (target.name === "mark_column") form.querySelectorAll("[name=mark]").forEach((mark) => mark.parentNode.remove());
  noteAnswers();
  if ("reread" in target.dataset) attempt(preview);
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.remove) attempt(() => upload(target.dataset.remove, []));
  if (target.matches("a[href^=output]")) attempt(() => readied(target.href));
});

// Enter in a box confirms that box. Only the button starts a run.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.tagName !== "INPUT" || event.target.type === "file") return;
  event.preventDefault();
  attempt(preview);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(() => follow(() => ask("run", answers())));
});

byId("sample-form").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(async () => {
    await previews;
    const shown = ["shown_target", byId("choosing").dataset.target];
    await sampling("sample", new URLSearchParams([...answers(), shown, ...new FormData(event.target)]));
  });
});

// A file goes to the field that it is dropped on. Until a ledger has been read, that is anywhere.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const unused = !form.querySelector("#choosing:not([hidden])") && !byId("result");
    const field = fileField(event.target) ?? (unused ? fileField(byId("drop")) : null);
    document.querySelector(".receiving")?.classList.remove("receiving");
    if (type === "dragover") field?.classList.add("receiving");
    const files = [...event.dataTransfer.files];
    if (type !== "drop" || !files.length) return;
    attempt(() => {
      if (!field) throw new Error("Nothing was changed. Drop the file on the field that it is for: the ledger, the normal rows, a list, the reviewed workbook or the sample.");
      return upload(field.dataset.takes, files);
    });
  });
}

// The server made this load a tab of its own. After a reload its answers are in the browser;
// an address that was copied here starts from those of its result.
const restored = new URLSearchParams(sessionStorage.getItem(location.pathname) ?? page.dataset.answers);
history.replaceState(null, "", page.dataset.address);
if ("hasLedger" in page.dataset) {
  attempt(async () => {
    await preview(restored);
    if ("running" in page.dataset) await follow(() => ask("progress"));
  });
}
