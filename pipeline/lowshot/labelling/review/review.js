"use strict";
// Names come from files, so they are only ever set as `textContent`.
const CONTEXT_S = 2; // played before and after an event
const SHORTEST_S = 0.2;
const CLASS_KEYS = "1234567890qwetiopadfghjklzxvbm";

const $ = (id) => document.getElementById(id);
const video = document.querySelector("video");
const kind = document.body.dataset.kind;
const token = new URLSearchParams(location.search).get("token");
const format = video.canPlayType('video/mp4; codecs="avc1.42E01E"') ? "mp4" : "webm";

let state = null;
let row = null; // the one on screen. Learning never replaces it.
let span = null; // its borders, as they were nudged
let loaded = null; // the part of its video that the player holds
let saving = false;
let unreachable = false;
const skipped = new Set();
const decided = []; // the rows as they were shown, for undo

const idOf = (item) => item && `${item.video}@${item.start_s || 0}-${item.end_s}`;
const rounded = (seconds) => Math.round(seconds * 100) / 100;

function clock(seconds) {
  return new Date(Math.round(seconds * 10) * 100).toISOString().slice(11, 21)
    .replace(/^\d\d/, Math.floor((seconds + 0.05) / 3600)).replace(/^0:0?/, "");
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function tell(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

async function ask(path, query = {}, body = null) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(
    `${path}?${new URLSearchParams({ ...query, token })}`,
    body && { method: "POST", headers, body: JSON.stringify(body) },
  ).catch(() => {
    throw new Error("The server has stopped. Start lowshot review again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function partAround({ start_s, end_s }) {
  const context = kind === "clips" ? 0 : CONTEXT_S;
  const from = { start_s: rounded(Math.max((start_s || 0) - context, 0)) };
  return end_s ? { ...from, end_s: rounded(end_s + context) } : from;
}

const fetchPart = async (item, part) => (await ask(`/videos/${item.video}`, { ...part, format })).blob();

async function load(at_s) {
  const part = (loaded = partAround(span));
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
  tell("loading", "Preparing the video…");
  try {
    const blob = await fetchPart(row, part);
    if (part !== loaded) return;
    video.src = URL.createObjectURL(blob);
    tell("loading", "");
    playFrom(at_s);
    const next = upcoming();
    if (next) fetchPart(next, partAround(next)).catch(() => {}); // The server keeps it.
  } catch (error) {
    if (part === loaded) tell("loading", error.message);
  }
}

function playFrom(time_s) {
  video.currentTime = Math.max(time_s - loaded.start_s, 0);
  video.play().catch(() => {}); // Another row may be chosen before it starts.
}

const replay = () => playFrom((span.start_s || 0) - 0.5);

function drawTrack() {
  if (row && video.duration) {
    const share = (time_s) => Math.min(100 * (time_s - loaded.start_s) / video.duration, 100);
    $("span").style.left = `${share(span.start_s || 0)}%`;
    $("span").style.right = `${100 - share(span.end_s || Infinity)}%`;
    $("cursor").style.left = `calc(${share(loaded.start_s + video.currentTime)}% - 3px)`;
  }
  requestAnimationFrame(drawTrack);
}

function nudge(border, step_s) {
  if (kind === "clips" || !video.duration) return;
  const loadedTo = loaded.start_s + video.duration;
  const videoEnd = loadedTo < loaded.end_s - 0.2 ? loadedTo : Infinity;
  const [least, most] = border === "start_s"
    ? [0, span.end_s - SHORTEST_S] : [span.start_s + SHORTEST_S, videoEnd];
  span[border] = rounded(Math.max(Math.min(span[border] + step_s, most), least));
  drawRow();
  if (span[border] < loaded.start_s || span[border] > loaded.end_s) {
    load(span[border] - 0.5);
  } else {
    video.pause();
    video.currentTime = span[border] - loaded.start_s;
  }
}

function upcoming() {
  const others = state.todo.filter((item) => idOf(item) !== idOf(row));
  return others.find((item) => !skipped.has(idOf(item))) || others[0];
}

function show(item) {
  row = item || null;
  span = row && { start_s: row.start_s, end_s: row.end_s };
  if (row) load((row.start_s || 0) - 0.5);
  else video.pause();
  drawRow();
  drawLists();
}

function nameOf(item) {
  return kind === "clips" ? item.name : `${clock(item.start_s)} to ${clock(item.end_s)} in ${item.name}`;
}

function drawRow() {
  $("current").hidden = !row;
  $("finished").hidden = Boolean(row || state.todo.length);
  if (!row) return;
  const measure = kind === "hits" && !row.nearest_example ? "score" : "confidence";
  $("label").textContent = row.label || "no class";
  $("confidence").textContent = row.checked ? "checked" : `${measure} ${row.confidence.toFixed(2)}`;
  $("name").textContent = nameOf(row);
  const nearest = row.nearest_example && `nearest example: ${row.nearest_example}`;
  const now = state.todo.find((item) => idOf(item) === idOf(row) && item.label !== row.label);
  $("details").textContent = [now && `after learning: ${now.label}`, row.note, nearest].filter(Boolean).join("; ") || "\u00a0";
  $("accept").disabled = !row.label;
  if (kind !== "clips") [$("start").value, $("end").value] = [span.start_s, span.end_s].map(clock);
}

function drawLists() {
  for (const list of ["changes", "todo", "checked"]) {
    $(`${list}-count`).textContent = state.counts[list];
    $(list).replaceChildren(...state[list].map((item) => {
      const label = element("b", item.label || "no class");
      const button = element("button", item.was ? `${item.was} → ` : "", label, element("small", nameOf(item)));
      button.title = nameOf(item);
      button.setAttribute("aria-current", idOf(item) === idOf(row));
      button.onclick = () => show(item);
      return element("li", button);
    }));
  }
}

function take(answer) {
  if (!answer || answer.version < state?.version) return;
  state = answer;
  tell("notice", state.notice);
  const decisions = `${state.learnt} decision${state.learnt === 1 ? "" : "s"}`;
  $("learning").textContent = state.learning ? "Learning…" : state.learnt ? `Learnt from ${decisions}.` : "";
  $("names").replaceChildren(...state.classes.map((name) => new Option(name)));
  $("classes").replaceChildren(...state.classes.slice(0, CLASS_KEYS.length).map((name, number) => {
    const button = element("button", element("kbd", CLASS_KEYS[number].toUpperCase()), " ", name);
    button.dataset.key = CLASS_KEYS[number];
    return button;
  }));
  drawRow();
  drawLists();
}

// One at a time, so that a second key cannot decide a row that nobody has seen.
async function save(path, body, then) {
  if (saving) return;
  saving = true;
  try {
    then(await (await ask(path, {}, body)).json());
    tell("error", "");
  } catch (error) {
    tell("error", `Not saved: ${error.message}`);
  }
  saving = false;
}

function decide(label) {
  if (!label) return;
  const shown = row;
  const instead_of = { start_s: row.start_s, end_s: row.end_s };
  save("/decisions", { video: row.video, ...span, label, instead_of }, (answer) => {
    decided.push(shown);
    take(answer);
    show(row === shown ? upcoming() : row);
  });
}

function undo() {
  save("/undo", {}, (answer) => {
    take(answer.state);
    const shown = decided.pop();
    show(shown && (!answer.row || answer.row.video === shown.video) ? shown : answer.row || row);
  });
}

function skip() {
  skipped.add(idOf(row));
  if (state.todo.every((item) => skipped.has(idOf(item)))) skipped.clear();
  show(upcoming() || row);
}

function act(key, shift) {
  const step_s = shift ? 1 : 0.1;
  const name = state.classes[CLASS_KEYS.indexOf(key)];
  const action = key === "u" ? undo : row && (name ? () => decide(name) : {
    y: () => decide(row.label),
    n: () => decide("none"),
    s: skip,
    r: replay,
    c: () => $("other").elements[0].focus(),
    " ": () => (video.paused ? video.play().catch(() => {}) : video.pause()),
    ArrowLeft: () => nudge("start_s", -step_s),
    ArrowRight: () => nudge("start_s", step_s),
    ArrowDown: () => nudge("end_s", -step_s),
    ArrowUp: () => nudge("end_s", step_s),
  }[key]);
  action?.();
  return Boolean(action);
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") event.target.blur();
  const isArrow = event.key.startsWith("Arrow");
  if (!state || event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isArrow ? kind === "clips" : event.repeat) return; // A held key decides one row.
  if (act(isArrow ? event.key : event.key.toLowerCase(), event.shiftKey)) event.preventDefault();
}, true);

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail) button?.blur(); // Or else the space bar would press it again.
  if (button?.dataset.key) act(button.dataset.key, event.shiftKey);
}, true);

$("other").onsubmit = (event) => {
  event.preventDefault();
  const input = event.target.elements[0];
  decide(input.value.trim());
  input.value = "";
  input.blur();
};

video.onended = replay;
video.onerror = () => tell("loading", "This browser cannot play the video.");

async function poll() {
  try {
    const first = !state;
    take(await (await ask("/state", first ? {} : { version: state.version })).json());
    if (first || (!row && state.todo.length)) show(upcoming());
    if (unreachable) tell("error", "");
    unreachable = false;
  } catch (error) {
    unreachable = true;
    tell("error", error.message);
  }
  setTimeout(poll, 700);
}

poll();
drawTrack();
