// Times the judging, without the breaks.

const BREAK_MILLISECONDS = 60_000;

let started = performance.now();
let lastActive = started;
let interrupted = false;

function noteActivity() {
  const now = performance.now();
  interrupted ||= now - lastActive > BREAK_MILLISECONDS;
  lastActive = now;
}

for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) addEventListener(type, noteActivity, { capture: true, passive: true });

/** The seconds since the last call, or null if a minute of them passed without a key or a movement. */
export function lap() {
  noteActivity();
  const seconds = interrupted ? null : (lastActive - started) / 1000;
  [started, interrupted] = [lastActive, false];
  return seconds;
}
