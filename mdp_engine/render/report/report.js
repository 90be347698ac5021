"use strict";

// Every number here is text that the engine's trace supplied. Names enter the page as text nodes only.
const { discount, focus, states, sweeps, texts } = JSON.parse(document.getElementById("trace").textContent);
const [slider, play, statusLine, panel, board] = ["sweep", "play", "status", "update", "states"].map((id) =>
  document.getElementById(id),
);
const MILLISECONDS_A_SWEEP = 450;
const HEADINGS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const buttons = [];
const openTables = new Set();
let chosen = focus;
let timer = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function updateOf(place) {
  const update = sweeps[slider.valueAsNumber].updates[place];
  return update && { old: texts[update[0]], best: update[1], worked: update.slice(2) };
}

function showState(button, place) {
  const sweep = sweeps[slider.valueAsNumber];
  const [state, value, shade] = [states[place], texts[sweep.values[place]], sweep.shades[place]];
  const action = state.actions?.[updateOf(place)?.best];
  const hue = shade < 0 ? "--low" : "--high";
  button.querySelector(".value").textContent = value;
  button.querySelector(".mark").textContent = action?.mark ?? "";
  button.style.background = `color-mix(in oklab, var(${hue}) ${Math.abs(shade)}%, var(--panel))`;
  button.setAttribute("aria-label", [state.name, value, action?.name].filter(Boolean).join(", "));
  button.setAttribute("aria-pressed", place === chosen);
  button.tabIndex = place === chosen ? 0 : -1;
  button.classList.remove("next");
}

function bracketed(number) {
  return /^-|\//.test(number) ? `(${number})` : number;
}

function term([probability, reward, next], value) {
  const later = (discount === null ? "" : `${bracketed(discount)} × `) + bracketed(value);
  const worth = next === null ? bracketed(reward) : reward === "0" ? later : `(${reward} + ${later})`;
  return `${bracketed(probability)} × ${worth}`;
}

function arithmetic(state, action, total, values) {
  const parts = action.outcomes.map((outcome, index) => term(outcome, values[index]));
  if (state.reward !== "0") parts.unshift(state.reward);
  if (action.more) parts.push(`${action.more} less likely ${action.more > 1 ? "terms" : "term"}`);
  const spans = parts.map((part, index) => element("span", "", index ? ` + ${part}` : part));
  return element("p", "sum", ...spans, element("span", "", ` = ${total}`));
}

function outcomeTable(action, values) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = action.outcomes.map(([probability, reward, next], index) =>
    row("td", [next ?? "(the end)", probability, reward, next === null ? "" : values[index]]),
  );
  const table = element("table", "", row("th", ["next state", "probability", "reward", "value"]), ...rows);
  const details = element("details", "", element("summary", "", "outcomes"), table);
  details.open = openTables.has(action.name);
  details.addEventListener("toggle", () => openTables[details.open ? "add" : "delete"](action.name));
  return details;
}

function actionBlock(state, action, numbers, isBest) {
  const [total, ...values] = numbers.map((number) => texts[number]);
  return element(
    "div",
    isBest ? "action best" : "action",
    element("h4", "", `${action.name}: ${total}${isBest ? " (best)" : ""}`),
    arithmetic(state, action, total, values),
    outcomeTable(action, values),
  );
}

function explanation(state, update, sweep) {
  const value = texts[sweep.values[chosen]];
  if (sweep.number === 0) return [element("p", "", "Every value starts at 0.")];
  if (!update) return [element("p", "", `Its value is ${value}. This page does not hold its arithmetic.`)];
  if (!state.actions.length) return [element("p", "", `It is terminal, and worth its reward: ${value}.`)];
  return [
    element("p", "", `Its value goes from ${update.old} to ${value}.`),
    ...state.actions.map((action, index) => actionBlock(state, action, update.worked[index], index === update.best)),
  ];
}

function show() {
  const [sweep, state, update] = [sweeps[slider.valueAsNumber], states[chosen], updateOf(chosen)];
  const change = sweep.number ? `, largest change ${sweep.change}` : "";
  statusLine.textContent = `Sweep ${sweep.number} of ${sweeps.at(-1).number}${change}`;
  slider.setAttribute("aria-valuetext", statusLine.textContent);
  buttons.forEach(showState);
  for (const [, , , place] of state.actions?.[update?.best]?.outcomes ?? []) buttons[place]?.classList.add("next");
  const title = element("h3", "", `State ${state.name}, sweep ${sweep.number}`);
  panel.replaceChildren(title, ...explanation(state, update, sweep));
}

function step(by) {
  slider.valueAsNumber += by;
  show();
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
  statusLine.setAttribute("aria-live", "polite");
}

function playOrPause() {
  if (timer !== null) return pause();
  if (slider.value === slider.max) step(-slider.valueAsNumber);
  play.textContent = "Pause";
  statusLine.setAttribute("aria-live", "off");
  timer = setInterval(() => {
    step(1);
    if (slider.value === slider.max) pause();
  }, MILLISECONDS_A_SWEEP);
}

// Going by the places on the screen serves a map with walls and a list that wraps alike.
function neighbour(from, [dx, dy]) {
  const here = from.getBoundingClientRect();
  const distances = buttons.map((button) => {
    const there = button.getBoundingClientRect();
    const [x, y] = [there.left - here.left, there.top - here.top];
    const ahead = x * dx + y * dy;
    return ahead > 1 ? ahead + 1000 * Math.abs(x * dy + y * dx) : Infinity;
  });
  const least = Math.min(...distances);
  return least < Infinity ? buttons[distances.indexOf(least)] : from;
}

for (const button of board.querySelectorAll(".state")) {
  const place = Number(button.dataset.place);
  buttons[place] = button;
  button.title = states[place].name;
  button.append(element("span", "value"), element("span", "mark"));
  button.addEventListener("click", () => {
    chosen = place;
    show();
  });
}

board.addEventListener("keydown", (event) => {
  if (!(event.key in HEADINGS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const next = neighbour(buttons[chosen], HEADINGS[event.key]);
  next.click();
  next.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.key === "p") playOrPause();
  if (event.key === "," || event.key === ".") {
    pause();
    step(event.key === "." ? 1 : -1);
  }
});

slider.addEventListener("input", () => {
  pause();
  show();
});
play.addEventListener("click", playOrPause);

show();
const [spot, frame] = [buttons[chosen].getBoundingClientRect(), board.getBoundingClientRect()];
board.scrollBy(spot.left - frame.left - frame.width / 2, spot.top - frame.top - frame.height / 2);
