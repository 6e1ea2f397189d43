import { grid, makeTile, showTiles } from "./grid.js";
import { inherited, unsentVerdicts } from "./outbox.js";

const newer = unsentVerdicts(inherited);
showTiles([...grid.children].map(({ value, dataset }) => makeTile(value, newer.get(value) ?? dataset.verdict)));
