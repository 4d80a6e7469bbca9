// Check: the answers that the audit doubts, one at a time. The buttons name their outcomes.
const checkView = (() => {
  const section = byId("check");
  const stage = stageIn(section);
  let suspects = [];
  let suspect = null;

  function isOpen({ id, question, kept }) {
    const [photo, { at }] = [store.photo(id), questionNamed(question)];
    return !photo.skipped && !photo.reviewed[at] && photo.answers[at] === kept;
  }

  function open(found, record, otherwise = "No doubtful answer is left.") {
    suspect = found;
    history[record](null, "", addressOf({ view: "check", photo: found?.id, question: found?.question }));
    section.querySelector(".split").hidden = !suspect;
    Object.assign(section.querySelector(".empty"), { hidden: Boolean(suspect), textContent: otherwise });
    if (!suspect) return stage.clear();
    const { id, question, kept, changed, advised, probability, marks } = suspect;
    const left = suspects.filter(isOpen);
    stage.show(id);
    stage.mark(pointMarks(marks, "wrong"));
    section.querySelector("h2").textContent = `${question}: is “${kept}” right?`;
    section.querySelector(".about").textContent = `${store.photo(id).about} · ${count(left.length)} left`;
    section.querySelector(".advice").textContent = `The audit gives it a ${Math.round(100 * probability)}% chance of being wrong.`;
    byId("keep").querySelector("span").textContent = `Keep “${kept}”`;
    byId("change").querySelector("span").textContent = `Change to “${changed}”`;
    byId("change").hidden = changed === null;
    // Where it is probably wrong but no other answer is likely, Enter opens the editor.
    const main = advised ? "change" : probability > 0.5 ? "other" : "keep";
    for (const name of ["keep", "change", "other"]) byId(name).classList.toggle("main", name === main);
    preload(left.slice(1, 3));
  }

  function act(change) {
    if (store.act([{ id: suspect.id, ...change }])) open(suspects.find(isOpen), "pushState");
  }
  const answer = (text) => ({ answers: { [suspect.question]: text }, seen: { [suspect.question]: suspect.kept } });

  const actions = {
    keep: (event) => stage.seen(event) && act(answer(suspect.kept)),
    change: (event) => stage.seen(event) && suspect.changed !== null && act({ ...answer(suspect.changed), points: suspect.points }),
    other: (event) => stage.seen(event) && go({ ...addressState(), edit: suspect.id }),
    pass: (event) => stage.settled(event) && act({ skip: true }),
  };
  for (const [name, action] of Object.entries(actions)) byId(name).onclick = action;
  byId("audit").onclick = () => start("audit");

  function key(event) {
    const name = { 1: "keep", 2: "change", 3: "other", ArrowRight: "pass", Enter: section.querySelector(".main")?.id }[event.key];
    if (name && suspect) actions[name](event);
    return Boolean(name);
  }

  function hide() {
    suspect = null;
    stage.clear();
    section.querySelector(".split").hidden = section.querySelector(".empty").hidden = true;
  }

  async function show({ photo, question }, current) {
    const found = await ask("suspects");
    if (!current()) return;
    store.learn(found.photos);
    suspects = found.suspects;
    const asked = suspects.find((other) => other.id === photo && other.question === question && isOpen(other));
    open(asked ?? suspects.find(isOpen), "replaceState", found.audited ? undefined : "The answers have not been audited yet.");
  }

  function update() {
    const { running, error } = store.status?.jobs.audit ?? {};
    byId("auditing").textContent = running ? "Auditing…" : (error ?? "");
    byId("audit").disabled = Boolean(running);
  }

  // The suspect on screen stays. A new audit decides on those after it.
  async function changed(what) {
    if (suspect && what === "connection" && stage.broken()) route();
    if (what !== "audit") return;
    if (!suspect) return route();
    const found = await ask("suspects");
    store.learn(found.photos);
    suspects = found.suspects;
  }

  return { section, show, hide, update, changed, key, showing: () => (suspect ? [suspect.id] : []) };
})();
