// Talking to the server. The secret is in the page's own address.

// The server has answered, and says why it will not do what was asked. Any other error means that it is gone.
export class Refusal extends Error {}

export async function post(path, body, labels) {
  const reply = await fetch(path + location.search, { method: "POST", body: JSON.stringify(body) });
  if (reply.ok) return reply;
  if (reply.status === 403) throw new Error(await reply.text(), { cause: "restarted" });
  throw new Refusal(reply.status === 400 ? await reply.text() : labels.failed);
}
