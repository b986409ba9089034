// What the scripts say, in the study's language.

const words = JSON.parse(document.getElementById("words").textContent);
const language = document.documentElement.lang;

export const number = (value) => value.toLocaleString(language);
export const percent = (share) => share.toLocaleString(language, { style: "percent" });

/** The text's parts, with each value in the place of its placeholder. A value may be an element. */
export const parts = (name, values = {}) =>
  words[name].split(/%\((\w+)\)s/).map((part, place) => (place % 2 ? values[part] : part));

export const say = (name, values) => parts(name, values).join("");
