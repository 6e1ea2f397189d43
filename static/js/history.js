import { grid, makeTile, showTiles } from "./grid.js";

showTiles([...grid.children].map((entry) => makeTile(entry.value, entry.dataset.verdict)));
