import { makeTile, showTiles, unsentVerdicts } from "./grid.js";
import { inherited } from "./outbox.js";

const newer = unsentVerdicts({ entries: inherited });
showTiles(JSON.parse(document.querySelector("#judged").textContent).map((told) => makeTile(told, newer)));
