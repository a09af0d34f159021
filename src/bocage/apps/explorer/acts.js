// The user's acts, applied strictly in order however slow the engine is.
//
// An act is a function from one desk to the next. A desk is {example, works}, with a work for each example.
// `settled` is the last desk that the engine has accepted, and `ahead` is that with the waiting acts applied.
//
// Events: "ahead" {desk}; "view" {state, view, edited}; "refuse" {error}; "stop" {error}; "busy" {busy}.

import { announce } from "../web/dom.js";
import { Refusal } from "./client.js";
import { undone } from "./work.js";

export const workOf = (desk) => desk.works[desk.example];
export const withWork = (desk, work) => ({ ...desk, works: { ...desk.works, [desk.example]: work } });

export class Acts extends EventTarget {
  #waiting = [];
  #running = false;
  #mustLoad = true;
  #visited = new Set();

  // `load()` gives the saved works, and `view(state)` a view. Both are asynchronous.
  constructor(desk, { load, view }) {
    super();
    Object.assign(this, { settled: desk, ahead: desk, load, view });
  }

  get isIdle() {
    return !this.#waiting.length;
  }

  // Acts of one `group` that wait side by side cost one fit: a drag makes them faster than they are fitted.
  add(act, group = null) {
    this.#waiting.push({ act, group });
    this.ahead = act(this.ahead);
    if (!this.#mustLoad) announce(this, "ahead", { desk: this.ahead });
    this.run();
  }

  // Takes up whatever another tab has done since.
  catchUp() {
    if (this.#running || !this.isIdle) return;
    this.#mustLoad = true;
    this.run();
  }

  async run() {
    if (this.#running) return;
    this.#running = true;
    announce(this, "busy", { busy: true });
    try {
      if (this.#mustLoad) await this.#adopt();
      while (this.#waiting.length) await this.#settleNext();
    } catch (error) {
      announce(this, "stop", { error });
    }
    this.#running = false;
    announce(this, "busy", { busy: false });
  }

  async #adopt() {
    const { works } = this.settled;
    const newer = Object.entries(await this.load()).filter(([name, work]) => work.changed_at > works[name].changed_at);
    this.settled = { ...this.settled, works: { ...works, ...Object.fromEntries(newer) } };
    if (newer.length && this.isIdle) this.#waiting.push({ act: (desk) => desk, group: null });
    this.#mustLoad = false;
    this.#lookAhead();
  }

  #lookAhead() {
    this.ahead = this.#waiting.reduce((desk, { act }) => act(desk), this.settled);
    announce(this, "ahead", { desk: this.ahead });
  }

  async #settleNext() {
    const { group } = this.#waiting[0];
    const end = this.#waiting.findIndex((other, at) => at && (group === null || other.group !== group));
    const batch = this.#waiting.slice(0, end < 0 ? undefined : end);
    const desk = batch.reduce((before, { act }) => act(before), this.settled);
    const work = workOf(desk);
    let view;
    try {
      view = await this.view(work.state);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // Work is saved ahead of the engine, so a saved step may be one that it was about to refuse.
      const saved = this.settled.works[desk.example];
      if (!this.#visited.has(desk.example) && saved.past.length) {
        this.settled = { ...this.settled, works: { ...this.settled.works, [desk.example]: undone(saved) } };
      } else this.#waiting.splice(0, batch.length);
      this.#lookAhead();
      return announce(this, "refuse", { error });
    }
    const edited = work.state.edits !== workOf(this.settled).state.edits && group !== "travel" && group !== "visit";
    this.#waiting.splice(0, batch.length);
    this.#visited.add(desk.example);
    this.settled = desk;
    announce(this, "view", { state: work.state, view, edited });
  }
}
