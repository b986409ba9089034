// The kind of device, by its pointer and its screen. No browser says so outright.

const LARGEST_PHONE = 600; // the shorter side, in CSS pixels

const shorterSide = () => Math.min(screen.width, screen.height);

export function device() {
  if (!matchMedia("(pointer: coarse)").matches) return "desktop";
  return shorterSide() < LARGEST_PHONE ? "phone" : "tablet";
}

export const suitsTheStudy = ({ session, leastScreen }) =>
  (session.phones || device() !== "phone") && shorterSide() >= leastScreen;
