// @ts-check
// Every page works without this. It adds copying, keys, moving by turns, and loading in place.

/** Replaces an element's content with a fragment from the server, or else says why not and offers another try.
 * @param {HTMLElement} element
 * @returns {Promise<void>} */
async function load(element) {
  element.querySelector(":scope > [role=alert]")?.remove();
  try {
    const response = await fetch(element.dataset.load ?? element.dataset.loadWhenOpen ?? "");
    if (!response.ok) throw new Error(response.statusText);
    element.innerHTML = await response.text();
    delete element.dataset.loadWhenOpen;
  } catch (cause) {
    const alert = Object.assign(document.createElement("p"), { role: "alert" });
    const again = Object.assign(document.createElement("button"), { textContent: "Try again", onclick: () => load(element) });
    alert.append(`This could not be loaded (${cause}). Check that xscriptd serve is running. `, again);
    element.prepend(alert);
  }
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

const transcript = document.querySelector(".column > .transcript");
const turns = [...(transcript?.querySelectorAll(".turn.human") ?? [])];
const outline = [...(document.querySelector(".outline")?.querySelectorAll("a") ?? [])];

/** How far below the bars a turn begins. One that is folded away begins where its fold ends.
 * @param {Element} turn
 * @returns {number} */
function belowBars(turn) {
  const top = turn.closest("details:not([open])")?.getBoundingClientRect().bottom ?? turn.getBoundingClientRect().top;
  return top - parseFloat(getComputedStyle(turn).scrollMarginTop);
}

/** The turn that was last moved to. Near the end of a page it cannot be scrolled to the top.
 * @type {Element | undefined} */
let reached;

/** Unfolds an element, scrolls to it, and lets Tab go on from there.
 * @param {Element | null | undefined} element
 * @returns {void} */
function reach(element) {
  if (!(element instanceof HTMLElement)) return;
  element.closest("details")?.toggleAttribute("open", true);
  element.scrollIntoView();
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  reached = turns.find((turn) => turn === element);
  showPlace();
}

/** The index of the turn that is being read, or -1 before the first.
 * @returns {number} */
function currentTurn() {
  const top = reached?.getBoundingClientRect().top ?? -1;
  if (reached && top >= 0 && top < innerHeight) return turns.indexOf(reached);
  return turns.findLastIndex((turn) => belowBars(turn) <= 2);
}

/** @param {HTMLElement} button
 * @returns {void} */
function moveByTurn(button) {
  const [step, current] = [Number(button.dataset.turn), currentTurn()];
  const isWithin = step < 0 && current >= 0 && belowBars(turns[current]) < -2;
  const turn = turns[isWithin ? current : current + step];
  if (turn) reach(turn);
  else if (button.dataset.beyond) location.href = button.dataset.beyond;
}

/** Marks the turn that is being read in the outline and in the toolbar.
 * @returns {void} */
function showPlace() {
  const place = (turns[currentTurn()] ?? transcript)?.querySelector("a.line");
  const line = Number(place?.textContent);
  const file = place instanceof HTMLAnchorElement && place.pathname;
  const index = outline.findLastIndex((link) => link.pathname === file && Number(link.hash.slice(2)) <= line);
  outline.forEach((link, other) => link.setAttribute("aria-current", String(other === index)));
  document.getElementById("turn")?.replaceChildren(index < 0 ? "" : ` · turn ${index + 1} of ${outline.length}`);
  const [list, link] = [document.querySelector(".outline"), outline[index]];
  if (list && link) list.scrollTop = link.offsetTop - list.clientHeight / 2;
}

/** The choice holds for the next pages too. A subagent is a request to the server, and stays as it is.
 * @param {boolean} isOpening
 * @returns {void} */
function expand(isOpening) {
  sessionStorage.setItem("expanded", String(isOpening));
  document.querySelector("[data-expand]")?.setAttribute("aria-pressed", String(isOpening));
  transcript?.querySelectorAll("details:not(.subagent)").forEach((it) => it.toggleAttribute("open", isOpening));
}

if (sessionStorage.getItem("expanded") === "true") expand(true);

// A line that holds only bookkeeping is not shown, so the next one stands in, or else the end.
const cited = Number(transcript?.getAttribute("data-cited"));
if (cited) {
  const next = [...document.querySelectorAll(".transcript > [id]")].find((it) => Number(it.id.slice(1)) >= cited);
  reach(document.querySelector(".target") ?? next ?? document.getElementById("end"));
}
if (address.hash === "#first-turn") reach(turns[0]);
if (address.hash === "#last-turn") reach(turns.at(-1));
addEventListener("scrollend", showPlace);
showPlace();

// Back can bring a page out of the browser's memory, with choices in its form that it was not made with.
addEventListener("pageshow", ({ persisted }) => persisted && [...document.forms].forEach((form) => form.reset()));

for (const element of document.querySelectorAll("[data-load]")) {
  if (element instanceof HTMLElement) load(element);
}

document.addEventListener("toggle", ({ target }) => {
  const section = target instanceof Element && target.querySelector(":scope[open] > [data-load-when-open]");
  if (section instanceof HTMLElement) load(section);
}, true);

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.dataset.copy) copy(target.dataset.copy);
  if (target.dataset.turn) moveByTurn(target);
  if ("expand" in target.dataset) expand(target.getAttribute("aria-pressed") !== "true");
});

/** What had the focus when a key moved it to the search box.
 * @type {Element | null} */
let beforeSearch = null;

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  const isTyping = event.target instanceof Element && event.target.matches("input, select");
  const isAsked = (event.key === "k" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !isTyping);
  if (isAsked && search instanceof HTMLInputElement) {
    event.preventDefault();
    if (document.activeElement !== search) beforeSearch = document.activeElement;
    search.focus({ preventScroll: true });
    search.select();
  }
  if (event.key === "Escape" && event.target instanceof HTMLInputElement) {
    event.preventDefault();
    event.target.blur();
    if (beforeSearch instanceof HTMLElement) beforeSearch.focus({ preventScroll: true });
    beforeSearch = null;
  }
  const control = [...document.querySelectorAll("[data-key]")].find((it) => it.getAttribute("data-key") === event.key);
  if (control instanceof HTMLElement && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) control.click();
});

// The transcript may name an image that it does not hold. Its `[image]` stays.
document.addEventListener("error", ({ target }) => {
  if (target instanceof HTMLImageElement) target.parentElement?.remove();
}, true);
