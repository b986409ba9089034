// The picture across the whole window, where it can be enlarged further and moved.

import { shield } from "../screens.js";
import { picture } from "./frame.js";

const STEP = 1.5;
const LARGEST = 12;

const dialog = document.getElementById("zoom");
const pane = dialog?.querySelector(".pane");

let scale = 1;

/** The point under (x, y) of the pane stays where it is. */
function enlarge(factor, x = pane.clientWidth / 2, y = pane.clientHeight / 2) {
  const image = pane.firstElementChild;
  const before = image.getBoundingClientRect();
  const { left, top } = pane.getBoundingClientRect();
  const [across, down] = [(left + x - before.left) / before.width, (top + y - before.top) / before.height];
  scale = Math.min(Math.max(scale * factor, 1), LARGEST);
  const fitting = Math.min(pane.offsetWidth / image.width, pane.offsetHeight / image.height);
  image.style.width = `${Math.floor(scale * fitting * image.width)}px`;
  const after = image.getBoundingClientRect();
  pane.scrollBy(after.left + across * after.width - left - x, after.top + down * after.height - top - y);
}

function open() {
  const source = picture();
  if (!source || document.getElementById("classes").disabled) return;
  const copy = Object.assign(document.createElement("canvas"), { width: source.naturalWidth, height: source.naturalHeight });
  copy.getContext("2d").drawImage(source, 0, 0);
  pane.replaceChildren(copy);
  dialog.showModal();
  scale = 1;
  enlarge(1);
  // On a phone the frame is as wide as the window already.
  if (copy.offsetWidth < 1.2 * source.offsetWidth && copy.offsetHeight < 1.2 * source.offsetHeight) enlarge(2);
}

function act(action) {
  if (action === "close") dialog.close();
  else if (action) enlarge(action === "in" ? STEP : 1 / STEP);
}

function listen() {
  const within = ({ clientX, clientY }) => [clientX - pane.getBoundingClientRect().left, clientY - pane.getBoundingClientRect().top];
  let dragged = 0;
  for (const id of ["open-zoom", "picture"]) document.getElementById(id).addEventListener("click", open);
  document.getElementById("picture").classList.add("zooms");
  dialog.onclick = ({ target }) => act(target.closest("button")?.value);
  dialog.onkeydown = ({ key }) => act({ "+": "in", "=": "in", "-": "out" }[key]);
  dialog.onclose = shield;
  pane.onwheel = (event) => {
    event.preventDefault();
    enlarge(2 ** (-event.deltaY / 400), ...within(event));
  };
  // A finger moves the picture by scrolling, and a mouse by dragging.
  pane.onpointerdown = () => (dragged = 0);
  pane.onpointermove = ({ buttons, pointerType, movementX, movementY }) => {
    if (!buttons || pointerType !== "mouse") return;
    dragged += Math.hypot(movementX, movementY);
    pane.scrollBy(-movementX, -movementY);
  };
  pane.onclick = (event) => dragged < 5 && enlarge(scale < 4 ? 2 : 1 / scale, ...within(event));
}

if (dialog) listen();
