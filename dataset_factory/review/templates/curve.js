// The estimated F1 against the photos labelled, in a band of one standard error.
function drawCurve(svg, points) {
  svg.replaceChildren();
  if (!points.length) return;
  const add = (tag, attributes, text = "") => {
    const made = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    svg.append(made);
  };
  const most = Math.max(points.at(-1).labelled, 1);
  const floor = Math.max(0, Math.floor(5 * Math.min(0.99, ...points.map((p) => p.f1 - p.error))) / 5);
  const x = (labelled) => 34 + (370 * labelled) / most;
  const y = (f1) => 136 - (128 * (Math.min(Math.max(f1, floor), 1) - floor)) / (1 - floor);
  for (let level = floor; level < 1.01; level += 0.2) {
    add("line", { x1: x(0), x2: x(most), y1: y(level), y2: y(level) });
    add("text", { x: 28, y: y(level) + 4, "text-anchor": "end" }, level.toFixed(1));
  }
  for (const labelled of new Set([0, Math.round(most / 2), most])) {
    add("text", { x: x(labelled), y: 151, "text-anchor": "middle" }, count(labelled));
  }
  add("text", { x: x(most / 2), y: 167, "text-anchor": "middle" }, "F1 against the photos labelled");
  const line = (sign) => points.map((p) => `${x(p.labelled)},${y(p.f1 + sign * p.error)}`);
  add("polygon", { points: [...line(1), ...line(-1).reverse()].join(" ") });
  add("polyline", { points: line(0).join(" ") });
  for (const p of points) add("circle", { cx: x(p.labelled), cy: y(p.f1), r: 2.5 });
}

function showProgress({ labelled, train, sample, smallest_sample, curve, training }) {
  byId("counts").textContent = `${count(labelled)} of ${count(train)} train photos are labelled.`;
  const last = curve.at(-1);
  const advice = last?.error > 0.05 ? "Those are too few to say when to stop." : "Stop when the curve is flat.";
  byId("estimate").textContent = last
    ? `The model's F1 is ${last.f1.toFixed(2)} ± ${last.error.toFixed(2)}, on ${sample} photos that were ` +
      `drawn at random and that it didn't learn from. ${advice}`
    : `Some photos are drawn at random, to measure the model. The curve begins with ${smallest_sample} ` +
      `of them (${sample} so far).`;
  const busy = training.runs ? "Retraining…" : "Reading the photos for the first model. You can label meanwhile.";
  const rest = training.error ? `There are no new guesses. ${training.error}` : "";
  byId("training").textContent = training.running ? busy : rest;
  drawCurve(byId("curve"), curve);
}
