// The model: who computes which points, and what a point reads. It touches no element but the data.
// A point has a position along every axis of the space. A cell is a point along the output's axes.

const data = JSON.parse(document.getElementById("data").textContent);
const { axes, kept, contracted } = data.space;

// The most positions that are visited to light one input.
const MOST_READS = 2 ** 22;

const product = numbers => numbers.reduce((total, number) => total * number, 1);
const range = (first, end) => Array.from({ length: Math.max(0, end - first) }, (_, at) => first + at);

// An instance's name, as every command prints it.
function instanceName([x, y, z, plane, unit]) {
  const cube = z > 0 ? `(${x}, ${y}, ${z})` : y > 0 ? `(${x}, ${y})` : x;
  return `cube ${cube}${plane > 0 ? ` plane ${plane}` : ""}${unit > 0 ? ` unit ${unit}` : ""}`;
}

// Each piece is a box of points, `first` up to `end`, and the number of its owner.
const ownerNames = [];
const pieces = [];
{
  const numbers = new Map();
  for (const run of data.runs) {
    for (let turn = 0; turn < run.count; turn++) {
      const row = run.first.map((number, at) => number + turn * (run.step[at] ?? 0));
      const name = instanceName(row.splice(0, 5));
      if (!numbers.has(name)) numbers.set(name, ownerNames.push(name) - 1);
      const first = row.splice(0, axes.length);
      const end = row.splice(0, axes.length);
      const entries = [{ start: row[0], end: row[1] }, { start: row[2], end: row[3] }];
      pieces.push({ owner: numbers.get(name), first, end, entries });
    }
  }
}

// The terms that a piece adds to each of its cells.
const termsOf = piece => product(contracted.map(axis => piece.end[axis] - piece.first[axis]));

const piecesOf = cell =>
  pieces.filter(piece => kept.every((axis, at) => piece.first[axis] <= cell[at] && cell[at] < piece.end[axis]));

function pointOf(cell) {
  const point = axes.map(() => 0);
  kept.forEach((axis, at) => point[axis] = cell[at]);
  return point;
}

// Fills `position` with where `point` lands in an operand, and says how the access ends.
function locate(operand, point, entry, position) {
  let how = "inside";
  for (const coordinate of operand.coordinates) {
    let sum = coordinate.offset;
    for (const term of coordinate.terms) sum += term.scale * point[term.axis];
    let value = Math.floor(sum / coordinate.divisor);
    let bound = coordinate.size;
    if (coordinate.isPlaced) value = entry.start;
    if (coordinate.isRun) {
      value += entry.start;
      bound = Math.min(bound, entry.end);
    }
    if (value < 0 || value >= bound) how = coordinate.boundary === "unchecked" || how === "wild" ? "wild" : "outside";
    // Under storage tiling a coordinate fills several dimensions, the first most significant.
    for (let at = coordinate.dims.length - 1; at > 0; at--) {
      const extent = operand.shape[coordinate.dims[at]];
      const above = Math.floor(value / extent);
      position[coordinate.dims[at]] = value - above * extent;
      value = above;
    }
    position[coordinate.dims[0]] = value;
  }
  if (operand.pages) moveToPool(operand, position);
  return how;
}

// Turns a sequence and a position into a page and an offset. Past the table, that is one page past the pool.
function moveToPool({ pages, shape }, position) {
  const { sequenceDim, positionDim, columns, entries } = pages;
  const column = Math.floor(position[positionDim] / shape[positionDim]);
  const entry = column < columns ? entries[position[sequenceDim] * columns + column] : undefined;
  position[sequenceDim] = entry === undefined ? shape[sequenceDim] : Math.min(entry, shape[sequenceDim] - 1);
  position[positionDim] %= shape[positionDim];
}

// The point at which an operand is read for `point`. An outer level of scales is read at its leaf's origin.
function pointRead({ leaf }, point, piece) {
  return leaf ? point.map((at, axis) => at - Math.max(0, at - piece.first[axis]) % leaf[axis]) : point;
}

// A cell's index in the output's buffer.
function indexOf(cell) {
  const position = [];
  locate(data.out, pointOf(cell), null, position);
  return position;
}

// The cell at an index of the output's buffer, if a leaf can reach it.
function cellAt(index) {
  const point = axes.map(() => 0);
  const isSingle = term => Number(axes[term.axis].extent === 1);
  for (const coordinate of data.out.coordinates) {
    const value = coordinate.dims.reduce((value, dim) => value * data.out.shape[dim] + index[dim], 0);
    let rest = value * coordinate.divisor - coordinate.offset;
    for (const term of coordinate.terms.toSorted((a, b) => b.scale - a.scale || isSingle(a) - isSingle(b))) {
      point[term.axis] = Math.floor(rest / term.scale);
      rest -= point[term.axis] * term.scale;
    }
  }
  const cell = kept.map(axis => point[axis]);
  const isReached = kept.every(axis => point[axis] >= 0 && point[axis] < axes[axis].hull);
  return isReached && String(indexOf(cell)) === String(index) ? cell : null;
}

// Calls `visit(position, how, owner, times)` for the reads that `cell` makes of an input, or of its scales.
// Gives whether that was all of them.
function eachRead(input, cell, cellPieces, visit) {
  const operand = data.inputs[input];
  const moves = axis => operand.coordinates.some(({ terms }) => terms.some(term => term.axis === axis));
  const moving = contracted.filter(moves).reverse();
  const position = [];
  let left = MOST_READS;
  for (const piece of cellPieces) {
    const point = pointOf(cell);
    moving.forEach(axis => point[axis] = piece.first[axis]);
    const count = product(moving.map(axis => piece.end[axis] - piece.first[axis]));
    const times = termsOf(piece) / count;
    for (let read = 0; read < count; read++) {
      if (left-- === 0) return false;
      visit(position, locate(operand, pointRead(operand, point, piece), piece.entries[operand.input], position), piece.owner, times);
      for (const axis of moving) {
        if (++point[axis] < piece.end[axis]) break;
        point[axis] = piece.first[axis];
      }
    }
  }
  return true;
}

// A cell's faults and racers, or null if it was not judged.
const judgementOf = cell => data.judged[cell] ?? (data.othersAreRight ? { kinds: [], racers: [] } : null);

const wrongCells = Object.entries(data.judged)
  .filter(([, judged]) => judged.kinds.length > 0)
  .map(([key]) => key === "" ? [] : key.split(",").map(Number));
