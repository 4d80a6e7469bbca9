// Asking the server. Addresses are relative, so that they also work behind a proxy.
const data = JSON.parse(byId("data").textContent);
const PATIENCE_MS = 20000;
const link = new URLSearchParams(location.search);
const key = link.get("key") ?? link.get("token");
const address = (path, query) => `${path}?${new URLSearchParams({ ...query, key })}`;
const photoAddress = (id, edge = 1600) => address("photo", { id, edge });

// `status` is the HTTP status, or 0 if no answer came.
class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function ask(name, body = {}) {
  const options = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(address(`api/${name}`), options).catch(() => null);
  const content = await response?.json().catch(() => null);
  if (response?.ok && content) return content;
  if (content?.error) throw new Failure(content.error, response.status);
  throw new Failure("The server doesn't answer. If it has stopped, start `dataset-factory review` again.", 0);
}
