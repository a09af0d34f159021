// Between a map's own units and its pixels. `plot` is as in the map's scene.

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function toPixels(plot, x, y) {
  const share = (value, [low, high]) => (value - low) / (high - low);
  return [plot.left + share(x, plot.x) * plot.width, plot.top + (1 - share(y, plot.y)) * plot.height];
}

// Where an event happened. It may be outside the plot.
export function toUnits(svg, plot, event) {
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  const value = (share, [low, high]) => low + share * (high - low);
  return { x: value((at.x - plot.left) / plot.width, plot.x), y: value(1 - (at.y - plot.top) / plot.height, plot.y) };
}

export const isWithin = (plot, { x, y }) => clamp(x, ...plot.x) === x && clamp(y, ...plot.y) === y;

// Calls `move` with each event of the pointer that was just pressed on a map, until it is let go.
export function followDrag(svg, pressed, move) {
  const done = new AbortController();
  const follow = (event) => {
    if (event.pointerId !== pressed.pointerId) return;
    svg.setPointerCapture(event.pointerId);
    move(event);
  };
  addEventListener("pointermove", follow, { signal: done.signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => done.abort(), { signal: done.signal });
}
