// Label: a queue of photos, one at a time in the editor.
const labelView = (() => {
  const PRELOADED = 3;
  const section = byId("label");
  const menu = byId("queue");
  // Those that the user has gone past, which the server may not know yet.
  const passed = new Set();
  let upcoming = [];
  let visit = 0;

  async function refill(kind) {
    const [own, holding] = [visit, addressState().photo];
    const found = await ask("queue", { tab: store.tab, kind, holding, passed: [...passed].slice(-200) });
    if (own !== visit) return;
    menu.value = found.kind;
    upcoming = store.learn(found.photos);
    preload(waiting().slice(0, PRELOADED + 1));
  }
  const waiting = () => upcoming.filter(({ id }) => !passed.has(id));

  function open(photo, record) {
    history[record](null, "", addressOf({ view: "label", queue: menu.value, photo: photo?.id }));
    section.querySelector(".empty").hidden = Boolean(photo);
    if (photo) editor.open(photo, { leave: () => next(photo), skip: true, asks: photo.asks });
    else editor.close();
  }

  function next(last) {
    passed.add(last.id);
    if (!waiting().length) return go({ view: "label", queue: menu.value });
    open(waiting()[0], "pushState");
    refill(menu.value).catch(() => {}); // the store reports a server that is gone
  }

  async function show({ queue, photo }, current) {
    visit += 1;
    passed.clear();
    section.querySelector(".empty").hidden = true;
    const [asked] = await Promise.all([photo ? store.fetchPhotos([photo]) : [], refill(queue)]);
    if (current()) open(upcoming.find(({ id }) => id === photo) ?? asked[0] ?? upcoming[0], "replaceState");
  }

  function changed(what) {
    const empty = !section.querySelector(".empty").hidden;
    if (empty && (what === "fit" || what === "measure")) route();
    else if (what === "fit") refill(menu.value).catch(() => {});
  }

  menu.onchange = () => go({ view: "label", queue: menu.value });
  return { section, show, changed };
})();
