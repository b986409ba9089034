// Answers wait here, in order, until the server has acknowledged them.

import { recall, remember } from "./storage.js";

const BATCH = 100;

export class Outbox {
  #server;
  #key;
  #onRefusal;
  #waiting;
  #sending = null;

  /** How many answers the server has. Another tab can raise it too. */
  stored;

  constructor(server, progress, onRefusal) {
    this.#server = server;
    this.#key = `answers:${progress.token}`;
    this.#onRefusal = onRefusal;
    this.#waiting = recall(this.#key) ?? [];
    this.stored = progress.answered;
  }

  get isEmpty() {
    return this.#waiting.length === 0;
  }

  add(answer) {
    this.#keep([...this.#waiting, answer]);
    this.flush();
  }

  clear() {
    this.#keep([]);
  }

  /** Resolve once nothing waits. */
  async flush() {
    while (!this.isEmpty) {
      this.#sending ??= this.#sendBatch().finally(() => (this.#sending = null));
      await this.#sending;
    }
  }

  async #sendBatch() {
    try {
      this.stored = (await this.#server.answer(this.#waiting.slice(0, BATCH))).answered;
      this.#keep(this.#waiting.filter((answer) => answer.trial >= this.stored));
    } catch (refusal) {
      // They would be refused again after every reload. Want of room is waited out, in server.js.
      if (refusal.code !== "unlisted") this.clear();
      this.#onRefusal(refusal);
      await new Promise(() => {}); // the page has halted
    }
  }

  #keep(answers) {
    this.#waiting = answers;
    remember(this.#key, this.isEmpty ? null : answers);
  }
}
