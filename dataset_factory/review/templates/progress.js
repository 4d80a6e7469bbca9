// Progress: how right the model is, and what to do next. Its short form also heads the Label view.
const progressView = (() => {
  const FIRST_SAMPLE = 100;
  const section = byId("progress");
  let drawn = null;

  const nextSize = ({ sample }) => Math.max(FIRST_SAMPLE, 2 * sample);
  const label = (queue) => () => go({ view: "label", queue });

  async function growSample() {
    byId("step").disabled = true;
    await ask("sample", { size: nextSize(store.status) }).then(label("sample"), (failure) => store.say(failure.message));
    byId("step").disabled = false;
  }

  // The next step, as {advice, button, take}.
  function nextStep(status) {
    const { standing, sample_left, target } = status;
    const goal = `that the dataset is at least ${+(100 * target).toFixed(1)}% right`;
    const left = standing?.answers_left ? ` About ${plural(standing.answers_left, "more answer")} would show ${goal}.` : "";
    if (sample_left) {
      const advice = `Answer the ${plural(sample_left, "photo")} left in the random sample, without guesses.${left}`;
      return { advice, button: "Answer the sample", take: label("sample") };
    }
    return {
      teach: { advice: "Label about 60 photos, to teach the model. Then measure it.", button: "Label", take: label("teach") },
      sample: { advice: `Measure the model on ${status.sample ? "more " : ""}random photos.${left}`, button: `Draw ${nextSize(status) - status.sample} random photos`, take: growSample },
      check: { advice: `Check the model's most doubtful answers.${left}`, button: "Check doubtful answers", take: label("check") },
      done: { advice: standing?.dataset ? `You have shown ${goal}. Now run annotate and fill.` : "Every question is answered on every photo." },
    }[standing?.next ?? "teach"];
  }

  function aboutModel({ jobs: { fit, measure } }) {
    if (fit.running) return fit.runs ? "The model is learning your latest answers." : "The first model is reading the photos. You can label meanwhile.";
    return fit.error ?? measure.error ?? "The model is fitted again after every 10 photos.";
  }

  function table({ header = [], rows = [] }) {
    const row = (tag, cells) => element("tr", {}, ...cells.map((text) => element(tag, {}, text)));
    return [row("th", header), ...rows.map((cells) => row("td", cells))];
  }

  function update() {
    const { status } = store;
    if (!status || JSON.stringify(status) === drawn) return;
    drawn = JSON.stringify(status);
    const { standing, jobs } = status;
    const { advice, button, take } = nextStep(status);
    const counts = `${count(status.answered)} of ${plural(status.photos, "photo")} have answers.`;
    const whole = standing?.dataset ? ` With the given answers, the dataset is ${standing.dataset} right.` : "";
    byId("brief").textContent = jobs.fit.error || !jobs.fit.runs ? aboutModel(status) : advice;
    byId("standing").textContent = `${counts} ${standing?.sentence ?? ""}${whole}`;
    byId("advice").textContent = advice;
    Object.assign(byId("step"), { hidden: !button, textContent: button ?? "", onclick: take });
    Object.assign(byId("draw"), { hidden: take === growSample || status.sample_left > 0, onclick: growSample });
    byId("figures").replaceChildren(...table(standing ?? {}));
    byId("model").textContent = aboutModel(status);
    if (document.activeElement !== byId("target")) byId("target").value = +(100 * status.target).toFixed(1);
  }

  byId("fit").onclick = () => start("fit");
  byId("target").onchange = ({ target }) => {
    if (target.reportValidity()) ask("target", { target: target.value / 100 }).catch((failure) => store.say(failure.message));
  };
  return { section, show: update, update };
})();
