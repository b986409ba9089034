// What a participant does at each stage. A step resolves to their progress after it.

import { offerExit } from "./exit.js";
import { Outbox } from "./outbox.js";
import { preloading } from "./preloading.js";
import { brief } from "./procedure.js";
import { pressed, show } from "./screens.js";
import { Session } from "./session.js";
import { Sitting } from "./team.js";

export class Steps {
  outbox;

  /** The task's `ask` shows a picture, and resolves to the answer. */
  constructor(server, config, task, onRefusal) {
    Object.assign(this, { server, config, task, onRefusal });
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
      const { label } = await this.task.ask(pictureAt(done), { caption: "check", done, total });
      progress = await server.check(attempt, done, label);
    }
    return progress;
  };

  work = async (progress) => {
    const { server, config } = this;
    const outbox = (this.outbox = new Outbox(server, progress, this.onRefusal));
    await outbox.flush(); // what an earlier visit could not send
    brief(progress.procedure);
    await new (config.team ? Sitting : Session)(this, progress).run();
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
