// Keeps the server's copy of the work up to date, one request at a time.
//
// Events: "busy" {busy}; "saved"; "fail" {error}.

import { announce } from "../web/dom.js";

export class Saver extends EventTarget {
  #sent = {};
  #unsent = new Map();
  #running = false;

  constructor(send) {
    super();
    this.send = send;
    addEventListener("beforeunload", (event) => this.#running && this.#unsent.size && event.preventDefault());
  }

  async save(works) {
    for (const [name, work] of Object.entries(works)) {
      // A refused act takes the work back to an earlier time, which must be saved like any other change.
      if (work.changed_at === (this.#sent[name] ?? 0)) this.#unsent.delete(name);
      else this.#unsent.set(name, work);
    }
    if (this.#running || !this.#unsent.size) return;
    announce(this, "busy", { busy: (this.#running = true) });
    for (const [name, work] of this.#unsent) {
      this.#unsent.delete(name);
      this.#sent[name] = work.changed_at;
      try {
        await this.send(work);
        announce(this, "saved");
      } catch (error) {
        this.#sent[name] = NaN;
        announce(this, "fail", { error });
        break;
      }
    }
    announce(this, "busy", { busy: (this.#running = false) });
  }

  // These need no saving, since they come from the server.
  loaded(works) {
    for (const [name, work] of Object.entries(works)) this.#sent[name] = work.changed_at;
    return works;
  }
}
