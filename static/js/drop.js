// Uploads dropped or chosen files with their paths, a few at a time, so that thousands can go in one drop.
import { post, randomId } from "./requests.js";

const FILES_PER_REQUEST = 200;
const BYTES_PER_REQUEST = 32 << 20;

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((ok, fail) => entry.file(ok, fail))]];
  const reader = entry.createReader();
  const found = [];
  // A reader hands out at most a hundred entries a call.
  for (let some; (some = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length; ) {
    found.push(...(await Promise.all(some.map(filesUnder))).flat());
  }
  return found;
}

async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return [...transfer.files].map((file) => [file.name, file]);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

/** Names are relative to a single dropped folder, as they are for `relevue ingest`. */
function topFolder(files) {
  const top = `${files[0][0].split("/")[0]}/`;
  return files.every(([name]) => name.startsWith(top)) ? top : "";
}

function* requests(files) {
  let part = [];
  let bytes = 0;
  for (const named of files) {
    if (part.length >= FILES_PER_REQUEST || bytes > BYTES_PER_REQUEST) {
      yield part;
      [part, bytes] = [[], 0];
    }
    part.push(named);
    bytes += named[1].size;
  }
  yield part;
}

async function send(zone, files) {
  const progress = zone.querySelector("progress");
  const status = zone.querySelector("[role=status]");
  if (!files.length) return void (status.textContent = "There are no files in that folder.");
  const upload = randomId();
  const top = "keepFolder" in zone.dataset ? "" : topFolder(files);
  const warn = (event) => event.preventDefault();
  Object.assign(progress, { hidden: false, max: files.length, value: 0 });
  addEventListener("beforeunload", warn);
  try {
    let answer;
    for (const part of requests(files)) {
      status.textContent = `Sending ${progress.value + part.length} of ${files.length}…`;
      const form = new FormData();
      form.set("upload", upload);
      form.set("folder", top);
      if (progress.value + part.length === files.length) form.set("last", "yes");
      for (const [name, file] of part) {
        form.append("names", name.slice(top.length));
        form.append("files", file, "file");
      }
      answer = await post(zone.dataset.drop, form);
      progress.value += part.length;
    }
    status.textContent = `Sent ${files.length} file${files.length === 1 ? "" : "s"}.`;
    removeEventListener("beforeunload", warn);
    if (answer.go) location.assign(answer.go);
    else if (answer.reload) location.reload();
  } catch (error) {
    status.textContent = `${error.message} Nothing was added.`;
  }
  removeEventListener("beforeunload", warn);
  progress.hidden = true;
}

for (const zone of document.querySelectorAll("[data-drop]")) {
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    send(zone, await dropped(event.dataTransfer));
  });
  zone.addEventListener("change", ({ target }) => {
    send(zone, [...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
    target.value = "";
  });
}
