// Asking the engine. A drag makes states faster than they can be fitted, so only the newest one waits its turn.

const PATIENCE_MS = 150;
const MOST_IN_FLIGHT = 2;

export async function post(path, state) {
  const reply = await fetch(path + location.search, { method: "POST", body: JSON.stringify(state) });
  if (!reply.ok) throw new RangeError(await reply.text());
  return reply;
}

export class Client {
  #asked = 0;
  #answered = 0;
  #inFlight = 0;
  #waiting = null;
  #timer;

  // `show(state, view)` and `fail(error, isNewest)` are never called for a state older than the last shown.
  constructor({ show, fail, busy }) {
    Object.assign(this, { show, fail, busy });
  }

  ask(state) {
    this.#waiting = state;
    this.busy(true);
    if (!this.#inFlight) this.#send();
    else this.#timer ??= setTimeout(() => this.#send(), PATIENCE_MS);
  }

  async #send() {
    this.#timer = clearTimeout(this.#timer);
    if (!this.#waiting || this.#inFlight >= MOST_IN_FLIGHT) return;
    const [state, number] = [this.#waiting, ++this.#asked];
    this.#waiting = null;
    this.#inFlight++;
    const outcome = await post("/view", state)
      .then((reply) => reply.json())
      .then((view) => ({ view }), (error) => ({ error }));
    this.#inFlight--;
    this.#send();
    if (number < this.#answered) return;
    this.#answered = number;
    if (outcome.view) this.show(state, outcome.view);
    else this.fail(outcome.error, number === this.#asked && !this.#waiting);
    this.busy(this.#answered < this.#asked || this.#waiting !== null);
  }
}
