// Stands in for the server in a preview: every page can be seen, and nothing is sent.

import { fetchPicture } from "./connection.js";

const PREVIEW_TRIALS = 3;

/** The study in brief. */
export function shorten(config) {
  const { practice, break_every: breaks } = config.session;
  config.trials = PREVIEW_TRIALS;
  Object.assign(config.session, { practice: Math.min(practice, 1), break_every: breaks && PREVIEW_TRIALS - 1 });
}

export class PreviewServer {
  #config;
  #progress = { stage: "arrived", token: "preview", check_attempts: 0, check_answered: 0, answered: 0, practised: 0, plain_trials: [], pay: {} };

  constructor(config) {
    this.#config = config;
    this.#progress.procedure = config.procedure;
    if (!config.asksConsent) this.consent(true);
  }

  async #change(changes) {
    return { ...Object.assign(this.#progress, changes) };
  }

  resume = () => this.#change({});
  check = (_attempt, done) =>
    this.#change(done + 1 < this.#config.check.pictures ? { check_answered: done + 1 } : { stage: "working" });
  close = () => this.#change({ closed: true });
  exit = async () => ({});
  look = async () => ({});
  undo = (trial) => this.#change({ answered: trial });
  // Real ones would give the check's classes away.
  advice = async (trial, first = null) => ({
    label: this.#madeUp(trial),
    percent: this.#config.procedure.advice_probability ? 80 : null,
    first_label: first,
  });
  answerFirst = ({ trial, label }) => this.advice(trial, label);
  feedback = async (trial, given) => ({ label: trial % 2 || !this.#config.classes.includes(given) ? this.#madeUp(trial) : given });
  practise = (number) => this.feedback(number);
  team = async () => ({ classes: this.#config.classes, pictures: PREVIEW_TRIALS, pictures_answered: this.#progress.answered, accuracy: null });
  #madeUp = (trial) => this.#config.classes[trial % this.#config.classes.length];
  practicePicture = (number) => fetchPicture(`preview/${number}`);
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
