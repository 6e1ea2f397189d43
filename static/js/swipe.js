// Sideways strokes of one finger. Scrolling, pinching and moving a zoomed page belong to the browser.

const DISTANCE = 70;
// The phone's own "back" starts here.
const EDGE = 24;

const isZoomed = () => visualViewport.scale > 1.01;

/**
 * While the finger is down, `lean` gets how far it has gone, and the direction (-1, 1, or else 0) that letting go would mean.
 * `swiped` gets that direction.
 */
export function onSwipe(area, { startsOn, lean, swiped }) {
  let stroke = null;

  function measure({ clientX, clientY }) {
    const [across, down] = [clientX - stroke.clientX, clientY - stroke.clientY];
    return [across, Math.abs(across) > Math.max(DISTANCE, 2 * Math.abs(down)) ? Math.sign(across) : 0];
  }

  function end() {
    if (stroke) lean(0, 0);
    stroke = null;
  }

  // On the window, so that a second finger ends the stroke wherever it lands.
  addEventListener("pointerdown", (event) => {
    end();
    const isInside = event.clientX > EDGE && event.clientX < innerWidth - EDGE;
    if (event.isPrimary && event.pointerType !== "mouse" && isInside && !isZoomed() && startsOn(event.target)) stroke = event;
  });
  addEventListener("pointermove", (event) => event.pointerId === stroke?.pointerId && lean(...measure(event)));
  addEventListener("pointerup", (event) => {
    const [, direction] = event.pointerId === stroke?.pointerId ? measure(event) : [];
    end();
    if (direction) swiped(direction);
  });
  addEventListener("pointercancel", end);
  // Or Chromium takes the stroke for a fling, and the next tap for stopping it.
  area.addEventListener("touchmove", (event) => {
    const [{ clientX, clientY }] = event.touches;
    if (stroke && event.cancelable && Math.abs(clientX - stroke.clientX) > Math.abs(clientY - stroke.clientY)) event.preventDefault();
  }, { passive: false });
  area.addEventListener("moved", end);
  visualViewport.addEventListener("resize", () => area.classList.toggle("zoomed", isZoomed()));
}
