// The views, the address that says which one shows, and the bar and keys that they share.
// A view has a `section` and `show`, and may have `hide`, `update`, `changed`, `key` and `showing`.
const views = { label: labelView, grid: gridView, check: checkView, browse: gridView, progress: progressView };
let [view, routes, failure] = [labelView, 0, null];
const onScreen = () => (editor.showing().length && view !== labelView ? [editor] : [editor, view]);

function go(state) {
  history.pushState(null, "", typeof state === "string" ? state : addressOf(state));
  return route();
}

// Shows what the address says. With `edit`, that is the editor, which then returns to the view.
async function route() {
  const { edit, ...state } = addressState();
  const name = Object.hasOwn(views, state.view) ? state.view : "label";
  // The address changes a moment before `hashchange` starts the next route.
  const [own, asked] = [++routes, location.hash];
  const current = () => own === routes && location.hash === asked;
  const typing = document.activeElement.closest("form");
  [view, failure] = [views[name], null];
  editor.close();
  for (const other of new Set(Object.values(views))) {
    other.hide?.();
    other.section.hidden = other !== view || Boolean(edit);
  }
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#view=${name}` ? "page" : null;
  if (!typing) view.section.focus({ preventScroll: true });
  document.body.ariaBusy = "true";
  try {
    if (!(await store.flushed())) throw new Failure("", 0);
    if (current()) await (edit ? openEditor(edit, state, current) : view.show(state, current));
  } catch (error) {
    if (current()) failure = error;
  }
  if (own === routes) document.body.ariaBusy = "false";
  update();
}

async function openEditor(id, state, current) {
  const [photo] = await store.fetchPhotos([id]);
  if (!photo) throw new Failure(`The dataset has no photo ${id}.`, 400);
  if (current()) editor.open(photo, { leave: () => go(state), skip: false }, state.question);
}

const start = (job) => ask("start", { job }).then(store.sync, () => {});

function showProblems() {
  const kept = store.unsent() ? ` This browser keeps ${plural(store.unsent(), "unsaved action")}, and sends them when it can.` : "";
  const lasting = store.trouble ? store.trouble + kept : failure?.message;
  byId("problem").textContent = lasting;
  byId("problem").hidden = !lasting;
  byId("refusals").hidden = !store.refusals.length;
  const texts = store.refusals.map(({ text }) => text);
  byId("refusals").firstChild.textContent = [...texts.slice(0, 3), texts.length > 3 ? `And ${texts.length - 3} more.` : ""].join(" ");
}

function update() {
  const { status, trouble, refusals, notice } = store;
  const unsent = store.unsent();
  byId("saved").textContent = refusals.length || (unsent && trouble) ? "Not saved" : unsent ? "Saving…" : status?.undo ? "Saved" : "";
  byId("undo").disabled = Boolean(trouble) || !(status?.undo || unsent);
  byId("redo").disabled = Boolean(trouble) || !status?.redo || unsent > 0;
  byId("redo").title = status?.redo ? `Redo ${status.redo.name}` : "";
  byId("last").textContent = notice || (status?.undo && !unsent ? `Undo takes back ${status.undo.name}` : "");
  document.body.classList.toggle("locked", Boolean(trouble));
  showProblems();
  progressView.update();
  for (const part of onScreen()) part.update?.();
}

// Tells the views of each job that has finished, and of a connection that is back.
let before = {};
store.onchange = () => {
  const { status, trouble } = store;
  if (status && status.vocabulary !== data.vocabulary && !store.unsent()) return location.reload();
  const runs = Object.fromEntries(Object.entries(status?.jobs ?? {}).map(([job, { runs }]) => [job, runs]));
  const news = Object.keys(runs).filter((job) => runs[job] !== (before.runs ?? data.runs)[job]);
  if (before.trouble && !trouble) news.push("connection");
  before = { runs: status ? runs : undefined, trouble };
  update();
  if (failure && !trouble && (failure.status === 0 || news.length)) route();
  else for (const what of news) for (const part of onScreen()) Promise.resolve(part.changed?.(what)).catch(() => {});
};
store.showing = () => onScreen().flatMap((part) => part.showing?.() ?? []);

async function reverse(kind) {
  const place = await store.reverse(kind);
  if (place === location.hash) route();
  else if (place !== null) go(place.startsWith("#") ? place : "#");
}
byId("undo").onclick = () => reverse("undo");
byId("redo").onclick = () => reverse("redo");
byId("refusals").lastChild.onclick = () => {
  store.refusals = [];
  update();
};

// The second click of a double click does nothing. After a click, Enter doesn't press that button.
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button && event.detail > 1) event.stopPropagation();
  if (button && event.detail && !button.matches(".frame")) document.querySelector("section:not([hidden])")?.focus({ preventScroll: true });
}, { capture: true });

addEventListener("keydown", (event) => {
  const { key, target, shiftKey } = event;
  const command = (event.ctrlKey || event.metaKey) && { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
  const typing = target.matches("input[type=search], input[type=number]") && target.value;
  if (command ? typing : target.matches("select, input")) return;
  if (event.repeat && (command || key === "Enter" || /^\d$/.test(key) || (key === "ArrowRight" && view !== gridView))) return event.preventDefault();
  if (command) {
    event.preventDefault();
    return reverse(command);
  }
  const pressing = ["Enter", " "].includes(key) && target.matches("a, summary, button:not(.frame)");
  if (pressing || event.ctrlKey || event.metaKey || event.altKey) return;
  if ((editor.showing().length ? editor : view).key?.(event)) event.preventDefault();
});

addEventListener("hashchange", route);
store.sync();
route();
