// The large photo of a view. It takes no answer until the photo has been on screen long enough to
// be seen, so a double click or an early key can't answer a photo that nobody looked at.
const GLANCE_MS = 300;

function stageIn(section) {
  const frame = section.querySelector(".stage");
  let [shown, since, broken] = [null, Infinity, false];

  function clear() {
    [shown, since, broken] = [null, Infinity, false];
    frame.replaceChildren();
    section.ariaBusy = "true";
  }

  function show(id) {
    clear();
    const made = (shown = picture(photoAddress(id), id));
    const finish = (failed) => {
      if (made !== shown) return;
      [since, broken] = [performance.now() + GLANCE_MS, failed];
      if (failed) frame.replaceChildren(element("p", {}, `${id} can't be shown.`));
      setTimeout(() => made === shown && (section.ariaBusy = "false"), GLANCE_MS + 1);
    };
    made.firstChild.addEventListener("load", () => finish(false));
    made.firstChild.addEventListener("error", () => finish(true));
    frame.replaceChildren(made);
    frame.classList.toggle("with-whole", data.objects);
    if (data.objects) frame.append(element("img", { className: "whole", src: address("photo", { id, whole: true }), alt: "The whole photo" }));
    return made;
  }

  // A photo that can't be shown can still be skipped.
  const settled = (event) => event.timeStamp >= since;
  return {
    clear,
    show,
    settled,
    seen: (event) => settled(event) && !broken,
    broken: () => broken,
    mark: (marks) => shown && drawMarks(shown, marks, false),
  };
}

const pointMarks = (points = [], state = "") => points.map(([left, top]) => ({ kind: "point", state, title: "", place: { left, top } }));
const preload = (photos) => photos.forEach(({ id }) => (new Image().src = photoAddress(id)));
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
