// All that the views know: the photos as the server last gave them, and the user's actions that it
// has yet to store. Those wait in the outbox, which the browser keeps through a reload or a restart.
// Views change nothing themselves. They call `act`, and draw what `photo` gives.
const store = (() => {
  const POLL_MS = 1000;
  const REQUESTS_AT_ONCE = 20;
  const PREFIX = `dataset-factory ${data.dataset} `;
  const photos = new Map();
  const newId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");

  // A browser may refuse storage to a page in a frame. The outbox then lasts as long as the page.
  function stored(use) {
    try {
      return use();
    } catch {
      return null;
    }
  }

  // The id is in storage only between two loads, so that a duplicated tab gets one of its own.
  const tab = stored(() => sessionStorage.getItem(PREFIX)) ?? newId();
  addEventListener("pageshow", () => stored(() => sessionStorage.removeItem(PREFIX)));
  addEventListener("pagehide", () => stored(() => sessionStorage.setItem(PREFIX, tab)));

  // What another tab left is sent too. The server applies each request only once.
  const left = stored(() => Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) ?? [];
  let outbox = left
    .map((name) => JSON.parse(localStorage.getItem(name)))
    .filter(Boolean)
    .sort((a, b) => a.time - b.time);
  let [timer, sending, listeners] = [null, false, []];
  // Undo and redo take turns, and no action may slip in before the one that they are meant for.
  let [reversals, reversing] = [0, Promise.resolve()];

  const state = {
    tab,
    status: null,
    // Why the server can't store anything just now. Until that ends, no action is taken.
    trouble: null,
    // What the server left alone, as {id, text}.
    refusals: [],
    notice: "",
    unsent: () => outbox.length,
    locked: () => Boolean(state.trouble) || reversals > 0,
    // The page sets these: the ids on screen, and what to do when anything here changes.
    showing: () => [],
    onchange: () => {},
  };

  // Takes in photos from the server. An answer that was long on its way never replaces a newer one.
  function learn(found) {
    for (const photo of found) {
      if (!(photos.get(photo.id)?.version > photo.version)) photos.set(photo.id, photo);
    }
    return found;
  }

  // A photo as it will be once the outbox is stored. `unsaved` names the questions that are not yet.
  function photo(id) {
    let now = { ...photos.get(id), unsaved: [] };
    for (const change of outbox.flatMap(({ request }) => request.photos ?? [])) {
      if (change.id !== id) continue;
      const names = Object.keys(change.answers ?? {});
      now = {
        ...now,
        answers: withAnswers(now.answers, change.answers ?? {}),
        reviewed: questions.map(({ name, at }) => now.reviewed[at] || names.includes(name)),
        points: { ...now.points, ...change.points },
        skipped: Boolean(change.skip),
        unsaved: [...now.unsaved, ...names],
      };
    }
    return now;
  }

  function send(request, delay) {
    const time = Math.max(Date.now(), (outbox.at(-1)?.time ?? 0) + 1);
    const item = { time, request: { ...request, id: newId(), tab } };
    outbox.push(item);
    stored(() => localStorage.setItem(PREFIX + item.request.id, JSON.stringify(item)));
    syncIn(delay);
    state.onchange();
  }

  // One action, as a list of {id, answers, points, skip}. Says whether it was taken. `seen` is
  // what the user is changing, by default what `photo` gives. With `more`, others are likely to
  // follow, and it waits a moment so that all are stored in one commit.
  function act(changes, { more = false } = {}) {
    if (state.locked() || !changes.length) return false;
    const withSeen = changes.map((change) => {
      const { answers } = photo(change.id);
      const names = Object.keys(change.answers ?? {});
      return { seen: Object.fromEntries(names.map((name) => [name, answers[questionNamed(name).at]])), ...change };
    });
    state.refusals = state.refusals.filter(({ id }) => id && !changes.some((change) => change.id === id));
    state.notice = "";
    send({ kind: "answer", place: location.hash, photos: withSeen }, more ? POLL_MS : 0);
    return true;
  }

  function syncIn(delay) {
    clearTimeout(timer);
    timer = setTimeout(sync, delay);
  }

  // The one loop that sends the outbox and learns what has changed.
  async function sync() {
    if (sending) return;
    sending = true;
    const items = outbox.slice(0, REQUESTS_AT_ONCE);
    try {
      const reply = await ask("sync", { tab, requests: items.map((item) => item.request), showing: state.showing() });
      learn(reply.photos);
      [state.status, state.trouble] = [reply.status, null];
      settle(items, (request) => reply.problems[request.id]);
    } catch (failure) {
      if ([400, 413].includes(failure.status)) settle(items, () => ({ "": failure.message }));
      else state.trouble = failure.message;
    }
    sending = false;
    syncIn(outbox.length && !state.trouble ? 0 : POLL_MS);
    state.onchange();
    for (const listener of listeners.splice(0)) listener();
  }

  function settle(items, problemsOf) {
    outbox = outbox.filter((item) => !items.includes(item));
    for (const { request } of items) {
      stored(() => localStorage.removeItem(PREFIX + request.id));
      const outcome = { answer: "Not saved", undo: "Not taken back", redo: "Not redone" }[request.kind];
      for (const [id, why] of Object.entries(problemsOf(request) ?? {})) {
        state.refusals.push({ id, text: `${outcome}${id && ` for ${id}`}: ${why}.` });
      }
    }
  }

  // Waits until the outbox is empty, and says whether it is: not if the server is in trouble.
  async function flushed() {
    if (outbox.length) syncIn(0);
    while (outbox.length && !state.trouble) await new Promise((listener) => listeners.push(listener));
    return !outbox.length;
  }

  // Undoes or redoes the action that the server names for this tab, and gives where it was done.
  function reverse(kind) {
    const work = async () => {
      const action = (await flushed()) && !state.trouble && state.status?.[kind];
      if (!action) return null;
      state.refusals = [];
      send({ kind, action: action.id }, 0);
      while (outbox.length) await new Promise((listener) => listeners.push(listener));
      if (state.refusals.some(({ id }) => !id)) return null;
      state.notice = `${kind === "undo" ? "Took back" : "Did again:"} ${action.name}`;
      return action.place;
    };
    reversals += 1;
    return (reversing = reversing.then(work).finally(() => (reversals -= 1)));
  }

  function say(notice) {
    state.notice = notice;
    state.onchange();
  }

  async function fetchPhotos(ids) {
    return learn((await ask("photos", { ids })).photos);
  }

  addEventListener("beforeunload", (event) => outbox.length && event.preventDefault());
  return Object.assign(state, { act, fetchPhotos, flushed, learn, photo, reverse, say, sync });
})();
