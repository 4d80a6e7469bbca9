// Browse and Grid: pages of the photos that pass the filters. With a question, they are grouped by
// their answers: the user selects the wrong ones, gives them another answer, and confirms the rest.
const gridView = (() => {
  const [PAGE, THUMBNAIL, CHIPS] = [100, 280, 6];
  const section = byId("grid");
  const [form, sheet, bar] = [section.querySelector("form"), byId("sheet"), byId("giving")];
  // The ids that a filter gave. Pages are cut from this list, so an edit can't shift them.
  let listing = null;
  let question = null;
  let page = 0;
  // Each is {opened, figure, button, selected, seen}, where `opened` is the photo as first drawn.
  let tiles = [];
  let anchor = null;

  const pages = () => Math.ceil((listing?.ids.length ?? 0) / PAGE);
  const turn = (step) => go({ ...addressState(), page: page + step, at: null });
  const selected = () => tiles.filter((tile) => tile.selected);

  // What a tile shows for a question, as {answer, origin}.
  function shownFor(opened, { at, name }) {
    const now = store.photo(opened.id);
    const guess = !now.blind && now.answers[at] === opened.answers[at] && opened.guesses[at];
    if (guess) return { answer: guess, origin: "guess" };
    if (now.answers[at] === null) return { answer: null, origin: "none" };
    const own = now.reviewed[at] || now.answers[at] === CANNOT_TELL;
    return { answer: now.answers[at], origin: now.unsaved.includes(name) ? "unsaved" : own ? "saved" : "given" };
  }
  const NOTES = { guess: "guess", none: "", unsaved: "not saved yet", saved: "saved", given: "came with the data" };

  // A tile counts as seen once its photo has been whole on screen for a moment.
  const watcher = new IntersectionObserver((entries) => {
    for (const { target, intersectionRatio } of entries) {
      const tile = tiles.find(({ button }) => button === target);
      if (tile) noteSeen(Object.assign(tile, { inView: intersectionRatio >= 0.9 }));
    }
  }, { threshold: 0.9, rootMargin: "-70px 0px -110px 0px", root: document });

  function noteSeen(tile) {
    const visible = () => tile.inView && tile.image.complete && tile.image.naturalWidth;
    if (!visible() || tile.seen) return;
    setTimeout(() => {
      if (!visible()) return;
      tile.seen = true;
      tile.figure.classList.add("seen");
      updateBar();
    }, GLANCE_MS);
  }

  function awaits(tile) {
    const { answer, origin } = shownFor(tile.opened, question);
    return ["guess", "given"].includes(origin) && answer !== NOT_APPLICABLE;
  }
  const confirmable = () => tiles.filter((tile) => !tile.selected && tile.seen && awaits(tile));
  // Back and undo return to the tile that the address names.
  const remember = (tile) => history.replaceState(null, "", addressOf({ ...addressState(), at: tile.opened.id }));

  // One action, which gives each of these tiles the answer that `answerFor` makes of its present one.
  function answer(some, answerFor, options) {
    if (some.length) remember(some[0]);
    const change = ({ opened }) => ({ id: opened.id, answers: { [question.name]: answerFor(shownFor(opened, question).answer) } });
    if (store.act(some.map(change), options)) select(some, false);
  }

  // Stores what the seen tiles show, unless they are selected, and goes on to those not yet seen.
  function confirm() {
    if (store.locked() || !tiles.length) return;
    answer(confirmable(), (shown) => shown);
    const showable = ({ image }) => !image.complete || image.naturalWidth;
    const unseen = tiles.find((tile) => !tile.selected && awaits(tile) && showable(tile));
    if (selected().length) store.say("Now give the selected photos their answer.");
    else if (unseen) focus(unseen, "start");
    else if (page + 1 < pages()) turn(1);
  }

  function give(choice) {
    if (!selected().length) return store.say("Select the wrong photos first.");
    const on = !selected().every(({ opened }) => holds(shownFor(opened, question).answer, choice));
    answer(selected(), (shown) => pressed(shown, choice, on));
    if (anchor) focus(anchor);
  }

  function select(some, on) {
    for (const tile of some) tile.selected = on && Boolean(tile.image.naturalWidth);
    update();
  }

  function press(tile, { shiftKey }) {
    const ends = [tiles.indexOf(shiftKey && anchor ? anchor : tile), tiles.indexOf(tile)].sort((a, b) => a - b);
    select(tiles.slice(ends[0], ends[1] + 1), !tile.selected);
    anchor = tile;
  }

  function edit(tile) {
    remember(tile);
    go({ ...addressState(), edit: tile.opened.id });
  }

  // Only one tile is a stop for Tab. The arrow keys reach the others.
  function focus(tile, block = "nearest") {
    for (const other of tiles) other.button.tabIndex = other === tile ? 0 : -1;
    tile.button.focus({ preventScroll: true });
    tile.figure.scrollIntoView({ block });
  }

  function neighbour(tile, [across, down]) {
    if (across) return tiles[tiles.indexOf(tile) + across];
    const box = (other) => other.button.getBoundingClientRect();
    const beyond = tiles.filter((other) => (box(other).top - box(tile).top) * down > 1);
    const distance = (other) => 1000 * Math.abs(box(other).top - box(tile).top) + Math.abs(box(other).left - box(tile).left);
    return beyond.sort((a, b) => distance(a) - distance(b))[0];
  }

  // The model's next best guesses, each of which corrects the photo with one click.
  function othersOf(tile) {
    const guess = question && tile.opened.guesses[question.at];
    const likely = (option) => option !== guess && tile.opened.likely[question.at].includes(option);
    const others = guess ? question.options.filter(likely) : [];
    return others.map((option) => {
      const onclick = () => tile.image.naturalWidth && answer([tile], () => option, { more: true });
      return element("button", { className: "other", tabIndex: -1, onclick }, `or ${option}`);
    });
  }

  function tileOf(opened, at) {
    const shown = picture(photoAddress(opened.id, THUMBNAIL), opened.id, "lazy");
    const tile = { opened, image: shown.firstChild, selected: false, seen: false, caption: element("div", {}) };
    const onclick = (event) => (question ? press(tile, event) : edit(tile));
    tile.button = element("button", { className: "frame", onclick, tabIndex: at ? -1 : 0 }, shown);
    const title = opened.id + (listing.copies[opened.id] ? ` · copies ${listing.copies[opened.id]}` : "");
    const name = element("button", { className: "link", tabIndex: -1, title: `Edit ${opened.id}`, onclick: () => edit(tile) }, title);
    tile.figure = element("figure", {}, tile.button, element("figcaption", {}, tile.caption, ...othersOf(tile), name));
    tile.image.addEventListener("load", () => noteSeen(tile));
    return tile;
  }

  function headingOf({ opened }) {
    const { answer, origin } = shownFor(opened, question);
    return origin === "none" ? "No guess" : `${origin === "guess" ? "Guess" : "Answer"}: ${spoken(answer)}`;
  }

  function draw(photos) {
    const groups = new Map();
    for (const tile of photos.map(tileOf)) {
      const heading = question ? headingOf(tile) : "";
      groups.set(heading, [...(groups.get(heading) ?? []), tile]);
    }
    tiles = [...groups.values()].flat();
    const groupOf = ([heading, own]) => {
      const title = heading && element("h3", {}, heading, element("span", {}, ` ${count(own.length)}`));
      return element("div", { className: "group" }, title, ...own.map((tile) => tile.figure));
    };
    sheet.replaceChildren(...[...groups].map(groupOf));
    for (const tile of question ? tiles : []) watcher.observe(tile.button);
    const choices = question ? choicesOf(question) : [];
    bar.querySelector(".choices").replaceChildren(...choices.map((choice) => choiceButton(choice, () => give(choice))));
    bar.hidden = !question || !tiles.length;
    update();
  }

  function chipsOf({ opened }) {
    if (question) {
      const { answer, origin } = shownFor(opened, question);
      return [chip(spoken(answer), origin), element("small", {}, NOTES[origin])];
    }
    const chips = questions.flatMap((asked) => {
      const { answer, origin } = shownFor(opened, asked);
      return worthTelling(asked, answer) ? [chip(told(asked, answer) + (origin === "guess" ? "?" : ""), origin)] : [];
    });
    return chips.length > CHIPS ? [...chips.slice(0, CHIPS), chip(`+${chips.length - CHIPS}`)] : chips;
  }

  function update() {
    for (const tile of tiles) {
      tile.button.ariaPressed = question ? String(tile.selected) : null;
      tile.caption.replaceChildren(...chipsOf(tile));
    }
    updateBar();
  }

  function updateBar() {
    if (!question) return;
    const [ready, chosen] = [confirmable(), selected()];
    const rest = tiles.some(awaits) || page + 1 < pages();
    const text = `Confirm ${chosen.length ? "the other " : ""}${plural(ready.length, "photo")}`;
    byId("confirm").firstChild.textContent = ready.length ? text : rest ? "Go on" : "All confirmed";
    byId("chosen").textContent = chosen.length ? `Give the ${count(chosen.length)} selected this answer:` : "Select the wrong photos.";
    bar.classList.toggle("idle", !chosen.length);
  }

  function hide() {
    watcher.disconnect();
    [tiles, anchor, bar.hidden] = [[], null, true];
    sheet.replaceChildren();
    byId("total").textContent = "";
    for (const button of section.querySelectorAll("[data-turn]")) button.disabled = true;
  }

  async function show({ view, page: asked, at, ...filter }, current) {
    if (view === "grid") filter = { question: questions[0].name, origin: "unchecked", ...filter };
    for (const field of form.elements) {
      if (field.type === "checkbox") field.checked = field.name in filter;
      else if (field.name) field.value = filter[field.name] ?? field.dataset.otherwise ?? "";
    }
    question = view === "grid" ? questionNamed(filter.question) : null;
    section.dataset.view = view;
    byId("like").hidden = !filter.like;
    byId("like").firstChild.textContent = `Like ${filter.like}`;
    fillAnswers(filter);
    const name = JSON.stringify([view, filter]);
    // Where answers decide the order, a new list starts at its first page, or photos would be missed.
    const moving = filter.question || (filter.origin ?? "any") !== "any";
    page = listing?.name === name || !moving ? Number(asked) || 0 : 0;
    if (listing?.name !== name || listing.waiting || !(page || at)) {
      const found = await ask("list", { ...filter, grouped: Boolean(question) });
      if (!current()) return;
      listing = { name, ...found };
    }
    const photos = await store.fetchPhotos(listing.ids.slice(page * PAGE, (page + 1) * PAGE));
    if (!current()) return;
    draw(photos);
    const total = `${plural(listing.ids.length, "photo")}${pages() > 1 ? `, page ${page + 1} of ${count(pages())}` : ""}.`;
    byId("total").textContent = listing.waiting ?? total;
    for (const button of section.querySelectorAll("[data-turn]")) {
      const to = page + Number(button.dataset.turn);
      button.disabled = to < 0 || to >= pages();
    }
    const back = tiles.find((tile) => tile.opened.id === at);
    if (back) focus(back, "center");
    else scrollTo(0, 0);
  }

  function fillAnswers(filter) {
    const options = questionNamed(filter.question)?.options ?? [];
    const menu = form.elements.answer;
    menu.replaceChildren(new Option("any", ""), ...options.map((text) => new Option(text, text)));
    [menu.value, menu.disabled] = [filter.answer ?? "", !options.length];
  }

  function key(event) {
    const tile = tiles.find(({ button }) => button === document.activeElement);
    const choice = question && choicesOf(question).find(({ key }) => key === event.key);
    if (ARROWS[event.key] && tiles.length) focus(tile ? (neighbour(tile, ARROWS[event.key]) ?? tile) : (tiles.find((t) => t.inView) ?? tiles[0]));
    else if (event.key === "Enter" && tile && (event.shiftKey || !question)) edit(tile);
    else if (!question) return false;
    else if (event.key === "Enter") confirm();
    else if (event.key === " " && tile) press(tile, event);
    else if (event.key === "Escape") select(tiles, false);
    else if (choice) give(choice);
    else return search.start(event) && false;
    return true;
  }

  // Guesses that the user is looking at stay. Only a page that lacks them takes a new model's.
  function changed(what) {
    const guessed = tiles.some(({ opened }) => opened.guesses.some(Boolean));
    const open = !tiles.length || tiles.some(({ opened }) => !opened.blind && opened.answers[question?.at ?? 0] === null);
    const unguessed = what === "fit" && open && !guessed && !selected().length;
    const broken = what === "connection" && tiles.some(({ image }) => image.complete && !image.naturalWidth);
    if (unguessed && !page) listing = null;
    if (unguessed || broken || listing?.waiting) route();
  }

  const search = finder(bar.querySelector(".finder"), () => choicesOf(question), give);
  const apply = (more) => go({ view: section.dataset.view, ...Object.fromEntries(new FormData(form)), ...more });
  form.onchange = ({ target }) => apply(target.name === "question" ? { answer: null } : {});
  form.onsubmit = (event) => event.preventDefault();
  byId("like").onclick = () => apply({ like: null });
  byId("confirm").onclick = confirm;
  for (const button of section.querySelectorAll("[data-turn]")) button.onclick = () => turn(Number(button.dataset.turn));

  return { section, show, hide, update, changed, key, showing: () => tiles.map(({ opened }) => opened.id) };
})();
