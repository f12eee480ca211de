// The controls, and the requests that they cause. Names from files and models are only ever set as text.

import { Viewer, colour } from "./viewer.js";

const $ = (selector) => document.querySelector(selector);
const CAMERAS = ["visible", "infrared"];
const viewer = new Viewer(CAMERAS.map((camera) => $(`#${camera} canvas`)));
const classes = new Map();
let pictures = {};
let result = null;
let latest = 0;

const chosenFile = (camera) => $(`#${camera} [type=file]`).files[0];
const isOn = (camera) => $(`#${camera} [type=checkbox]`).checked;
const shown = () => result.detections.filter((each) => each.score >= $("#conf").value && classes.get(each.label).box.checked);

function say(text, isError = false) {
  Object.assign($("#status"), { textContent: text, className: isError ? "error" : "" });
}

async function call(path, cameras, query = {}) {
  const body = new FormData();
  for (const camera of cameras ?? []) body.append(camera, chosenFile(camera));
  const headers = $("#token").value ? { Authorization: `Bearer ${$("#token").value}` } : {};
  const answer = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { headers, ...(cameras && { method: "POST", body }) });
  if (answer.status === 401) $("#token-field").hidden = false;
  const content = await answer.json();
  if (!answer.ok) throw new Error(answer.status === 401 ? "Enter the service's token." : content.detail);
  return content;
}

async function describe() {
  const model = await call("model");
  $("#model").textContent = `${model.name}, ${model.boxes} boxes`;
  $("#classes").replaceChildren(...model.classes.map((name, index) => {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true, oninput: draw });
    const label = document.createElement("label");
    label.style.borderColor = colour(index);
    label.append(box, name);
    classes.set(name, { box, colour: colour(index) });
    return label;
  }));
}

async function decoded(src) {
  const image = Object.assign(new Image(), { src });
  await image.decode();
  return image;
}

async function detect() {
  const turn = ++latest;
  const given = CAMERAS.filter(chosenFile);
  const query = { polarity: $("#black-hot").checked ? "black-hot" : "white-hot" };
  let [found, images, failure] = [null, {}, null];
  try {
    if (!classes.size) await describe();
    if (!given.length) return;
    say("Detecting...");
    const preview = await call("preview", given, query);
    for (const camera of CAMERAS) if (preview[camera]) images[camera] = await decoded(preview[camera]);
    // A four-channel file holds both cameras, so the service leaves one out, not the page.
    const off = CAMERAS.filter((camera) => images[camera] && !isOn(camera));
    if (off.length === Object.keys(images).length) throw new Error("Switch a camera on.");
    found = await call("detect", given, { ...query, conf: $("#conf").min, frame: preview.frame, ...(off.length && { without: off[0] }) });
  } catch (error) {
    failure = error;
  }
  if (turn !== latest) return;
  [result, pictures] = [found, images];
  draw();
  if (failure) say(failure.message, true);
}

function draw() {
  $("#conf-value").value = Number($("#conf").value).toFixed(2);
  $("#download").disabled = !result;
  for (const camera of CAMERAS) {
    $(`#${camera} .view p`).hidden = camera in pictures;
    $(`#${camera}`).classList.toggle("off", !isOn(camera));
  }
  const { visible, infrared } = pictures;
  const { width, height } = result ?? visible ?? infrared ?? {};
  const boxes = (result ? shown() : []).map(({ label, score, corners }) => (
    { corners, colour: classes.get(label).colour, text: `${label} ${score.toFixed(2)}` }
  ));
  const layers = [visible ? [[visible, 1], [infrared, Number($("#blend").value)]] : [], [[infrared, 1]]];
  viewer.show(width && { width, height, boxes, layers: layers.map((each) => each.filter(([image]) => image)) });
  if (result) say(`${result.name}: ${boxes.length} ${boxes.length === 1 ? "object" : "objects"}`);
}

function download() {
  const content = new Blob([`${JSON.stringify({ ...result, detections: shown() })}\n`], { type: "application/json" });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: `${result.name}.json` });
  link.click();
  URL.revokeObjectURL(link.href);
}

// One file goes to the camera that it is dropped on. Of two, the one whose name says so, or else the smaller, is infrared.
function drop(event) {
  event.preventDefault();
  const thermal = (file) => /(^|[^a-z])(t|ir|infrared|thermal)([^a-z]|$)/i.test(file.name);
  const files = [...event.dataTransfer.files].slice(0, 2).sort((a, b) => thermal(a) - thermal(b) || b.size - a.size);
  const cameras = files.length === 2 ? CAMERAS : [event.target.closest("section")?.id];
  if (!files.length || !cameras[0]) return;
  cameras.forEach((camera, index) => {
    const transfer = new DataTransfer();
    transfer.items.add(files[index]);
    $(`#${camera} [type=file]`).files = transfer.files;
  });
  detect();
}

for (const input of document.querySelectorAll("section input, #black-hot, #token")) input.onchange = detect;
$("#conf").oninput = $("#blend").oninput = draw;
$("#reset").onclick = () => viewer.reset();
$("#download").onclick = download;
document.ondragover = (event) => event.preventDefault();
document.ondrop = drop;
draw();
detect();
