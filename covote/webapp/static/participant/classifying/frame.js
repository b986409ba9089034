// The picture's frame: a fixation cross, an exposure counted in frames, and a mask.

import { fetchPicture } from "../connection.js";
import { startClock, timeFromPaint } from "../trial.js";

const PACING_FRAMES = 12; // from which the screen's rate is measured
const ASK_AHEAD_MS = 150; // of the picture, so that the server's leave comes within the fixation

const trial = document.getElementById("trial");
const frame = document.getElementById("picture");
const masks = [];
let recentFrames = []; // their lengths

const nextFrame = () => new Promise(requestAnimationFrame);
const element = (className) => Object.assign(document.createElement("div"), { className });
const tenths = (value) => Math.round(10 * value) / 10;

export const picture = () => frame.querySelector("img:not(.mask)");

export async function prepare({ size_px: size, mask_ms: masked, fixation_ms: fixation, exposure_ms: exposure }, config) {
  // A fixation may be too short to measure the screen's rate by itself.
  if (fixation || exposure) await passFrames([await nextFrame()], () => recentFrames.length >= PACING_FRAMES);
  if (size) {
    trial.classList.remove("large-pictures");
    trial.style.setProperty("--side", `${size}px`);
  }
  if (!masked || masks.length) return;
  masks.push(...(await Promise.all(Array.from({ length: config.masks }, (_, number) => fetchPicture(`masks/${number}`)))));
  for (const mask of masks) Object.assign(mask, { className: "mask", alt: "" });
}

/** With `waiting`, it says that a picture is on its way. */
export function clear(waiting = true) {
  if (picture()) URL.revokeObjectURL(picture().src);
  frame.replaceChildren(...(waiting ? [] : [element("blank")]));
}

export const place = (image) => frame.replaceChildren(image ?? element("blank"));

/** The longer side of the picture itself, in CSS pixels. */
function sizeOnScreen(image) {
  const { width, height } = image.getBoundingClientRect();
  const scale = Math.min(width / image.naturalWidth, height / image.naturalHeight);
  return Math.round(scale * Math.max(image.naturalWidth, image.naturalHeight)) || null;
}

/** The median of the latest frames. */
const frameLength = () => [...recentFrames].sort((a, b) => a - b)[recentFrames.length >> 1];

/** Let frames pass until `isDone`, and add their times to `times`. */
async function passFrames(times, isDone) {
  while (!isDone()) {
    times.push(await nextFrame());
    recentFrames = [...recentFrames, times.at(-1) - times.at(-2)].slice(-PACING_FRAMES);
  }
}

/** Wait until the fixation's last frame, and resolve to the length of one. Null if another page has had the look. */
async function fixate(milliseconds, look) {
  const times = [await nextFrame()];
  const wait = (until) => passFrames(times, () => times.at(-1) - times[0] >= until);
  await wait(milliseconds - ASK_AHEAD_MS);
  const [leave] = await Promise.all([look ? look() : true, wait(milliseconds - 1.5 * frameLength())]);
  return leave ? frameLength() : null;
}

/** Resolve, within the frame that ends it, to how long something that began at `onset` lasted. */
async function hold(onset, milliseconds, frameMs) {
  const wanted = Math.max(1, Math.round(milliseconds / frameMs));
  // A frame that the browser drops has been on screen all the same, so they are counted by time.
  for (;;) {
    const lasted = (await nextFrame()) - onset;
    if (Math.round(lasted / frameMs) >= wanted) return lasted;
  }
}

/** Resolve when the answer may begin, to the clocks and measures. Null if it was seen before. */
export async function present(image, procedure = {}, look = null, onMeasured = () => {}) {
  const { fixation_ms: fixation, exposure_ms: exposure, mask_ms: masked } = procedure;
  if (!image) return null;
  if (!fixation && !exposure) {
    if (look && !(await look())) return null;
    frame.replaceChildren(image);
    return { clock: await timeFromPaint(), measures: { size_px: sizeOnScreen(image) } };
  }
  // All are laid out beforehand, so that a frame has only to switch what is visible.
  const [cross, mask] = [element(fixation ? "cross" : "blank"), masked ? masks[Math.floor(Math.random() * masks.length)] : element("blank")];
  const reveal = (shown) => [cross, image, mask].forEach((layer) => layer.classList.toggle("veiled", layer !== shown));
  reveal(cross);
  frame.replaceChildren(cross, image, mask);
  const measures = { size_px: sizeOnScreen(image) };
  const frameMs = await fixate(fixation, look);
  if (!frameMs) return null;
  const onset = await nextFrame();
  reveal(image);
  const clock = startClock();
  if (!exposure) return { clock, measures };
  const lasted = await hold(onset, exposure, frameMs);
  reveal(mask);
  Object.assign(measures, { exposure_ms: tenths(lasted), exposure_frames: Math.round(lasted / frameMs), frame_ms: tenths(frameMs) });
  onMeasured(measures);
  if (masked) await hold(onset + lasted, masked, frameMs);
  clear(false);
  return { clock, measures };
}
