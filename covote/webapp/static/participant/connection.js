// Requests that are sent again until the server answers, and the notice shown meanwhile.

import { say } from "./words.js";

const SILENCE_MS = 4_000; // after which the notice appears
const TIMEOUT_MS = 10_000;
const BODY_TIMEOUT_MS = 30_000;
const LONGEST_PAUSE_MS = 5_000;

/** The server understood and said no, so sending again cannot help. */
export class Refusal extends Error {
  constructor({ error, message }) {
    super(message);
    this.code = error;
  }
}

const failing = new Set();

function mark(request, isFailing) {
  failing[isFailing ? "add" : "delete"](request);
  document.getElementById("connection").hidden = failing.size === 0;
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    const wake = () => {
      removeEventListener("online", wake);
      resolve();
    };
    addEventListener("online", wake);
    setTimeout(wake, milliseconds);
  });
}

/** One try. `AbortSignal.timeout` would be shorter, but Safari before 16 lacks it. */
async function attempt(url, options, read, patience, onSilence) {
  const controller = new AbortController();
  let timers = [];
  const allow = (silence, total) => {
    timers.forEach(clearTimeout);
    timers = [setTimeout(onSilence, silence), setTimeout(() => controller.abort(), total * patience)];
  };
  try {
    allow(SILENCE_MS, TIMEOUT_MS);
    const response = await fetch(url, { ...options, signal: controller.signal });
    allow(2 * SILENCE_MS, BODY_TIMEOUT_MS);
    if (response.ok) return await read(response);
    const passing = response.status >= 500 || [408, 429].includes(response.status);
    throw passing ? new Error(response.statusText) : new Refusal(await response.json());
  } finally {
    timers.forEach(clearTimeout);
  }
}

/** Fetch, and pass the response to `read`. A failure in either is tried again. */
export async function persist(url, options, read) {
  const request = Symbol(url);
  try {
    for (let failures = 0; ; failures += 1) {
      try {
        // Each try gets longer, so that a large picture on a slow link arrives in the end.
        return await attempt(url, options, read, Math.min(failures + 1, 4), () => mark(request, true));
      } catch (error) {
        if (error instanceof Refusal) throw error;
      }
      mark(request, true);
      await pause(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2));
    }
  } finally {
    mark(request, false);
  }
}

/** Resolve to a decoded image, which the browser can paint in its next frame. */
export function fetchPicture(url, headers) {
  return persist(url, { headers }, async (response) => {
    const image = new Image();
    image.alt = say("alt");
    image.src = URL.createObjectURL(await response.blob());
    await image.decode();
    return image;
  });
}
