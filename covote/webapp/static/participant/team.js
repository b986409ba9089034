// A team member's sitting: one picture after another, until they stop.

import { preloading } from "./preloading.js";
import { pressed, show } from "./screens.js";
import { number, percent, say } from "./words.js";

const [POLL_MS, SOONEST_POLL_MS] = [3_000, 700];

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Sitting {
  #team = null;
  #onNews = () => {};
  #onStored = () => {};
  #given = new Map(); // this page's labels, by trial

  constructor({ server, config, task, outbox, onRefusal }, progress) {
    Object.assign(this, { server, config, task, outbox, onRefusal, progress });
  }

  async run() {
    const { server, config, task, outbox } = this;
    const total = config.trials || Infinity;
    if (outbox.stored === 0 && (config.check.enabled || config.instructed)) {
      await pressed(show(config.check.enabled ? "ready" : "instructions"));
    }
    this.#follow().catch(this.onRefusal);
    const pictureAt = preloading(server.trialPicture, total, config.preload);
    for (let done = outbox.stored; done < total; ) {
      await this.#takeUpNewClasses();
      const known = this.#team?.pictures;
      const answer = await this.#ask(done, pictureAt(done), total).catch((refusal) => this.#rest(refusal, known));
      if (answer?.undo) {
        await outbox.flush();
        done = outbox.stored = (await server.undo(done - 1)).answered;
      } else if (answer) {
        this.#given.set(done, answer.label);
        outbox.add({ trial: done, ...answer });
        outbox.flush().then(() => this.#onStored());
        done = Math.max(done + 1, outbox.stored);
      }
    }
    task.remark(null);
  }

  async #ask(done, picture, total) {
    const undo = done > 0 && (this.#given.get(done - 1) ?? true);
    // The screen of one who has seen everything stays until there is a picture.
    if (!document.getElementById("all-seen").hidden) await picture;
    show("trial");
    return this.task.ask(picture, { caption: total < Infinity ? "picture" : "open", done, total, ofTeam: true }, { undo });
  }

  /** Wait for more pictures than were `known`, or for an undo. */
  async #rest(refusal, known) {
    if (refusal.code !== "nothing-left") throw refusal;
    await this.outbox.flush();
    const more = new Promise((resolve) => (this.#onNews = () => this.#team.pictures !== known && resolve(null)));
    return Promise.race([more, pressed(show("all-seen")).then(() => ({ undo: true }))]);
  }

  async #takeUpNewClasses() {
    if (!this.#team || JSON.stringify(this.#team.classes) === JSON.stringify(this.config.classes)) return;
    await this.outbox.flush();
    location.reload();
    await new Promise(() => {});
  }

  async #follow() {
    for (;;) {
      const stored = new Promise((resolve) => (this.#onStored = resolve));
      if (!document.hidden) {
        this.#report((this.#team = await this.server.team()));
        this.#onNews();
      }
      await Promise.all([pause(SOONEST_POLL_MS), Promise.race([stored, pause(POLL_MS)])]);
    }
  }

  #report({ pictures, pictures_answered: answered, accuracy, audited, enough }) {
    const lines = [say("teamProgress", { answered: number(answered), pictures: number(pictures) })];
    if (accuracy !== null) lines.push(say(audited ? "accuracy" : "unchecked", { share: percent(accuracy) }));
    for (const id of ["team-progress", "team-summary"]) document.getElementById(id).textContent = lines.join(" · ");
    Object.assign(document.getElementById("progress"), { max: pictures, value: answered });
    this.task.remark(enough ? say("enough") : null);
  }
}
