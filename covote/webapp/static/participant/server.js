// The study's API, as one participant sees it.

import { fetchPicture, persist } from "./connection.js";

const NO_ROOM = ["no-room", "ended"];

export function post(path, token, body = {}) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  // A withdrawal is small, and should go out even as the tab closes.
  const options = { method: "POST", headers, body: JSON.stringify(body), keepalive: path === "withdraw" };
  return persist(`api/${path}`, options, (response) => response.json());
}

export class Server {
  #listeners = [];
  #waitForRoom;

  token;
  /** When the server last learnt that the participant is there. */
  heardAt = Date.now();

  /** `waitForRoom` resolves once a step that the budget refused can be sent again. */
  constructor(waitForRoom) {
    this.#waitForRoom = waitForRoom;
  }

  onProgress(listener) {
    this.#listeners.push(listener);
  }

  async #post(path, body) {
    for (;;) {
      try {
        const reply = await post(path, this.token, body);
        this.heardAt = Date.now();
        if (reply.token) {
          this.token = reply.token;
          for (const listener of this.#listeners) listener(reply);
        }
        return reply;
      } catch (refusal) {
        if (!NO_ROOM.includes(refusal.code) || !/^(answers|check|first-answer|practice)/.test(path)) throw refusal;
        await this.#waitForRoom(refusal.code);
      }
    }
  }

  #headers = () => ({ Authorization: `Bearer ${this.token}` });
  #picture = (path) => fetchPicture(`api/${path}`, this.#headers());
  #get = (path) => persist(`api/${path}`, { headers: this.#headers() }, (response) => response.json());

  enter = (entry) => this.#post("enter", entry);
  resume = () => this.#post("resume");
  consent = (agreed) => this.#post("consent", { agreed });
  check = (attempt, first, label) => this.#post("check", { attempt, first, labels: [label] });
  answer = (answers) => this.#post("answers", { answers });
  answerFirst = (answer) => this.#post("first-answer", answer);
  undo = (trial) => this.#post("undo", { trial });
  look = (trial, page) => this.#post("look", { trial, page });
  advice = (trial) => this.#get(`advice/${trial}`);
  feedback = (trial) => this.#get(`feedback/${trial}`);
  practise = (number) => this.#post(`practice/${number}`);
  team = () => this.#get("team");
  close = (replies) => this.#post("closing", { replies });
  exit = (query) => this.#post("exit", { query });
  checkPicture = (attempt, position) => this.#picture(`check/${attempt}/${position}`);
  practicePicture = (number) => this.#picture(`practice/${number}`);
  trialPicture = (position) => this.#picture(`trials/${position}`);
}
