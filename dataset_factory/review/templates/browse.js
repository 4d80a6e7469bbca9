// Browse: a page of the photos that pass the filters. With an attribute, a click switches its label.
const browseView = (() => {
  const THUMBNAIL = 360;
  const FIRST_LABELS = 6;
  const section = byId("browse");
  const form = section.querySelector("form");
  let page = 0;
  let requests = 0;

  const valueOf = (row, column) => (row.given[column] >= 0 ? row.given[column] : row.guess[column]);
  const go = (to) => (location.hash = addressOf({ view: "browse", ...Object.fromEntries(new FormData(form)), page: to }));

  function originOf(row, column) {
    if (row.given[column] < 0) return row.guess[column] < 0 ? "" : "guess";
    return row.reviewed.includes(column) ? "reviewed" : "given";
  }

  function heading(row) {
    const link = element("a", { href: addressOf({ view: "label", photo: row.id }) }, aboutRow(row));
    return element("small", {}, link, row.copy ? ` · duplicates ${row.copy}` : "");
  }

  function photoOf(row) {
    const positives = [...data.attributes.keys()].filter((column) => valueOf(row, column) === 1);
    const caption = (all) => {
      const shown = all ? positives : positives.slice(0, FIRST_LABELS);
      const chips = shown.map((column) => chip(data.attributes[column], originOf(row, column)));
      const rest = positives.length - shown.length;
      return [heading(row), ...chips, rest ? chip(`+${rest}`) : ""];
    };
    const marks = row.points.length <= FIRST_LABELS ? pointMarks(row.points) : [];
    return { id: row.id, src: photoAddress(row.id, THUMBNAIL), large: photoAddress(row.id), marks, caption };
  }

  // The tile shows the new value at once, and the page is read again if it isn't saved.
  async function set(rows, column, valueFor) {
    const changes = rows.map((row) => ({ row, column, value: valueFor(row) }));
    const saved = save(changes);
    for (const { row, value } of changes) {
      row.given[column] = value;
      row.reviewed.push(column);
      row.redraw();
    }
    if (!(await saved)) show(addressState());
  }

  function switchTile(row, column) {
    const flip = () => set([row], column, () => (valueOf(row, column) === 1 ? 0 : 1));
    const marks = pointMarks(row.points.filter(([at]) => at === column));
    const made = figure({ ...photoOf(row), marks, caption: () => [] }, flip);
    row.redraw = () => {
      const value = valueOf(row, column);
      const note = row.scores[column] === null ? "" : `score ${row.scores[column].toFixed(2)}`;
      const text = [["unknown", "absent", "present"][value + 1], originOf(row, column)].filter(Boolean).join(", ");
      made.firstChild.ariaPressed = value < 0 ? "mixed" : String(value === 1);
      made.lastChild.replaceChildren(heading(row), chip(text, originOf(row, column)), element("small", {}, note));
    };
    row.redraw();
    return made;
  }

  async function show({ view, ...asked }) {
    const request = ++requests;
    for (const field of form.elements) {
      if (field.type === "checkbox") field.checked = field.name in asked;
      else field.value = asked[field.name] ?? "";
    }
    form.elements.value.disabled = !asked.attribute;
    page = Number(asked.page ?? 0);
    await writes;
    const { total, pages, rows, searching } = await ask("browse", asked);
    if (request !== requests) return;
    const column = data.attributes.indexOf(asked.attribute);
    const tiles = column < 0 ? figures(rows.map(photoOf)) : rows.map((row) => switchTile(row, column));
    section.querySelector(".tiles").replaceChildren(...tiles);
    const hint = column < 0 ? "Dashed labels are the model's guesses." : "Click a wrong photo to switch its label.";
    const found = `${count(total)} photos${pages > 1 ? `, page ${page + 1} of ${count(pages)}` : ""}. ${hint}`;
    byId("total").textContent = searching ? "Looking for duplicates…" : found;
    byId("earlier").disabled = page < 1;
    byId("later").disabled = page + 1 >= pages;
    byId("confirm").hidden = column < 0 || !rows.length;
    byId("confirm").onclick = () => {
      const guessed = rows.filter((row) => originOf(row, column) === "guess");
      if (guessed.length) set(guessed, column, (row) => row.guess[column]);
    };
  }

  form.onchange = () => go(0);
  form.onsubmit = (event) => event.preventDefault();
  const turn = (step) => () => {
    go(page + step);
    scrollTo(0, 0);
  };
  byId("earlier").onclick = turn(-1);
  byId("later").onclick = turn(1);

  return { show, key: () => false, changed: (job) => job === "copies" && show(addressState()) };
})();
