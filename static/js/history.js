import { grid, makeTile, showTiles, unsentVerdicts } from "./grid.js";
import { inherited } from "./outbox.js";

const newer = unsentVerdicts(inherited);
showTiles([...grid.children].map(({ value, dataset }) => makeTile(value, newer.get(value) ?? dataset.verdict)));
