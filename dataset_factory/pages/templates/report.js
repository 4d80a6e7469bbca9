"use strict";
// Text reaches the page only through text nodes and attributes, never as HTML.
const data = JSON.parse(document.getElementById("data").textContent);
const images = new Map(Object.entries(data.images));
const dialog = document.querySelector("dialog");
const FIRST_ROWS = 4;
const FIRST_LABELS = 8;
const HEAT_CELL = 14;
const STATES = { right: "", wrong: " wrong", missed: " missing" };
const picker = document.getElementById("config");
const attributeName = (column) => data.configs[picker.value].attributes[column];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const percent = (share) => `${100 * share}%`;

function mark(kind, state, title, place) {
  const made = element("span", { className: `${kind} ${state}` });
  if (title) made.title = title;
  for (const [side, share] of Object.entries(place)) made.style[side] = percent(share);
  return made;
}

function picture(tile) {
  const [src, width, height] = images.get(tile.id) ?? [null, 4, 3];
  const made = element("div", { className: "picture" });
  made.style.aspectRatio = `${width} / ${height}`;
  made.style.width = percent(Math.min(1, (width / height) * (3 / 4)));
  if (src) made.append(element("img", { src, alt: tile.id }));
  if (tile.map) made.append(element("img", { src: tile.map, alt: "", className: "response" }));
  for (const [x, y, w, h, title, state] of tile.boxes ?? []) {
    const place = { left: x / width, top: y / height, width: w / width, height: h / height };
    made.append(mark("box", state, title, place));
  }
  for (const [left, top, column, state] of tile.points ?? []) {
    made.append(mark("point", state, attributeName(column), { left, top }));
  }
  return made;
}

// A long list is cut to one label of each kind and a count of the rest.
function chips(labels, all) {
  const whole = all || Object.values(labels).flat().length <= FIRST_LABELS;
  return Object.entries(STATES).flatMap(([state, word]) => {
    const names = (labels[state] ?? []).map(attributeName);
    const texts = whole || names.length < 3 ? names : [names[0], `+${names.length - 1}${word}`];
    return texts.map((text) => element("span", { className: `chip ${state}` }, text));
  });
}

function figure(tile, enlarged = false) {
  const note = element("small", {}, `${tile.id} · ${tile.note}`);
  const caption = element("figcaption", {}, note, ...chips(tile.labels ?? {}, enlarged));
  const made = element("figure", { className: tile.wrong ? "wrong" : "" }, caption);
  if (!images.has(tile.id) && !tile.map) return made;
  const frame = element("div", { className: "frame" }, picture(tile));
  if (!enlarged) {
    frame.onclick = () => {
      dialog.replaceChildren(figure(tile, true));
      dialog.showModal();
    };
  }
  made.prepend(frame);
  return made;
}

function row(title, tiles) {
  const shown = element("div", { className: "tiles" }, ...tiles.map((tile) => figure(tile)));
  return element("div", {}, element("h3", {}, ...title), shown);
}

// Shows the first few of `rows`, each a [title, tiles], and the rest at a click.
function showRows(holder, button, rows, noun, count = FIRST_ROWS) {
  holder.replaceChildren(...rows.slice(0, count).map(([title, tiles]) => row(title, tiles)));
  if (!rows.length) holder.append(element("p", { className: "note" }, "No image matches."));
  button.hidden = rows.length <= count;
  button.textContent = `Show all ${rows.length} ${noun}`;
  button.onclick = () => showRows(holder, button, rows, noun, rows.length);
}

function gallery(view, tiles) {
  const [search, onlyWrong] = view.querySelectorAll(".controls input");
  const matches = (tile) => {
    const names = [data.classes[tile.label][0], ...Object.values(tile.labels).flat().map(attributeName)];
    const named = names.some((name) => name.toLowerCase().includes(search.value.toLowerCase()));
    return named && (!onlyWrong.checked || tile.labels.wrong || tile.labels.missed);
  };
  const show = () => {
    const rows = new Map();
    for (const tile of tiles.filter(matches)) {
      const [name, seen] = data.classes[tile.label];
      const kind = element("span", { className: seen ? "" : "unseen" }, seen ? " seen" : " unseen");
      if (!rows.has(tile.label)) rows.set(tile.label, [[name, kind], []]);
      rows.get(tile.label)[1].push(tile);
    }
    const button = view.querySelector(".more-classes");
    showRows(view.querySelector(".gallery"), button, [...rows.values()], "classes");
  };
  search.oninput = onlyWrong.onchange = show;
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
  canvas.style.width = `${width * HEAT_CELL}px`;
  canvas.style.height = `${height * HEAT_CELL}px`;
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, width, height);
  const levels = pixels.data.filter((_, index) => index % 4 === 0);
  levels.forEach((level, index) => pixels.data.set(heatColour(level), 4 * index));
  context.putImageData(pixels, 0, 0);
  canvas.onpointermove = canvas.onpointerdown = (event) => {
    const [x, y] = [event.offsetX, event.offsetY].map((at) => Math.floor(at / HEAT_CELL));
    if (x < 0 || y < 0 || x >= width || y >= height) return;
    const level = levels[y * width + x];
    const value = level === 255 ? "unknown" : ((level / 254) * heat.top).toFixed(2);
    const text = `${data.classes[x][0]} × ${attributes[y]}: ${value}`;
    holder.parentNode.querySelector("output").textContent = text;
  };
  const name = (title, seen = true) => element("span", { title, className: seen ? "" : "unseen" }, title);
  holder.append(
    element("div", { className: "corner" }),
    element("div", { className: "across" }, ...data.classes.map((found) => name(...found))),
    element("div", { className: "down" }, ...attributes.map((found) => name(found))),
    canvas,
  );
}

function fill(view) {
  const found = data.configs[view.dataset.config];
  if (found.gallery.length) gallery(view, found.gallery);
  heatMap(view.querySelector(".heat"), found);
  view.querySelector(".top").hidden = !found.top.length;
  const ranks = found.top.map(({ attribute, tiles }) => [[attributeName(attribute)], tiles]);
  showRows(view.querySelector(".ranks"), view.querySelector(".more-attributes"), ranks, "attributes");
  view.querySelector(".suspects")?.append(...found.suspects.map((tile) => figure(tile)));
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

const filled = new Set();
picker.onchange = () => {
  for (const view of document.querySelectorAll("[data-config]")) {
    view.hidden = view.dataset.config !== picker.value;
    if (!view.hidden && !filled.has(view)) {
      filled.add(view);
      fill(view);
    }
  }
};
picker.onchange();
dialog.onclick = () => dialog.close();
for (const heading of document.querySelectorAll(".figures th")) heading.onclick = () => sortBy(heading);
