// Finding a way for each edge that crosses no card, and shares no lane with another edge.

const STUB = 22;
const CLEARANCE = 12;
// The first lane leaves room for a label beside a card.
const FIRST_LANE = 52;
const LANE = 36;
// Two lines that are closer than this read as one.
const NEAR = 16;
// With more edges, keeping their labels apart would take too long.
const MOST_KEPT_APART = 150;
const BEND_COST = 45;
const SIDE_COST = 400;
// Where a side's middle is, as shares of the box, and the direction that leaves by it.
const SIDES = { top: [0.5, 0, 0, -1], right: [1, 0.5, 1, 0], bottom: [0.5, 1, 0, 1], left: [0, 0.5, -1, 0] };

const isFailure = (tone) => tone === "failed" || tone === "unsure";
const length = ([a, b]) => Math.abs(a.x - b.x) + Math.abs(a.y - b.y);
const segmentsOf = (points) => points.slice(1).map((point, index) => [points[index], point]);

function beside(box, side, distance) {
  const [across, down, dx, dy] = SIDES[side];
  return { x: box.x + across * box.width + dx * distance, y: box.y + down * box.height + dy * distance };
}

function touches([a, b], box, margin) {
  return (
    Math.max(a.x, b.x) > box.x - margin && Math.min(a.x, b.x) < box.x + box.width + margin &&
    Math.max(a.y, b.y) > box.y - margin && Math.min(a.y, b.y) < box.y + box.height + margin
  );
}

function withoutStraights(points) {
  const kept = [];
  for (const point of points) {
    const [before, last] = [kept.at(-2), kept.at(-1)];
    if (before && ["x", "y"].some((axis) => before[axis] === last[axis] && last[axis] === point[axis])) kept.pop();
    if (!kept.length || length([kept.at(-1), point])) kept.push(point);
  }
  return kept;
}

function leavesBy(side, from, to) {
  return Math.sign(to.x - from.x) === SIDES[side][2] && Math.sign(to.y - from.y) === SIDES[side][3];
}

// Lines to try on one axis: at both ends, between them, and outside each group of boxes.
function lanes(axis, size, start, end, groups) {
  const found = [(start[axis] + end[axis]) / 2, start[axis], end[axis]];
  for (const boxes of groups) {
    const least = Math.min(...boxes.map((box) => box[axis]));
    const most = Math.max(...boxes.map((box) => box[axis] + box[size]));
    for (let lane = 0; lane < 4; lane++) found.push(most + FIRST_LANE + lane * LANE, least - FIRST_LANE - lane * LANE);
  }
  return [...new Set(found)];
}

class Traffic {
  #byBand = new Map();

  #stretch([a, b]) {
    const [along, at] = a.x === b.x ? ["y", a.x] : ["x", a.y];
    return { along, at, band: Math.round(at / NEAR), from: Math.min(a[along], b[along]), to: Math.max(a[along], b[along]) };
  }

  add(segment) {
    const stretch = this.#stretch(segment);
    const key = `${stretch.along} ${stretch.band}`;
    this.#byBand.set(key, [...(this.#byBand.get(key) ?? []), stretch]);
  }

  shared(segment) {
    const { along, at, band, from, to } = this.#stretch(segment);
    const near = [band - 1, band, band + 1].flatMap((each) => this.#byBand.get(`${along} ${each}`) ?? []);
    return Math.max(0, ...near.filter((other) => Math.abs(other.at - at) < NEAR).map((other) => Math.min(other.to, to) - Math.max(other.from, from)));
  }
}

function cheapest(source, target, from, sides, boxes, traffic) {
  const span = [beside(source, from, 0), beside(target, "top", 0)];
  const between = boxes.filter((box) => touches(span, box, FIRST_LANE));
  const groups = [[source, target], [source], [source, target, ...between]];
  const tries = sides.flatMap((to, preference) => {
    const [start, end] = [beside(source, from, STUB), beside(target, to, STUB)];
    return [
      ...lanes("x", "width", start, end, groups).map((x) => [{ x, y: start.y }, { x, y: end.y }]),
      ...lanes("y", "height", start, end, groups).map((y) => [{ x: start.x, y }, { x: end.x, y }]),
    ].map((middle) => {
      const points = withoutStraights([beside(source, from, 0), start, ...middle, end, beside(target, to, 0)]);
      const segments = segmentsOf(points);
      const cost = segments.reduce((sum, s) => sum + BEND_COST + length(s) + 3 * traffic.shared(s), 0);
      const isCramped = from === "right" && segments.length > 1 && length(segments[0]) < FIRST_LANE;
      return { from, to, points, segments, cost: cost + preference * SIDE_COST + isCramped * 2 * BEND_COST };
    });
  });
  const isClear = ({ to, points, segments }) =>
    segments.length && leavesBy(from, points[0], points[1]) && leavesBy(to, points.at(-1), points.at(-2)) &&
    segments.every((segment, index) =>
      boxes.every((box) => {
        const isItsOwn = (index === 0 && box === source) || (index === segments.length - 1 && box === target);
        return isItsOwn || !touches(segment, box, CLEARANCE);
      }));
  return tries.sort((a, b) => a.cost - b.cost).find(isClear);
}

// Where along its way a label covers the least, as a share of the way. `taken` gains its box.
function labelPlace(text, segments, otherSegments, taken) {
  const [width, height] = [7 * text.length + 16, 22];
  const whole = segments.reduce((sum, segment) => sum + length(segment), 0);
  let before = 0;
  const spots = segments.flatMap(([a, b]) => {
    const [start, span] = [before, length([a, b])];
    before += span;
    return [0.5, 0.25, 0.75].map((share) => {
      const box = { x: a.x + (b.x - a.x) * share - width / 2, y: a.y + (b.y - a.y) * share - height / 2, width, height };
      const corners = [box, { x: box.x + width, y: box.y + height }];
      const covered = 3 * taken.filter((other) => touches(corners, other, 2)).length + otherSegments.filter((s) => touches(s, box, 2)).length;
      return { box, share: (start + span * share) / whole, cost: 10_000 * covered - span };
    });
  });
  const best = spots.reduce((a, b) => (b.cost < a.cost ? b : a));
  taken.push(best.box);
  return best.share;
}

// By each edge's id: the sides that it leaves and arrives by, and its corners, if a simple way is clear.
export function routes(edges, boxOf) {
  const boxes = [...boxOf.values()];
  const traffic = new Traffic();
  const reach = ({ source, target }) => length([boxOf.get(source), boxOf.get(target)]);
  const found = new Map();
  const drawn = new Map();
  // The short ones first, so that they get the inner lanes.
  for (const edge of edges.toSorted((a, b) => reach(a) - reach(b))) {
    const [source, target] = [boxOf.get(edge.source), boxOf.get(edge.target)];
    const from = isFailure(edge.tone) ? "right" : "bottom";
    const sides = from === "right" && target.y <= source.y ? ["right", "top", "left"] : ["top", "left", "right"];
    const way = cheapest(source, target, from, sides, boxes, traffic);
    way?.segments.forEach((segment) => traffic.add(segment));
    const corners = way?.points.slice(1, -1);
    found.set(edge.id, { from, to: way?.to ?? sides[0], corners, label: 0.5 });
    if (way) drawn.set(edge, way.segments);
  }
  const isCrowded = edges.length > MOST_KEPT_APART;
  for (const [edge, segments] of drawn) {
    const others = isCrowded ? [] : [...drawn.values()].filter((other) => other !== segments).flat();
    if (edge.label) found.get(edge.id).label = labelPlace(edge.label, segments, others, isCrowded ? [] : boxes);
  }
  return found;
}
