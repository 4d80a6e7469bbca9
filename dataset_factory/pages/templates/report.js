const data = JSON.parse(byId("data").textContent);
const images = new Map(Object.entries(data.images));
const FIRST_ROWS = 4;
const FIRST_LABELS = 8;
const FIRST_SUSPECTS = 12;
const LISTED_IDS = 500;
const STATES = { right: "", wrong: " wrong", missed: " missing" };
const picker = byId("config");
const someUnseen = data.classes.some(([, seen]) => !seen);
const className = (label) => data.classes[label] ?? ["No class", true];

// A long list is cut to one label of each kind and a count of the rest.
function chips(labels, names, all) {
  const whole = all || Object.values(labels).flat().length <= FIRST_LABELS;
  return Object.entries(STATES).flatMap(([state, word]) => {
    const found = (labels[state] ?? []).map((column) => names[column]);
    const texts = whole || found.length < 3 ? found : [found[0], `+${found.length - 1}${word}`];
    return texts.map((text) => chip(text, state));
  });
}

function photoOf(tile, names) {
  const [src, width, height] = images.get(tile.id) ?? [];
  const boxes = (tile.boxes ?? []).map(([x, y, w, h, title, state]) => {
    const place = { left: x / width, top: y / height, width: w / width, height: h / height };
    return { kind: "box", state, title, place };
  });
  const points = (tile.points ?? []).map(([left, top, column, state]) => {
    return { kind: "point", state, title: names[column], place: { left, top } };
  });
  const caption = (all) => [
    element("small", {}, `${tile.id} · ${tile.note}`),
    ...chips(tile.labels ?? {}, names, all),
    ...(tile.suggestion ? [element("div", {}, tile.suggestion)] : []),
  ];
  return { id: tile.id, src, overlay: tile.map, wrong: tile.wrong, marks: [...boxes, ...points], caption };
}

function row(title, tiles, names) {
  const shown = element("div", { className: "tiles" }, ...figures(tiles.map((t) => photoOf(t, names))));
  return element("div", {}, ...(title.length ? [element("h3", {}, ...title)] : []), shown);
}

// Scrolls to `target`, and makes the next Tab go on from there.
function jumpTo(target) {
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

// Shows `draw(first)`, and the rest of `draw(total)` at a click.
function showFirst(holder, button, draw, first, total, noun) {
  holder.replaceChildren(...draw(first));
  button.hidden = total <= first;
  button.textContent = `Show all ${total} ${noun}`;
  button.onclick = () => {
    showFirst(holder, button, draw, total, total, noun);
    jumpTo(holder.children[first]);
  };
}

function showRows(holder, button, rows, names, noun) {
  const draw = (most) => rows.slice(0, most).map(([title, tiles]) => row(title, tiles, names));
  showFirst(holder, button, draw, FIRST_ROWS, rows.length, noun);
}

async function inflated(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const bit = (bytes, start, at) => bytes[start + (at >> 3)] & (128 >> (at & 7));

// Splits a query into the longest phrases that some name has, and gives each phrase's names:
// "blue shirts" is colour::blue and garment::shirt. Gives nothing if a word is in no name.
function phrases(names, words) {
  for (let length = words.length; length > 0; length--) {
    if (new Set(words.slice(0, length)).size < length) continue;
    const found = matching(names, words.slice(0, length).join(" "));
    const rest = found.length && length < words.length ? phrases(names, words.slice(length)) : [];
    if (found.length && rest) return [found, ...rest];
  }
}

// The rows whose class and positive labels have every phrase of the query, or whose id matches.
function search(query, names, positives) {
  const known = [...names, ...data.classes.map(([name]) => name)];
  const asked = phrases(known, wordsOf(query));
  const stride = Math.ceil(names.length / 8);
  const has = (row, at) =>
    at < names.length ? bit(positives, row * stride, at) : data.labels[row] === at - names.length;
  const labelled = (row) => asked?.every((found) => found.some((at) => has(row, at)));
  const rows = [...data.ids.keys()];
  const words = wordsOf(query).join(" ");
  const named = (row) => ` ${wordsOf(data.ids[row]).join(" ")} `.includes(` ${words} `);
  const found = rows.filter((row) => labelled(row) || named(row));
  if (found.length) return found;
  return rows.filter((row) => data.ids[row].toLowerCase().includes(query.toLowerCase()));
}

// A row of tiles for each class. A class that has exactly the query's words comes first.
function byClass(tiles, query) {
  const rows = new Map();
  for (const tile of tiles) rows.set(tile.label, [...(rows.get(tile.label) ?? []), tile]);
  const exact = ([label]) => `${wordsOf(className(label)[0])}` === `${wordsOf(query)}`;
  return [...rows].sort((a, b) => exact(b) - exact(a)).map(([label, shown]) => {
    const [name, seen] = className(label);
    const kind = element("span", { className: seen ? "" : "unseen" }, seen ? " seen" : " unseen");
    return [data.classes.length ? [name, ...(someUnseen ? [kind] : [])] : [], shown];
  });
}

async function gallery(view, found) {
  const [positives, wrong] = await Promise.all([found.positives, found.wrong].map(inflated));
  const [box, onlyWrong] = view.querySelectorAll(".controls input");
  const show = () => {
    const query = box.value.trim();
    const filtered = query || onlyWrong.checked;
    const rows = query ? search(query, found.attributes, positives) : [...data.ids.keys()];
    const kept = rows.filter((row) => !onlyWrong.checked || bit(wrong, 0, row));
    const ids = new Set(filtered ? kept.map((row) => data.ids[row]) : data.sampled);
    const classes = byClass(found.gallery.filter((tile) => ids.has(tile.id)), query);
    const button = view.querySelector(".more-classes");
    showRows(view.querySelector(".gallery"), button, classes, found.attributes, "classes");
    const others = [...ids].filter((id) => !images.has(id));
    const matches = `${count(ids.size)} of ${count(data.ids.length)} images match.`;
    view.querySelector(".matches").textContent = filtered ? matches : "";
    const list = view.querySelector(".unpictured");
    list.hidden = !others.length;
    list.open = !classes.length;
    list.firstChild.textContent = `${count(others.length)} have no picture on this page`;
    list.lastChild.textContent = others.slice(0, LISTED_IDS).join(", ") + (others.length > LISTED_IDS ? ", …" : "");
  };
  box.oninput = onlyWrong.onchange = show;
  show();
}

function heatColour(level) {
  if (level === 255) return [160, 160, 160];
  return [[243, 8], [247, 66], [252, 130]].map(([low, high]) => low + ((high - low) * level) / 254);
}

async function heatMap(holder, { heat, attributes }) {
  const image = new Image();
  image.src = heat.src;
  await image.decode();
  const { width, height } = image;
  const canvas = element("canvas", { width, height });
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, width, height);
  const levels = pixels.data.filter((_, index) => index % 4 === 0);
  levels.forEach((level, index) => pixels.data.set(heatColour(level), 4 * index));
  context.putImageData(pixels, 0, 0);
  const cursor = element("div", { className: "cursor", hidden: true });
  Object.assign(cursor.style, { width: percent(1 / width), height: percent(1 / height) });
  let [x, y] = [0, 0];
  const read = (across, down) => {
    [x, y] = [Math.min(Math.max(across, 0), width - 1), Math.min(Math.max(down, 0), height - 1)];
    const level = levels[y * width + x];
    const value = level === 255 ? "unknown" : ((level / 254) * heat.top).toFixed(2);
    holder.parentNode.querySelector("output").textContent = `${data.classes[x][0]} × ${attributes[y]}: ${value}`;
    Object.assign(cursor.style, { left: percent(x / width), top: percent(y / height) });
    cursor.hidden = false;
  };
  canvas.onpointermove = canvas.onpointerdown = (event) => {
    const [across, down] = [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight];
    read(Math.floor(across * width), Math.floor(down * height));
  };
  holder.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    read(x + step[0], y + step[1]);
    cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  const name = (title, seen = true) => element("span", { className: seen ? "" : "unseen" }, title);
  holder.append(
    element("div", { className: "corner" }),
    element("div", { className: "across" }, ...data.classes.map((found) => name(...found))),
    element("div", { className: "down" }, ...attributes.map((found) => name(found))),
    element("div", { className: "cells" }, canvas, cursor),
  );
}

function topImages(view, { top, attributes }) {
  view.querySelector(".top").hidden = !top.length;
  view.querySelector(".about-maps").hidden = !top.some(({ tiles }) => tiles.some((tile) => tile.map));
  const ranks = top.map(({ attribute, tiles }) => [[attributes[attribute]], tiles]);
  showRows(view.querySelector(".ranks"), view.querySelector(".more-attributes"), ranks, attributes, "attributes");
  const ranked = new Set(ranks.map(([[name]]) => name));
  for (const cell of view.querySelectorAll(".each tbody th")) {
    const attribute = cell.textContent;
    const href = addressOf({ config: view.dataset.config, attribute });
    if (ranked.has(attribute)) cell.replaceChildren(element("a", { href }, attribute));
  }
}

function suspects(view, found) {
  const holder = view.querySelector(".suspects");
  if (!holder) return;
  const photos = found.suspects.map((tile) => photoOf(tile, found.attributes));
  const draw = (most) => figures(photos.slice(0, most));
  showFirst(holder, view.querySelector(".more-suspects"), draw, FIRST_SUSPECTS, photos.length, "suspects");
}

async function fill(view) {
  const found = data.configs[view.dataset.config];
  if (view.querySelector(".top")) topImages(view, found);
  suspects(view, found);
  await gallery(view, found);
  if (found.heat) await heatMap(view.querySelector(".heat"), found);
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (...rows) => {
    const [a, b] = rows.map((found) => found.cells[heading.cellIndex].textContent);
    if (a === "–" || b === "–") return (a === "–") - (b === "–");
    const [x, y] = [a, b].map((text) => Number(text.split(" ±")[0].replaceAll(",", "")));
    return sign * (Number.isNaN(x - y) ? a.localeCompare(b, "en", { numeric: true }) : x - y);
  };
  body.append(...[...body.rows].sort(compare));
}

function goTo(view, { at, attribute }) {
  const more = view.querySelector(".more-attributes");
  if (attribute && more && !more.hidden) more.click();
  const title = [...view.querySelectorAll(".ranks h3")].find((h3) => h3.textContent === attribute);
  const target = title?.parentNode ?? byId(at);
  if (target) jumpTo(target);
}

const filled = new Map();
async function show() {
  const state = addressState();
  const views = [...document.querySelectorAll("[data-config]")];
  const view = views.find((found) => found.dataset.config === state.config) ?? views[0];
  picker.value = view.dataset.config;
  for (const other of views) other.hidden = other !== view;
  for (const link of document.querySelectorAll("[data-at]")) {
    link.href = addressOf({ config: picker.value, at: link.dataset.at });
  }
  if (!filled.has(view)) filled.set(view, fill(view));
  await filled.get(view);
  goTo(view, state);
}

picker.onchange = () => (location.hash = addressOf({ config: picker.value }));
addEventListener("hashchange", show);
addEventListener("pageshow", show);
// A link to where the address already points causes no hashchange.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.href !== location.href) return;
  event.preventDefault();
  show();
});
for (const button of document.querySelectorAll(".figures th button")) {
  button.onclick = () => sortBy(button.parentNode);
}
