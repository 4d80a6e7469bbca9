// Check: the audit's suspects, one at a time.
const checkView = (() => {
  const section = byId("check");
  const nameOf = ({ id, column }) => `${column}:${id}`;
  let waiting = [];
  let suspect = null;

  function open(found, otherwise = "No suspect is left.") {
    suspect = found;
    section.querySelector(".work").hidden = !suspect;
    Object.assign(section.querySelector(".empty"), { hidden: Boolean(suspect), textContent: otherwise });
    if (!suspect) return;
    const { row, column, probability, suggestion } = suspect;
    const shown = picture(photoAddress(row.id), row.id);
    drawMarks(shown, pointMarks(row.points.filter(([at]) => at === column), "wrong"), false);
    section.querySelector(".stage").replaceChildren(shown);
    section.querySelector("h2").textContent = data.attributes[column];
    section.querySelector(".suggestion").textContent = suggestion;
    section.querySelector(".about").textContent =
      `${aboutRow(row)} · wrong with probability ${probability.toFixed(2)} · ${count(waiting.length)} left`;
    section.querySelector(".other").href = addressOf({ view: "label", photo: row.id });
    if (waiting[1]) new Image().src = photoAddress(waiting[1].id);
  }

  function next() {
    waiting = waiting.filter((other) => other !== suspect);
    history.pushState(null, "", addressOf({ view: "check", suspect: waiting[0] && nameOf(waiting[0]) }));
    open(waiting[0]);
  }

  // An answer may settle other suspects of the same photo, or change what they were shown with.
  function answer(changes) {
    save(changes);
    for (const other of waiting.filter(({ id }) => id === suspect.id)) {
      for (const { column, value } of changes) {
        other.row = { ...other.row, given: other.row.given.with(column, value) };
        if (other !== suspect && other.column === column) waiting = waiting.filter((s) => s !== other);
      }
    }
    next();
  }

  function accept() {
    const { row, column, instead } = suspect;
    const changes = [{ row, column, value: 1 - row.given[column] }];
    if (instead !== null && row.given[instead] !== 1) {
      const points = row.points.filter(([at]) => at === column).map(([, xy]) => xy);
      changes.push({ row, column: instead, value: 1, points });
    }
    answer(changes);
  }

  const reject = () => answer([{ row: suspect.row, column: suspect.column, value: suspect.row.given[suspect.column] }]);
  byId("agree").onclick = accept;
  byId("reject").onclick = reject;
  byId("pass").onclick = next;
  byId("audit").onclick = () => writes.then(() => ask("audit", {}, {})).then(poll);

  function key(event) {
    const action = suspect && { enter: accept, x: reject, s: next }[event.key.toLowerCase()];
    if (action) action();
    return Boolean(action);
  }

  async function show(state) {
    suspect = null;
    await writes;
    const found = await ask("suspects");
    waiting = found ?? [];
    if (!found) {
      const { auditing } = await ask("status");
      if (!auditing.runs && !auditing.running) byId("audit").click();
      return open(null, "There are no suspects until the labels have been audited.");
    }
    const asked = waiting.find((other) => nameOf(other) === state.suspect);
    open(asked ?? waiting[0]);
    history.replaceState(null, "", addressOf({ view: "check", suspect: suspect && nameOf(suspect) }));
  }

  return { show, key, changed: (job) => job === "auditing" && !suspect && show({}) };
})();
