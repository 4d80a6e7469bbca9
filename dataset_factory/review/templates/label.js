// Label: one photo, and a form filled in with what is known or guessed of it.
const labelView = (() => {
  const SHOWN = 9;
  const STEP = 0.02;
  const section = byId("label");
  const stage = section.querySelector(".stage");
  const passed = new Set();
  let queue = [];
  let row = null;
  // For each question, the columns that are ticked, or null while it is unanswered.
  let ticked = [];
  let placed = new Map();
  let active = 0;
  let latest = null;
  let moving = null;
  let touched = false;

  const score = (column) => row.scores[column] ?? -1;
  const byScore = (columns) => [...columns].sort((a, b) => score(b) - score(a));
  const questionOf = (column) => data.questions.findIndex((q) => q.columns.includes(column));

  function filledIn({ columns, single }) {
    const given = columns.filter((c) => row.given[c] === 1);
    const open = columns.filter((c) => row.given[c] < 0);
    if (!open.length || (single && given.length)) return new Set(given);
    const guessed = open.filter((c) => row.guess[c] >= 0);
    if (!guessed.length && !given.length) return null;
    if (single) return columns.some((c) => row.guess[c] === 1) ? new Set(byScore(guessed).slice(0, 1)) : null;
    return new Set([...given, ...guessed.filter((c) => row.guess[c] === 1)]);
  }

  // Few options keep their order, and so their keys. Of many, the likeliest are shown.
  function optionsOf(at) {
    const { columns } = data.questions[at];
    if (columns.length <= SHOWN) return columns;
    const likely = byScore(columns).slice(0, SHOWN);
    const unscored = data.questions[at].single ? [] : columns.filter((c) => score(c) < 0);
    return [...new Set([...likely, ...(ticked[at] ?? []), ...unscored])];
  }

  function answer(at, columns) {
    [ticked[at], active, touched] = [columns, at, true];
    draw();
  }

  function choose(column) {
    const at = questionOf(column);
    const columns = new Set(data.questions[at].single ? [] : (ticked[at] ?? []));
    if (!columns.delete(column)) columns.add((latest = column));
    answer(at, columns);
  }

  function option(text, key, pressed, onclick, note = "") {
    const [, topic = "", value] = text.match(/^(.*::)?(.*)$/s);
    const name = [element("span", { className: "topic" }, topic), value];
    const parts = [key ? element("kbd", {}, key) : "", " ", ...name, " ", element("small", {}, note)];
    return element("button", { onclick, ariaPressed: String(pressed) }, ...parts);
  }

  function attributeOption(column, key, onclick = () => choose(column)) {
    const note = score(column) >= 0.005 ? `${Math.round(100 * score(column))}%` : "";
    return option(data.attributes[column], key, Boolean(ticked[questionOf(column)]?.has(column)), onclick, note);
  }

  function questionElement({ title, single, columns }, at) {
    const options = optionsOf(at).map((column, n) => attributeOption(column, n < SHOWN && n + 1));
    if (!single) options.push(option("none of these", "N", ticked[at]?.size === 0, () => answer(at, new Set())));
    options.push(option("can't tell", "0", !ticked[at], () => answer(at, null)));
    // Under the title `size`, the option `size::big` needs only its value.
    const titled = columns.every((column) => data.attributes[column].startsWith(`${title}::`));
    const className = `question${at === active ? " active" : ""}${titled ? " titled" : ""}`;
    return element("div", { className }, element("h3", {}, title), element("div", { className: "options" }, ...options));
  }

  // The ticked attribute that a click on the photo gives a location.
  function target() {
    const here = [...(ticked[active] ?? [])];
    return here.includes(latest) ? latest : here[0];
  }

  function draw() {
    const holder = byId("questions");
    const focused = [...holder.querySelectorAll("button")].indexOf(document.activeElement);
    holder.replaceChildren(...data.questions.map(questionElement));
    holder.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
    const { offsetTop, offsetHeight } = holder.children[active];
    holder.scrollTop = Math.min(offsetTop, Math.max(holder.scrollTop, offsetTop + offsetHeight - holder.clientHeight));
    const kept = row.points.filter(([column]) => !placed.has(column));
    const all = [...kept, ...[...placed].flatMap(([column, points]) => points.map((xy) => [column, xy]))];
    const marks = pointMarks(all.filter(([column]) => column === target()));
    drawMarks(stage.firstChild, [...marks, ...(moving ? pointMarks([[target(), moving]], "moving") : [])], false);
    const name = data.attributes[target()];
    const hint = moving ? `Move with the arrow keys, and press Enter to place ${name}.` : `A click places ${name}.`;
    section.querySelector(".about").textContent = name ? `${aboutRow(row)} · ${hint}` : aboutRow(row);
    byId("place").disabled = !name;
  }

  function place(xy, another) {
    if (target() === undefined) return;
    placed.set(target(), [...((another && placed.get(target())) || []), xy]);
    [moving, touched] = [null, true];
    draw();
  }

  function open(found) {
    row = found;
    section.querySelector(".work").hidden = !row;
    section.querySelector(".empty").hidden = Boolean(row);
    if (!row) return;
    ticked = data.questions.map(filledIn);
    [placed, active, latest, moving, touched] = [new Map(), 0, null, null, false];
    const shown = picture(photoAddress(row.id), row.id);
    shown.onclick = (event) => {
      const box = shown.getBoundingClientRect();
      const xy = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
      place(xy.map(within), event.shiftKey);
    };
    stage.replaceChildren(shown);
    clearSearch();
    draw();
  }
  const within = (share) => Math.min(Math.max(share, 0), 1);

  async function refill() {
    queue = (await ask("queue")).filter(({ id }) => !passed.has(id));
    for (const { id } of queue.slice(0, 3)) new Image().src = photoAddress(id);
  }

  async function next() {
    const last = row;
    row = null;
    passed.add(last.id);
    queue = queue.filter(({ id }) => !passed.has(id));
    if (!queue.length) await writes.then(refill);
    history.pushState(null, "", addressOf({ view: "label", photo: queue[0]?.id }));
    open(queue[0]);
    await writes;
    if (!unwritten) await Promise.all([refill(), poll()]);
  }

  // Only what is new or changed is sent, so that labels which came with the data stay so.
  function changes() {
    return data.questions.flatMap(({ columns }, at) =>
      columns.flatMap((column) => {
        const partly = columns.some((c) => row.given[c] < 0);
        if (!ticked[at] && partly) return [];
        const value = ticked[at] ? Number(ticked[at].has(column)) : -1;
        const points = value === 1 ? placed.get(column) : undefined;
        return value !== row.given[column] || points ? [{ row, column, value, points }] : [];
      }),
    );
  }

  function accept() {
    const found = changes();
    if (!found.length) return skip();
    const { id } = row;
    save(found).then((ok) => ok || passed.delete(id));
    return next();
  }

  function skip() {
    const { id } = row;
    writes = writes.then(() => ask("skip", {}, { id })).catch((error) => report(error.message));
    return next();
  }

  function startPlacing() {
    if (target() === undefined) return;
    moving = placed.get(target())?.[0] ?? [0.5, 0.5];
    document.activeElement.blur();
    draw();
  }

  function placingKey({ key, shiftKey }) {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
    if (step) moving = moving.map((share, axis) => within(share + step[axis] * STEP * (shiftKey ? 5 : 1)));
    else if (key === "Enter") place(moving, shiftKey);
    else if (key === "Escape") moving = null;
    else return false;
    draw();
    return true;
  }

  function clearSearch() {
    byId("find").value = "";
    byId("find").blur();
    byId("found").replaceChildren();
  }

  byId("find").oninput = ({ target: { value } }) => {
    const found = value.trim() ? byScore(matching(data.attributes, value)).slice(0, SHOWN) : [];
    const take = (column) => () => {
      clearSearch();
      choose(column);
    };
    byId("found").replaceChildren(...found.map((column, n) => attributeOption(column, !n && "Enter", take(column))));
  };
  byId("find").onkeydown = (event) => {
    event.stopPropagation();
    if (event.key === "Enter") byId("found").firstChild?.click();
    if (event.key === "Escape") clearSearch();
  };
  byId("accept").onclick = () => row && accept();
  byId("skip").onclick = () => row && skip();
  byId("place").onclick = () => row && startPlacing();
  byId("retrain").onclick = () => writes.then(() => ask("retrain", {}, {})).then(poll);

  function key(event) {
    const name = event.key.toLowerCase();
    if (name === "r") return byId("retrain").click() ?? true;
    if (!row) return false;
    if (moving) return placingKey(event);
    const move = (step) => {
      active = (active + step + ticked.length) % ticked.length;
      draw();
    };
    const numbered = optionsOf(active)[Number(name) - 1];
    const action = {
      enter: accept,
      s: skip,
      p: startPlacing,
      n: () => data.questions[active].single || answer(active, new Set()),
      0: () => answer(active, null),
      "/": () => byId("find").focus(),
      arrowdown: () => move(1),
      arrowup: () => move(-1),
    }[name];
    if (action) action();
    else if (numbered !== undefined) choose(numbered);
    return Boolean(action) || numbered !== undefined;
  }

  async function show({ photo }) {
    row = null;
    passed.clear();
    await writes;
    const [found] = await Promise.all([photo && ask("row", { id: photo }), refill()]);
    open(found || queue[0]);
    history.replaceState(null, "", addressOf({ view: "label", photo: row?.id }));
  }

  // A form that is still blank takes the first guesses. Nothing else changes under the user's eyes.
  async function changed(job) {
    if (job !== "training") return;
    const blank = row;
    await refill();
    if (!blank || ticked.some(Boolean)) return;
    const found = await ask("row", { id: blank.id });
    if (row === blank && !touched && !byId("find").value) open(found);
  }

  return { show, key, changed };
})();
