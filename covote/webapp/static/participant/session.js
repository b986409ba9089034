// One participant's trials, with their practice, advice, feedback and breaks.

import { randomId } from "./identity.js";
import { preloading } from "./preloading.js";
import { pressed, show } from "./screens.js";
import { recall, remember } from "./storage.js";

const PAGE = randomId();

/** For a picture that has had its one showing. */
function nullIfSeen(refusal) {
  if (refusal.code !== "seen") throw refusal;
  return null;
}

export class Session {
  constructor({ server, config, task, outbox }, progress) {
    Object.assign(this, { server, config, task, outbox, progress, procedure: progress.procedure });
    this.oneLook = Boolean(this.procedure.exposure_ms || this.procedure.deadline_ms);
  }

  async run() {
    const { config, outbox, progress } = this;
    const resumesAt = outbox.stored;
    const awaitsFinal = progress.awaits_final && resumesAt === progress.answered;
    const isFresh = !(resumesAt || awaitsFinal);
    if (isFresh && !progress.practised) await pressed(show(config.check.enabled ? "ready" : "instructions"));
    else if (this.oneLook) await pressed(show("resuming"));
    await this.task.prepare?.(this.procedure, config);
    if (isFresh && progress.practised < config.session.practice) await this.#practise();
    const pictureAt = preloading((position) => this.server.trialPicture(position).catch(nullIfSeen), config.trials, config.preload);
    for (let done = resumesAt; done < config.trials; done = Math.max(done + 1, outbox.stored)) {
      const picture = pictureAt(done);
      if (done > resumesAt && config.session.break_every && done % config.session.break_every === 0) await pressed(show("break"));
      show("trial");
      if (progress.plain_trials.includes(done)) outbox.add({ trial: done, ...(await this.task.ask(picture, this.#count(done))) });
      else await this.#trial(done, picture, awaitsFinal && done === resumesAt);
    }
  }

  #count = (done) => ({ caption: "picture", done, total: this.config.trials });

  async #practise() {
    const { server, task, procedure } = this;
    const total = this.config.session.practice;
    const pictureAt = preloading(server.practicePicture, total, this.config.preload);
    show("trial");
    for (let done = this.progress.practised; done < total; done += 1) {
      const { label } = await task.ask(pictureAt(done), { caption: "practice", done, total }, { procedure, keep: true });
      await task.tell(label, (await server.practise(done)).label);
    }
    await pressed(show("practised"));
  }

  async #trial(trial, picture, awaitsFinal) {
    const { server, task, outbox, procedure } = this;
    const keep = procedure.feedback;
    let answer, advice;
    if (awaitsFinal) {
      advice = await server.advice(trial);
      await task.restore(picture, this.#count(trial));
    } else {
      answer = await this.#firstAnswer(trial, picture);
      if (procedure.advice === "after" && answer.label) {
        await outbox.flush();
        advice = await server.answerFirst(answer);
      }
    }
    if (advice) answer = { trial, ...(await task.reconsider(advice, keep)) };
    outbox.add(answer);
    if (procedure.feedback) {
      await outbox.flush();
      await task.tell(answer.label, (await server.feedback(trial, answer.label)).label);
    } else if (!answer.label) await task.tell(answer.label, null);
  }

  async #firstAnswer(trial, picture) {
    const { server, procedure, config } = this;
    const [lastShown, lastMeasured] = ["shown", "measured"].map((kind) => `${kind}:${this.progress.token}`);
    const keepNote = (place, value) => config.preview || remember(place, value);
    // It was on screen before a reload, or in another tab.
    const repeated = !this.oneLook && trial <= (recall(lastShown) ?? -1);
    if (!repeated) picture.then(() => keepNote(lastShown, trial), () => {});
    const answer = await this.task.ask(picture, this.#count(trial), {
      procedure,
      keep: procedure.feedback || procedure.advice === "after",
      advice: procedure.advice === "before" && server.advice(trial),
      look: this.oneLook && (() => server.look(trial, PAGE).catch(nullIfSeen)),
      onMeasured: (measures) => keepNote(lastMeasured, { trial, ...measures }),
    });
    const measured = recall(lastMeasured);
    return { ...(measured?.trial === trial && measured), trial, ...answer, repeated };
  }
}
