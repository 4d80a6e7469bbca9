"use strict";
// What the report and the review page share. Text reaches a page only through text nodes and
// attributes, never as HTML.
const byId = (id) => document.getElementById(id);
const percent = (share) => `${100 * share}%`;
const count = (number) => number.toLocaleString("en");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const chip = (text, kind = "") => element("span", { className: `chip ${kind}` }, text);

// A page's state stands after the # of its address, so that Back and reloading keep it.
const addressState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
function addressOf(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

// Names are compared word by word, whatever their case and punctuation.
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

const plurals = (word) => [`${word}s`, `${word}es`, word.replace(/y$/, "ies")];
const sameWord = (a, b) => a === b || plurals(a).includes(b) || plurals(b).includes(a);

// The indices of the names that have all the words, so "red wings" finds has_wing_color::red.
// Only if no name has them whole may a word be the start of one.
function matching(names, query) {
  const [asked, known] = [wordsOf(query), names.map(wordsOf)];
  const having = (same) =>
    [...known.keys()].filter((at) => asked.every((a) => known[at].some((word) => same(word, a))));
  const whole = having(sameWord);
  return whole.length ? whole : having((word, a) => word.startsWith(a));
}

// `marks` are {kind: "box" or "point", state, title, place}, with `place` in shares of the picture.
function drawMarks(picture, marks, numbered) {
  for (const old of picture.querySelectorAll(".box, .point")) old.remove();
  let number = 0;
  for (const { kind, state, title, place } of marks) {
    const made = element("span", { className: `${kind} ${state}`, title });
    for (const [side, share] of Object.entries(place)) made.style[side] = percent(share);
    if (numbered && title) made.append(element("b", {}, ++number));
    picture.append(made);
  }
}

// An image in its own proportions within its frame, so that marks lie where they belong.
function picture(src, alt, loading = "eager") {
  const image = element("img", { loading, src, alt });
  const made = element("span", { className: "picture" }, image);
  image.onload = () => made.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  return made;
}

// `photo` is {id, src, overlay, marks, wrong, caption}. Without `onclick` it is drawn enlarged.
function figure(photo, onclick) {
  const caption = element("figcaption", {}, ...photo.caption(!onclick));
  const made = element("figure", { className: photo.wrong ? "wrong" : "" }, caption);
  if (!photo.src) return made;
  const shown = picture(onclick ? photo.src : (photo.large ?? photo.src), photo.id);
  if (photo.overlay) shown.append(element("img", { src: photo.overlay, alt: "", className: "response" }));
  const marks = photo.marks ?? [];
  drawMarks(shown, marks, !onclick);
  made.prepend(element(onclick ? "button" : "div", { className: "frame", onclick }, shown));
  if (!onclick) {
    const items = marks.filter((m) => m.title).map((m) => element("li", { className: m.state }, m.title));
    caption.append(element("ol", { className: "marks" }, ...items));
  }
  return made;
}

// Figures that open enlarged, with the others a key press away.
function figures(photos) {
  const pictured = photos.filter((photo) => photo.src);
  return photos.map((photo) => figure(photo, () => enlarge(pictured, pictured.indexOf(photo))));
}

function enlarge(photos, at) {
  const [place, holder] = [element("span", {}), element("div", {})];
  const move = (step) => {
    at = (at + step + photos.length) % photos.length;
    place.textContent = `${at + 1} of ${photos.length}`;
    holder.replaceChildren(figure(photos[at]));
  };
  const button = (text, onclick) => element("button", { onclick }, text);
  const buttons = [
    button("Previous", () => move(-1)),
    button("Next", () => move(1)),
    button("Close", () => dialog.close()),
  ];
  const controls = element("div", { className: "controls" }, place, ...buttons);
  const dialog = element("dialog", { ariaLabel: "An enlarged image" }, controls, holder);
  dialog.onkeydown = (event) => {
    event.stopPropagation();
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) move(step);
  };
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  dialog.onclose = () => dialog.remove();
  move(0);
  document.body.append(dialog);
  dialog.showModal();
}
addEventListener("hashchange", () => document.querySelector("dialog")?.close());
