// Questions and their answers. An answer is text, as in the exported table, or CANNOT_TELL, and
// null where there is none. A photo has a list of them, with a question's answer at `question.at`.
const CANNOT_TELL = "";
const { NOT_APPLICABLE, NONE_OF_THESE, BETWEEN, MAYBE } = data.words;
const questions = data.questions.map((question, at) => ({ ...question, at }));
const questionNamed = (name) => questions.find((question) => question.name === name);
const spoken = (answer) => (answer === CANNOT_TELL ? "can't tell" : (answer ?? "no answer"));
const plural = (number, noun, nouns = `${noun}s`) => `${count(number)} ${number === 1 ? noun : nouns}`;

// The options that an answer names. "printed?" is one that nobody has decided on.
function parts(question, answer) {
  if (!answer) return [];
  return question.kind === "any" && !question.options.includes(answer) ? answer.split(BETWEEN) : [answer];
}

// Whether a question applies to a photo with these answers: true, false, or null while that is open.
function applies(question, answers) {
  const met = Object.entries(question.only_for).map(([name, allowed]) => {
    const other = questionNamed(name);
    const named = parts(other, answers[other.at]);
    if (allowed.some((option) => named.includes(option))) return true;
    return !named.length || allowed.some((option) => named.includes(option + MAYBE)) ? null : false;
  });
  return met.includes(false) ? false : met.includes(null) ? null : true;
}

// Each question comes after those that it depends on.
const inOrderOfConditions = data.order.map((at) => questions[at]);

// The answers after some have changed, by the server's rule: a question that no longer applies
// becomes "not applicable", and one that applies again becomes unanswered.
function withAnswers(old, changes) {
  const answers = [...old];
  for (const question of inOrderOfConditions) {
    const now = applies(question, answers);
    if (now === false) answers[question.at] = NOT_APPLICABLE;
    else if (Object.hasOwn(changes, question.name)) answers[question.at] = changes[question.name];
    else if (now !== applies(question, old) && old[question.at] === NOT_APPLICABLE) answers[question.at] = null;
  }
  return answers;
}

// Leaves out "no" and the like, so that a photo's answers can be taken in at a glance.
function worthTelling(question, answer) {
  const no = question.kind === "yes_no" && answer === question.options[1];
  return Boolean(answer) && !no && answer !== NOT_APPLICABLE && answer !== NONE_OF_THESE;
}
const told = (question, answer) => (question.kind === "yes_no" ? question.name : `${question.name}: ${answer}`);

// What the user can press for a question. The first nine have the digits as keys, always the same.
function choicesOf(question) {
  const texts = [...question.options, ...(question.kind === "any" ? [NONE_OF_THESE] : [])];
  const keyed = texts.map((text, at) => ({ question, text, key: at < 9 ? String(at + 1) : null }));
  return [...keyed, { question, text: CANNOT_TELL, key: "0" }];
}

const holds = (answer, { question, text }) => answer === text || parts(question, answer).includes(text);

// The answer after a choice is pressed. Where several options can hold, it is switched `on` or off.
function pressed(answer, { question, text }, on = !holds(answer, { question, text })) {
  if (question.kind !== "any" || !question.options.includes(text)) return text;
  const kept = (option) => (option === text ? on : parts(question, answer).includes(option));
  return question.options.filter(kept).join(BETWEEN) || NONE_OF_THESE;
}

function choiceButton({ question, text, key }, onclick, prefix = "") {
  const description = Object.hasOwn(question.descriptions, text) ? question.descriptions[text] : "";
  const name = element("span", { className: "name" }, prefix + spoken(text));
  const children = [key && element("kbd", {}, key), name, description && element("small", {}, description)];
  return element("button", { onclick, className: "choice" }, ...children.filter(Boolean));
}

// A box that finds choices by their names. Enter takes the first. Typing anywhere starts it.
function finder(holder, choices, choose) {
  const [box, list] = [holder.querySelector("input"), holder.querySelector(".found")];
  const close = () => {
    box.value = "";
    list.replaceChildren();
    holder.closest("section").focus({ preventScroll: true });
  };
  box.oninput = () => {
    const all = choices();
    const names = all.map(({ question, text }) => `${question.name} ${spoken(text)}`);
    const found = wordsOf(box.value).length ? matching(names, box.value).map((at) => all[at]) : [];
    const exact = ({ text }) => `${wordsOf(text)}` === `${wordsOf(box.value)}`;
    const buttons = found.sort((a, b) => exact(b) - exact(a)).map((choice, at) => {
      const take = (event) => {
        close();
        choose(choice, event);
      };
      return choiceButton({ ...choice, key: at ? null : "Enter" }, take, `${choice.question.name}: `);
    });
    list.replaceChildren(...(buttons.length || !box.value ? buttons : ["No answer has that name."]));
  };
  box.onkeydown = (event) => {
    if (event.key === "Enter") list.querySelector("button")?.click();
    if (event.key === "Escape") close();
  };
  // A key that begins a word moves the focus here, and the browser then types it into the box.
  const start = (event) => /^[\p{L}/]$/u.test(event.key) && box.focus({ preventScroll: true });
  return { start, close };
}
