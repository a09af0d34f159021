// Undo and redo. All the changes of one gesture, such as a drag, are one step.

export class Steps {
  #gesture = null;

  constructor(state) {
    this.state = state;
    this.past = [];
    this.future = [];
  }

  // `gesture` names what is being dragged, until `release`.
  push(state, gesture = null) {
    if (!this.continues(gesture)) this.past.push(this.state);
    [this.state, this.#gesture, this.future] = [state, gesture, []];
  }

  continues(gesture) {
    return gesture !== null && gesture === this.#gesture;
  }

  release() {
    this.#gesture = null;
  }

  undo() {
    this.#move(this.past, this.future);
  }

  redo() {
    this.#move(this.future, this.past);
  }

  // Forgets the steps since a state, as when the engine has refused them.
  backTo(state) {
    const at = this.past.lastIndexOf(state);
    if (at >= 0) this.past.length = at;
    this.state = state;
    this.release();
  }

  #move(from, to) {
    if (!from.length) return;
    to.push(this.state);
    this.state = from.pop();
    this.release();
  }
}
