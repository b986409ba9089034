// The study's API, as one participant sees it.

import { fetchPicture, persist } from "./connection.js";

export class Server {
  #identity;
  #headers = {};

  constructor(identity) {
    this.#identity = identity;
  }

  #post(path, body = {}) {
    const headers = { ...this.#headers, "Content-Type": "application/json" };
    const options = { method: "POST", headers, body: JSON.stringify(body) };
    return persist(`api/${path}`, options, (response) => response.json());
  }

  async enter() {
    const progress = await this.#post("enter", this.#identity);
    this.#headers = { Authorization: `Bearer ${progress.token}` };
    return progress;
  }

  consent = (agreed) => this.#post("consent", { agreed });
  check = (attempt, labels) => this.#post("check", { attempt, labels });
  answer = (answers) => this.#post("answers", { answers });
  close = (replies) => this.#post("closing", { replies });
  withdraw = () => this.#post("withdraw");
  exit = (query) => this.#post("exit", { query });
  checkPicture = (attempt, position) => fetchPicture(`api/check/${attempt}/${position}`, this.#headers);
  trialPicture = (position) => fetchPicture(`api/trials/${position}`, this.#headers);
}
