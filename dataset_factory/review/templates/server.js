// Talking to the server. Answers go one at a time and in order, and "Saved" waits for the disk.
const data = JSON.parse(byId("data").textContent);
const token = new URLSearchParams(location.search).get("token");
const address = (path, query) => `${path}?${new URLSearchParams({ ...query, token })}`;
const photoAddress = (id, edge = 1600) => address("photo", { id, edge });

async function ask(path, query, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(address(`api/${path}`, query), options).catch(() => {
    throw new Error("The server doesn't answer. Start `dataset-factory review` again, and open its link.");
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Error(isJson ? (await response.json()).error : await response.text());
}

function report(problem) {
  byId("problem").textContent = problem ?? "";
  byId("problem").hidden = !problem;
}
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  report(event.reason.message);
});

// This tab's answers, each {entry, address}. They outlast a reload.
const answers = JSON.parse(sessionStorage.getItem(token) ?? "[]");
let writes = Promise.resolve();
let unwritten = 0;

function showUndo() {
  sessionStorage.setItem(token, JSON.stringify(answers.slice(-200)));
  byId("undo").disabled = !answers.length && !unwritten;
}

// Runs `work` after all earlier writes, and says whether it succeeded.
function write(work, done, failed) {
  unwritten += 1;
  byId("saved").textContent = "Saving…";
  showUndo();
  const finish = (text, ok) => {
    unwritten -= 1;
    const unread = !byId("problem").hidden;
    if (!unwritten) byId("saved").textContent = ok && unread ? "" : text;
    showUndo();
    return ok;
  };
  const refuse = (error) => {
    report(`${failed} ${error.message}`);
    return finish("Not saved", false);
  };
  return (writes = writes.then(work).then(() => finish(done, true), refuse));
}

// `changes` are {row, column, value, points}. Each is refused if the label is no longer as shown.
function save(changes, from = location.hash) {
  const cells = changes.map(({ row, column, value, points }) => {
    return { id: row.id, attribute: data.attributes[column], value, points, expected: row.given[column] };
  });
  if (!unwritten) report(null);
  const work = async () => {
    const { entry } = await ask("answer", {}, { cells });
    if (entry) answers.push({ entry, address: from });
  };
  return write(work, "Saved", `The answer for ${cells[0].id} is not saved.`);
}

// Takes back this tab's last answer, and gives the address at which it was made.
async function undoLast() {
  let undone = null;
  report(null);
  const work = async () => {
    if (!answers.length) return;
    await ask("undo", {}, { entry: answers.at(-1).entry });
    undone = answers.pop().address;
  };
  await write(work, "Undone", "Nothing was undone.");
  return undone;
}

addEventListener("beforeunload", (event) => unwritten && event.preventDefault());

const pointMarks = (points, state = "") =>
  points.map(([column, [left, top]]) => {
    return { kind: "point", state, title: data.attributes[column], place: { left, top } };
  });

const aboutRow = (row) => [row.id, data.classes[row.label], row.split].filter(Boolean).join(" · ");
