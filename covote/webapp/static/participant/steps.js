// What a participant does at each stage. A step resolves to their progress after it.

import { offerExit } from "./exit.js";
import { Outbox } from "./outbox.js";
import { pressed, show } from "./screens.js";
import { recall, remember } from "./storage.js";

/** Return a function that gives a position's picture, and starts loading the next few. */
function preloading(load, total, ahead) {
  const loading = new Map();
  return (position) => {
    for (let next = position; next <= position + ahead && next < total; next += 1) {
      if (!loading.has(next)) loading.set(next, load(next));
    }
    const picture = loading.get(position);
    loading.delete(position);
    return picture;
  };
}

export class Steps {
  outbox;

  /** `ask` is the task's: it shows a picture, and resolves to the answer. */
  constructor(server, config, ask, onRefusal) {
    Object.assign(this, { server, config, ask, onRefusal });
  }

  /** Nothing once the study is over for them. */
  next({ stage, closed }) {
    if (stage === "finished") return this.config.asks && !closed && this.closingQuestions;
    return { arrived: this.consent, declined: this.reconsider, consented: this.check, working: this.work }[stage];
  }

  consent = async () => {
    const agreed = (await pressed(show("consent"))) === "agree";
    show("waiting");
    return this.server.consent(agreed);
  };

  reconsider = async (progress) => {
    await offerExit(this.server, progress);
    await pressed(show("declined"));
    return this.consent();
  };

  check = async (progress) => {
    const { server, config } = this;
    const [attempt, total] = [progress.check_attempts, config.check.pictures];
    document.getElementById("attempts-left").textContent = config.check.attempts - attempt;
    if (progress.check_answered === 0) await pressed(show(attempt === 0 ? "instructions" : "retry"));
    show("trial");
    const pictureAt = preloading((position) => server.checkPicture(attempt, position), total, config.preload);
    while (progress.stage === "consented" && progress.check_attempts === attempt) {
      const done = Math.min(progress.check_answered, total - 1);
      const { label } = await this.ask(pictureAt(done), { caption: "Check: picture", done, total });
      progress = await server.check(attempt, done, label);
    }
    return progress;
  };

  work = async (progress) => {
    const { server, config } = this;
    const outbox = (this.outbox = new Outbox(server, progress, this.onRefusal));
    await outbox.flush(); // what an earlier visit could not send
    if (outbox.stored === 0) await pressed(show(config.check.enabled ? "ready" : "instructions"));
    show("trial");
    const [total, lastShown] = [config.trials, `shown:${progress.token}`];
    const pictureAt = preloading(server.trialPicture, total, config.preload);
    for (let done = outbox.stored; done < total; done = Math.max(done + 1, outbox.stored)) {
      const repeated = done <= (recall(lastShown) ?? -1); // before a reload, or in another tab
      const picture = pictureAt(done);
      if (!repeated && !config.preview) picture.then(() => remember(lastShown, done), () => {});
      const answer = await this.ask(picture, { caption: "Picture", done, total });
      outbox.add({ trial: done, ...answer, repeated });
    }
    show("saving");
    await outbox.flush();
    return server.resume();
  };

  closingQuestions = async () => {
    const form = show("questions").querySelector("form");
    // A click, not a submission, which a sandboxed frame may forbid. Enter in a field clicks too.
    form.onsubmit = (event) => event.preventDefault();
    do await pressed(form);
    while (!form.reportValidity());
    const replies = Object.fromEntries(new FormData(form));
    show("saving");
    return this.server.close(replies);
  };
}
