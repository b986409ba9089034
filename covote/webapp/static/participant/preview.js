// Stands in for the server in a preview: every page can be seen, and nothing is sent.

import { fetchPicture } from "./connection.js";

export const PREVIEW_TRIALS = 3;

export class PreviewServer {
  #config;
  #progress = { stage: "arrived", token: "preview", check_attempts: 0, check_answered: 0, answered: 0, pay: {} };

  constructor(config) {
    this.#config = config;
  }

  async #change(changes) {
    return { ...Object.assign(this.#progress, changes) };
  }

  resume = () => this.#change({});
  check = (_attempt, done) =>
    this.#change(done + 1 < this.#config.check.pictures ? { check_answered: done + 1 } : { stage: "working" });
  close = () => this.#change({ closed: true });
  exit = async () => ({});
  checkPicture = (_attempt, position) => fetchPicture(`preview/${position}`);
  trialPicture = (position) => fetchPicture(`preview/${this.#config.check.pictures + position}`);

  consent(agreed) {
    const next = this.#config.check.enabled ? "consented" : "working";
    return this.#change({ stage: agreed ? next : "declined" });
  }

  answer(answers) {
    const answered = answers.at(-1).trial + 1;
    return this.#change({ answered, stage: answered < PREVIEW_TRIALS ? "working" : "finished" });
  }
}
