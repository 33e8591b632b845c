// @ts-check
// Every page works without this. It adds copying, keys, moving by turns, and loading in place.

/** Replaces an element's content with a fragment from the server, or else leaves its link.
 * @param {HTMLElement} element
 * @param {string | undefined} address
 * @returns {Promise<void>} */
async function load(element, address) {
  const response = address && (await fetch(address));
  if (response && response.ok) element.innerHTML = await response.text();
}

/** Shows the command too, so that it can be read before it is run, or selected if the clipboard is refused.
 * @param {string} command
 * @returns {Promise<void>} */
async function copy(command) {
  const label = await navigator.clipboard.writeText(command).then(() => "Copied: ", () => "Copy this: ");
  const code = Object.assign(document.createElement("code"), { textContent: command });
  document.getElementById("copied")?.replaceChildren(label, code);
}

const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

const turns = [...document.querySelectorAll(".column > .transcript > .turn.human")];
const outline = [...document.querySelectorAll(".outline a")];

/** The height below which the page is not hidden by the bars.
 * @returns {number} */
function edge() {
  return parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
}

/** The turn that was last moved to. Near the end of a page it cannot be scrolled to the top.
 * @type {Element | undefined} */
let reached;

/** @param {Element | null | undefined} element
 * @returns {void} */
function reach(element) {
  element?.scrollIntoView();
  reached = turns.find((turn) => turn === element);
  showPlace();
}

/** The index of the turn that is being read, or -1 before the first.
 * @returns {number} */
function currentTurn() {
  const top = reached?.getBoundingClientRect().top ?? -1;
  if (reached && top >= 0 && top < innerHeight) return turns.indexOf(reached);
  return turns.findLastIndex((turn) => turn.getBoundingClientRect().top <= edge() + 2);
}

/** @param {HTMLElement} button
 * @returns {void} */
function moveByTurn(button) {
  const [step, current] = [Number(button.dataset.turn), currentTurn()];
  const isWithin = step < 0 && turns[current]?.getBoundingClientRect().top < 0;
  const turn = turns[isWithin ? current : current + step];
  if (turn) reach(turn);
  else if (button.dataset.beyond) location.href = button.dataset.beyond;
}

/** Marks the turn that is being read in the outline and in the toolbar.
 * @returns {void} */
function showPlace() {
  const shown = turns[currentTurn()] ?? document.querySelector(".column > .transcript > *");
  const line = Number(shown?.querySelector(".line")?.textContent);
  const index = outline.findLastIndex((link) => Number(link.getAttribute("data-line")) <= line);
  outline.forEach((link, other) => link.setAttribute("aria-current", String(other === index)));
  document.getElementById("turn")?.replaceChildren(index < 0 ? "" : ` · turn ${index + 1} of ${outline.length}`);
  const [list, link] = [document.querySelector(".outline"), outline[index]];
  if (list && link instanceof HTMLElement) list.scrollTop = link.offsetTop - list.clientHeight / 2;
}

/** A subagent is a request to the server, and stays as it is.
 * @param {HTMLElement} button
 * @returns {void} */
function expand(button) {
  const isOpening = button.getAttribute("aria-pressed") !== "true";
  button.setAttribute("aria-pressed", String(isOpening));
  document.querySelectorAll(".column > .transcript details:not(.subagent)").forEach((it) => it.toggleAttribute("open", isOpening));
}

// A line that holds only bookkeeping is not shown, so the next one stands in, or else the end.
const wanted = Number(address.searchParams.get("line"));
if (wanted) {
  const next = [...document.querySelectorAll(".transcript > [id]")].find((it) => Number(it.id.slice(1)) >= wanted);
  reach(document.querySelector(".target") ?? next ?? document.getElementById("end"));
}
if (address.hash === "#first-turn") reach(turns[0]);
if (address.hash === "#last-turn") reach(turns.at(-1));
addEventListener("scrollend", showPlace);
showPlace();

// Back can bring a page out of the browser's memory, with choices in its form that it was not made with.
addEventListener("pageshow", ({ persisted }) => persisted && [...document.forms].forEach((form) => form.reset()));

for (const element of document.querySelectorAll("[data-load]")) {
  if (element instanceof HTMLElement) load(element, element.dataset.load);
}

document.addEventListener("toggle", ({ target }) => {
  const section = target instanceof Element && target.querySelector(":scope[open] > [data-load-when-open]");
  if (section instanceof HTMLElement) {
    load(section, section.dataset.loadWhenOpen);
    delete section.dataset.loadWhenOpen;
  }
}, true);

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.dataset.copy) copy(target.dataset.copy);
  if (target.dataset.turn) moveByTurn(target);
  if ("expand" in target.dataset) expand(target);
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  const isTyping = event.target instanceof Element && event.target.matches("input, select");
  const isAsked = (event.key === "k" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !isTyping);
  if (isAsked && search instanceof HTMLInputElement) {
    event.preventDefault();
    search.focus();
    search.select();
  }
  const control = [...document.querySelectorAll("[data-key]")].find((it) => it.getAttribute("data-key") === event.key);
  if (control instanceof HTMLElement && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) control.click();
});

// The transcript may name an image that it does not hold. Its `[image]` stays.
document.addEventListener("error", ({ target }) => {
  if (target instanceof HTMLImageElement) target.parentElement?.remove();
}, true);
