// The one editor of a photo's answers. Each choice is an action of its own, saved and undone singly.
// Guesses are only shown, until the user accepts them.
const editor = (() => {
  const STEP = 0.02;
  const section = byId("editor");
  const stage = stageIn(section);
  // The photo as it was opened. Its guesses don't change under the user's eyes.
  let opened = null;
  // {leave, skip, asks}: how to go on, whether skipping is offered, and the questions to show.
  let job = null;
  let rows = [];
  let active = null;
  // The option last chosen, and while a point is being placed for it, where the cursor is.
  let [latest, cursor] = [null, null];

  const now = () => store.photo(opened.id);

  // By question, the guesses that Enter would store.
  function guesses() {
    const { answers, blind } = now();
    const [found, supposed] = [{}, [...answers]];
    for (const question of blind ? [] : inOrderOfConditions) {
      const { at, name } = question;
      const open = answers[at] === opened.answers[at] && rows.some((row) => row.question === question);
      const guess = open && applies(question, supposed) && opened.guesses[at];
      if (guess && guess !== NOT_APPLICABLE) found[name] = supposed[at] = guess;
    }
    return found;
  }

  const askable = () => rows.filter(({ question }) => applies(question, now().answers) !== false);

  function activate(row) {
    active = row ?? active;
    cursor = null;
    update();
    active?.holder.scrollIntoView({ block: "nearest" });
  }

  function move(step) {
    const open = askable();
    activate(open[open.indexOf(active) + step]);
    if (byId("questions").contains(document.activeElement)) section.focus({ preventScroll: true });
  }

  function choose(choice, event) {
    const { question } = choice;
    if (!stage.seen(event) || applies(question, now().answers) === false) return;
    const answer = pressed(now().answers[question.at], choice);
    if (!store.act([{ id: opened.id, answers: { [question.name]: answer } }], { more: true })) return;
    [latest, active] = [choice, rows.find((row) => row.question === question)];
    const several = question.kind === "any" && question.options.includes(choice.text);
    // The page doesn't scroll under a mouse that may click again.
    if (several || event.detail) update();
    else move(1);
  }

  function accept(event) {
    if (!stage.seen(event) || store.locked()) return;
    const [answers, photo] = [guesses(), now()];
    const open = askable().filter(({ question }) => photo.answers[question.at] === null);
    const untouched = !Object.keys(answers).length && open.length === askable().length;
    if (job.skip && open.length && (photo.blind || untouched)) {
      activate(open[0]);
      return store.say(`Answer ${open[0].question.name}, or skip the photo.`);
    }
    if (Object.keys(answers).length) store.act([{ id: opened.id, answers }]);
    else store.flushed();
    job.leave();
  }

  function skip(event) {
    if (job.skip && stage.settled(event) && store.act([{ id: opened.id, skip: true }])) job.leave();
  }

  // The attribute that a point would be placed for: the option last chosen, or the active one's.
  function target() {
    const present = (choice) => holds(now().answers[choice.question.at], choice) && attributeOf(choice);
    return [latest, ...(active ? choicesOf(active.question) : [])].find((choice) => choice && present(choice));
  }
  const attributeOf = ({ question, text }) => question.attributes[question.options.indexOf(text)];

  function setPoints(points) {
    cursor = null;
    store.act([{ id: opened.id, points: { [attributeOf(target())]: points } }], { more: true });
    section.focus({ preventScroll: true });
    update();
  }
  const pointsOf = (choice) => (choice && now().points[attributeOf(choice)]) || [];
  const within = (share) => Math.min(Math.max(share, 0), 1);

  function placingKey({ key, shiftKey }) {
    if (ARROWS[key]) cursor = cursor.map((at, axis) => within(at + ARROWS[key][axis] * STEP * (shiftKey ? 5 : 1)));
    if (key === "Enter") setPoints([...pointsOf(target()), cursor]);
    if (key === "Escape") cursor = null;
    update();
    return key !== "Tab";
  }

  function rowOf(question) {
    const buttons = choicesOf(question).map((choice) => [choice, choiceButton(choice, (event) => choose(choice, event))]);
    const origin = element("span", { className: "origin" });
    const condition = question.condition ? element("small", {}, `Only for ${question.condition}`) : "";
    const options = element("div", { className: "options" }, ...buttons.map(([, button]) => button));
    const title = element("h3", {}, element("b", {}, question.name), origin);
    const holder = element("div", { className: `question${buttons.length > 12 ? " many" : ""}`, role: "group", ariaLabel: question.name }, title, condition, options);
    return { question, holder, origin, buttons };
  }

  function originOf({ at, name }, photo, guess) {
    if (guess) return `guess, ${Math.round(100 * opened.confidence[at])}% sure`;
    if (photo.answers[at] === null || photo.answers[at] === NOT_APPLICABLE) return photo.answers[at] ?? "";
    if (photo.unsaved.includes(name)) return "not saved yet";
    return photo.reviewed[at] || photo.answers[at] === CANNOT_TELL ? "saved" : "came with the data";
  }

  // All that Enter would store, in one place, since the list of questions may be longer than the screen.
  function showGuesses(guessed) {
    const all = Object.entries(guessed).map(([name, answer]) => [questionNamed(name), answer]);
    const chips = all.filter((pair) => worthTelling(...pair)).map((pair) => chip(`${told(...pair)}?`, "guess"));
    const rest = all.length - chips.length;
    byId("guessed").replaceChildren(...chips, rest ? chip(`${count(rest)} × no?`, "guess") : "");
    const onward = job.skip ? "Next photo" : "Done";
    byId("accept").firstChild.textContent = all.length ? `Accept ${plural(all.length, "guess", "guesses")}` : onward;
  }

  function showPoints() {
    const located = target();
    if (!located) cursor = null;
    stage.mark([...pointMarks(pointsOf(located)), ...pointMarks(cursor ? [cursor] : [], "moving")]);
    section.classList.toggle("placing", Boolean(cursor));
    byId("place").hidden = !located;
    byId("place").textContent = cursor ? "Click the photo, or use the arrows and Enter" : located && `Point at ${attributeOf(located)}`;
    byId("unplace").hidden = !pointsOf(located).length;
  }

  function update() {
    if (!opened) return;
    const [photo, guessed] = [now(), guesses()];
    for (const row of rows) {
      const { question } = row;
      const guess = Object.hasOwn(guessed, question.name) ? guessed[question.name] : null;
      row.holder.classList.toggle("active", row === active);
      row.origin.textContent = originOf(question, photo, guess);
      for (const [choice, button] of row.buttons) {
        button.ariaPressed = String(holds(photo.answers[question.at], choice));
        button.classList.toggle("guess", guess !== null && holds(guess, choice));
        button.classList.toggle("unsaved", photo.unsaved.includes(question.name));
        button.disabled = applies(question, photo.answers) === false;
        button.tabIndex = row === active ? 0 : -1;
      }
    }
    showGuesses(guessed);
    showPoints();
    const facts = [photo.about, photo.blind && "random sample, no guesses", photo.skipped && "skipped"];
    section.querySelector(".about").textContent = facts.filter(Boolean).join(" · ");
  }

  // `first` names the question to start at.
  function open(photo, given, first) {
    [opened, job, latest, cursor] = [photo, given, null, null];
    rows = questions.filter(({ name }) => job.asks?.includes(name) ?? true).map(rowOf);
    byId("questions").replaceChildren(...rows.map((row) => row.holder));
    const unanswered = askable().find(({ question }) => now().answers[question.at] === null);
    active = askable().find((row) => row.question.name === first) ?? unanswered ?? askable()[0];
    stage.show(photo.id).onclick = ({ currentTarget, clientX, clientY }) => {
      const box = currentTarget.getBoundingClientRect();
      const xy = [(clientX - box.left) / box.width, (clientY - box.top) / box.height].map(within);
      if (cursor) setPoints([...pointsOf(target()), xy]);
    };
    byId("skip").hidden = !job.skip;
    byId("back").hidden = job.skip;
    byId("similar").href = addressOf({ view: "browse", like: photo.id });
    section.hidden = false;
    search.close();
    update();
    scrollTo(0, 0);
    if (first) activate(active);
  }

  function close() {
    opened = null;
    section.hidden = true;
    stage.clear();
  }

  // A photo without guesses takes those of the first model, and has to be seen again.
  async function changed(what) {
    const blank = opened;
    if (blank && what === "connection" && stage.broken()) open(blank, job);
    if (what !== "fit" || !blank || blank.guesses.some(Boolean)) return;
    const [found] = await store.fetchPhotos([blank.id]);
    const idle = opened === blank && !latest && !section.querySelector(".finder input").value;
    if (idle && found?.guesses.some(Boolean)) open(found, job, active?.question.name);
  }

  function key(event) {
    if (cursor) return placingKey(event);
    const choice = active && choicesOf(active.question).find(({ key }) => key === event.key);
    const actions = {
      Enter: accept,
      ArrowRight: skip,
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      Escape: () => job.skip || job.leave(),
    };
    const action = choice ? () => choose(choice, event) : actions[event.key];
    if (action) action(event);
    else search.start(event);
    return Boolean(action);
  }

  const findable = () => [active, ...askable().filter((row) => row !== active)].flatMap((row) => choicesOf(row.question));
  const search = finder(section.querySelector(".finder"), findable, choose);
  byId("accept").onclick = accept;
  byId("skip").onclick = skip;
  byId("back").onclick = () => job.leave();
  byId("unplace").onclick = () => setPoints([]);
  byId("place").onclick = () => {
    cursor = cursor ? null : [0.5, 0.5];
    section.focus({ preventScroll: true });
    update();
  };
  return { open, close, update, changed, key, showing: () => (opened ? [opened.id] : []) };
})();
