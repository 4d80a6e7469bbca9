// The three views, the keys that they share, and watching the work in the background.
const views = { label: labelView, check: checkView, browse: browseView };
const POLL_MS = 1000;
const runs = {};
let current = labelView;

async function route() {
  const state = addressState();
  const name = Object.hasOwn(views, state.view) ? state.view : "label";
  current = views[name];
  for (const link of document.querySelectorAll("[data-view]")) {
    byId(link.dataset.view).hidden = link.dataset.view !== name;
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
    link.blur();
  }
  await current.show(state);
}

async function poll() {
  const status = await ask("status");
  if (status.attributes.join("\n") !== data.attributes.join("\n")) return location.reload();
  showProgress(status);
  const { running, error } = status.auditing;
  byId("auditing").textContent = running ? "Auditing…" : (error ?? "");
  byId("audit").disabled = running;
  if (status.copies.error && addressState().duplicates) report(status.copies.error);
  for (const job of ["training", "auditing", "copies"]) {
    const before = runs[job] ?? 0;
    runs[job] = status[job].runs;
    if (before !== runs[job]) current.changed(job);
  }
}

async function watch() {
  await poll().catch((error) => byId("problem").hidden && report(error.message));
  setTimeout(watch, POLL_MS);
}

byId("undo").onclick = async () => {
  const undone = await undoLast();
  if (undone === null) return;
  history.pushState(null, "", undone);
  await route();
};

// After a click, Enter should accept rather than press that button again.
addEventListener("click", (event) => event.detail && document.activeElement.closest("button")?.blur());
addEventListener("keydown", (event) => {
  const typing = event.target.matches("select, input:not([type=checkbox])");
  const pressing = event.key === "Enter" && event.target.matches("a, button");
  if (typing || pressing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat && !event.key.startsWith("Arrow")) return;
  if (event.key.toLowerCase() === "u") byId("undo").click();
  else if (current.key(event)) event.preventDefault();
});
addEventListener("hashchange", route);
showUndo();
route().finally(watch);
