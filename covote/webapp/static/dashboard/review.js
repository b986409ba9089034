// Selecting in the review's grid, and answering the blind check by keyboard.

const all = (selector) => [...document.querySelectorAll(selector)];

function useGrid(boxes) {
  const selectAll = document.getElementById("select-all");
  const correction = document.querySelector(".decide select");
  let last;

  function showSelection() {
    const count = boxes.filter((box) => box.checked).length;
    document.getElementById("selected").value = `${count} selected`;
    selectAll.textContent = count === boxes.length ? "Select none" : "Select all";
    for (const button of all("[name=decision]")) {
      // With a class chosen, only Correct is open, so that a slip cannot confirm wrong labels.
      button.disabled = !count || (button.value === "correct") !== Boolean(correction.value);
    }
  }

  boxes.forEach((box, at) => {
    // On the label, since Firefox passes no shift-click on to its checkbox.
    box.parentElement.addEventListener("click", (event) => {
      if (event.shiftKey && last !== undefined && event.target !== box) {
        event.preventDefault();
        box.checked = !box.checked;
      }
      if (event.shiftKey && last !== undefined) {
        for (const one of boxes.slice(Math.min(last, at), Math.max(last, at) + 1)) one.checked = box.checked;
      }
      last = at;
      showSelection();
    });
  });
  selectAll.addEventListener("click", () => {
    const wanted = boxes.some((box) => !box.checked);
    for (const box of boxes) box.checked = wanted;
    showSelection();
  });
  correction.addEventListener("change", showSelection);
  addEventListener("pageshow", showSelection);
  showSelection();

  const large = document.getElementById("large");
  for (const link of all(".enlarge")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      large.querySelector("img").src = link.href;
      large.querySelector("span").textContent = link.title;
      large.showModal();
    });
  }
  large.addEventListener("click", () => large.close());
}

function useKeys(buttons, search) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (!search) buttons.find((one) => one.getAttribute("aria-keyshortcuts") === event.key)?.click();
    else if (/^\S$/u.test(event.key)) search.focus();
  });
  search?.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(" ");
    for (const one of buttons) one.hidden = !words.every((word) => one.value.toLowerCase().includes(word));
  });
  search?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or the form would send its first class
    const found = buttons.filter((one) => !one.hidden);
    const exact = found.find((one) => one.value.toLowerCase() === search.value.trim().toLowerCase());
    (exact ?? (found.length === 1 ? found[0] : null))?.click();
  });
}

if (all(".grid").length) useGrid(all(".grid [type=checkbox]"));
if (all("#answers").length) useKeys(all("#answers button"), document.getElementById("search"));
