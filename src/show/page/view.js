// The view: paints the grids from the model, and answers for the cell that is picked.

// The most owners that are striped in one cell, and in a square of several; that a tooltip names;
// that the legend names; and that the table of parts lists.
const MOST = { stripes: 32, summedStripes: 3, tooltip: 16, legend: 256, parts: 512 };

const byId = id => document.getElementById(id);
const count = number => number.toLocaleString("en");

// Hues from yellow round to violet. Red is kept for faults.
const colour = owner => `hsl(${45 + (170 + owner * 149.5) % 242} 62% ${[64, 76, 54][owner % 3]}%)`;

const spans = (first, end) => first.map((at, dim) => end[dim] - at > 1 ? `${at}..${end[dim]}` : at);
const cellName = cell => `out[${indexOf(cell).join(", ")}]`;
const pointName = positions => kept.map((axis, at) => `${axes[axis].name}=${positions[at]}`).join(", ");
const command = (verb, index) => `tilecheck ${verb} ${data.title} --cell '${index.join(",")}'`;

function listed(names, most) {
  return names.slice(0, most).join(", ") + (names.length > most ? `, and ${count(names.length - most)} more` : "");
}

const credit = (square, owner, terms) => square.owners.set(owner, (square.owners.get(owner) ?? 0) + terms);
const ownersText = square => listed([...square.owners.keys()].map(owner => ownerNames[owner]), MOST.tooltip);

// Stripes as wide as each owner's part.
function stripes(grid, square) {
  if (square.owners.size > (grid.isExact ? MOST.stripes : MOST.summedStripes)) square.classes.add("many");
  if (square.owners.size === 0 || square.classes.has("many")) return "";
  const total = [...square.owners.values()].reduce((total, terms) => total + terms);
  let done = 0;
  const bands = [...square.owners].map(([owner, terms]) => `${colour(owner)} ${100 * done / total}% ${100 * (done += terms) / total}%`);
  return `background: linear-gradient(90deg, ${bands})`;
}

// The axes that a window slides along. An operand with two of them is drawn as an image.
const windowed = new Set(data.inputs.flatMap(input => input.coordinates)
  .filter(coordinate => coordinate.isWindowed).flatMap(coordinate => coordinate.terms.map(term => term.axis)));

let picked = data.start;

const outDims = kept.map(axis => ({ ...axes[axis], label: axes[axis].name, isImage: windowed.has(axis) }));
const outGrid = new Grid("out", data.out.shape, outDims, grid => pick(grid.dims.map(dim => dim.index)));

const inputGrids = data.inputs.map((input, number) => {
  const dims = input.shape.map((_, dim) => {
    const { text, terms, dims } = input.coordinates.find(coordinate => coordinate.dims.includes(dim));
    let label = dims.length > 1 ? `${text} (part ${dims.indexOf(dim) + 1})` : text;
    if (dim === input.pages?.sequenceDim) label = "page";
    if (dim === input.pages?.positionDim) label = `${text} in its page`;
    return { label, first: input.first[dim], end: input.end[dim], isImage: terms.some(term => windowed.has(term.axis)) };
  });
  return new Grid(input.name, input.shape, dims, () => drawInput(number, piecesOf(picked)));
});

function drawOutput() {
  const squares = outGrid.layOut();
  for (const piece of pieces) {
    const first = kept.map(axis => piece.first[axis]);
    const end = kept.map(axis => piece.end[axis]);
    for (const square of outGrid.squaresIn(first, end).map(at => squares[at])) {
      const cells = product(first.map((_, at) => Math.min(end[at], square.end[at]) - Math.max(first[at], square.first[at])));
      credit(square, piece.owner, cells * termsOf(piece));
    }
  }
  for (const cell of wrongCells) squares[outGrid.squareAt(cell)]?.classes.add("wrong");
  squares[outGrid.squareAt(picked)]?.classes.add("picked");

  const describe = square => {
    if (kept.some((axis, at) => square.first[at] >= axes[axis].extent)) square.classes.add("padding");
    const name = outGrid.isExact ? cellName(square.first) : pointName(spans(square.first, square.end));
    const onclick = () => {
      // A square that holds a wrong cell stands for that one.
      const cell = wrongCells.find(cell => squares[outGrid.squareAt(cell)] === square) ?? square.first;
      outGrid.zoomTo(cell, 16);
      pick(cell);
    };
    return { title: `${name}: ${ownersText(square) || "no owner"}`, style: stripes(outGrid, square), onclick };
  };
  outGrid.draw(squares, describe, "");
  drawLegend(new Set(squares.flatMap(square => [...square.owners.keys()])));
}

function drawLegend(owners) {
  const legend = byId("legend");
  legend.replaceChildren();
  add(legend, "b", { textContent: `${count(owners.size)} ${owners.size === 1 ? "owner" : "owners"} in view:` });
  for (const owner of [...owners].sort((a, b) => a - b).slice(0, MOST.legend)) {
    const entry = add(legend, "span");
    add(entry, "i", { className: "square", style: `background: ${colour(owner)}` });
    entry.append(ownerNames[owner]);
  }
  if (owners.size > MOST.legend) add(legend, "b", { textContent: `and ${count(owners.size - MOST.legend)} more; zoom in to name them` });
}

const READ_CLASS = { inside: "read", outside: "outside", wild: "wrong" };
const READ_TEXT = { inside: "inside", outside: "masked or clamped", wild: "out of bounds" };

// Lights the picked cell's reads of an input. With `follow`, the view moves to them if it has none.
function drawInput(number, cellPieces, follow = false) {
  const grid = inputGrids[number];
  const { name, shape } = data.inputs[number];
  const squares = grid.layOut();
  const reads = { inside: 0, outside: 0, wild: 0 };
  let inView = 0;
  let firstRead = null;
  const isWhole = eachRead(number, picked, cellPieces, (position, how, owner, times) => {
    if (firstRead === null || (how === "inside" && reads.inside === 0)) firstRead = [...position];
    reads[how] += times;
    const square = squares[grid.squareAt(position)];
    if (square) {
      inView += times;
      credit(square, owner, times);
      square.classes.add(READ_CLASS[how]);
    }
  });
  if (follow && firstRead !== null && inView === 0) {
    grid.reveal(firstRead);
    return drawInput(number, cellPieces);
  }

  const describe = square => {
    const isPadding = shape.some((extent, dim) => square.end[dim] <= 0 || square.first[dim] >= extent);
    if (isPadding) square.classes.add("padding");
    const hows = Object.keys(reads).filter(how => square.classes.has(READ_CLASS[how])).map(how => READ_TEXT[how]);
    const read = hows.length > 0 ? `: read by ${ownersText(square)} (${hows.join(", ")})` : "";
    const onclick = () => {
      grid.zoomTo(square.first, 16);
      grid.changed();
    };
    const title = `${name}[${spans(square.first, square.end).join(", ")}]${isPadding ? ", padding" : ""}${read}`;
    return { title, style: stripes(grid, square), onclick };
  };
  const total = reads.inside + reads.outside + reads.wild;
  const kinds = Object.keys(reads).filter(how => reads[how] > 0).map(how => `${count(reads[how])} ${READ_TEXT[how]}`);
  let caption = total === 0 ? "Not read." : `${isWhole ? "" : "Only the first "}${count(total)} reads: ${kinds.join(", ")}.`;
  if (inView < total) caption += ` ${count(inView)} are in this view.`;
  grid.draw(squares, describe, caption);
}

// The contraction of the picked cell: a row for each piece, with its range along each summed axis.
function drawParts(cellPieces, racers) {
  const parts = byId("parts");
  parts.replaceChildren();
  const table = add(parts, "table");
  const heading = add(table, "tr");
  const titles = contracted.map(axis => `${axes[axis].name} = 0..${axes[axis].extent}`);
  for (const textContent of ["who", ...titles, "terms"]) add(heading, "th", { textContent });
  // A unit that only repeats another has no piece of its own.
  const repeaters = racers.filter(name => !cellPieces.some(piece => ownerNames[piece.owner] === name));
  const rows = cellPieces.map(piece => ({ name: ownerNames[piece.owner], piece }));
  if (cellPieces.length > 0) rows.push(...repeaters.map(name => ({ name, piece: cellPieces[0] })));
  for (const { name, piece } of rows.slice(0, MOST.parts)) {
    const row = add(table, "tr", { className: "part" });
    add(row, "td", { textContent: name, className: racers.includes(name) ? "racer" : "" });
    for (const axis of contracted) {
      const track = add(row, "td", { className: "track", style: `width: ${100 / contracted.length}%` });
      const percent = length => `${100 * length / axes[axis].hull}%`;
      const place = `left: ${percent(piece.first[axis])}; width: ${percent(piece.end[axis] - piece.first[axis])}`;
      add(track, "i", { style: `${place}; background: ${colour(piece.owner)}` });
      add(track, "span", { textContent: `${piece.first[axis]}..${piece.end[axis]}` });
    }
    add(row, "td", { textContent: count(termsOf(piece)) });
  }
  if (rows.length === 0) parts.replaceChildren("Nothing computes this cell.");
  if (rows.length > MOST.parts) add(parts, "p", { textContent: `and ${count(rows.length - MOST.parts)} more parts` });
}

function drawAnswer(cellPieces) {
  const judged = judgementOf(picked);
  const heading = byId("cell");
  heading.replaceChildren(`${cellName(picked)} `);
  if (judged?.kinds.length > 0) {
    const race = judged.racers.length > 0 ? `, between ${judged.racers.join(" and ")}` : "";
    add(heading, "span", { className: "fault", textContent: `is wrong: ${judged.kinds.join(", ")}${race} ` });
  }
  const owners = new Set(cellPieces.map(piece => piece.owner)).size;
  const facts = [pointName(picked), `${count(owners)} ${owners === 1 ? "owner" : "owners"}`];
  if (kept.some((axis, at) => picked[at] >= axes[axis].extent)) facts.push("past the end of the space");
  if (judged === null) facts.push("not judged on this page");
  add(heading, "small", { textContent: facts.filter(fact => fact !== "").join("; ") });
  drawParts(cellPieces, judged?.racers ?? []);

  const index = indexOf(picked);
  const isInBuffer = index.every((at, dim) => at >= 0 && at < data.out.shape[dim]);
  const elsewhere = `This page has no table of this cell's values. To list them:\n\n  ${command("explain", index)}`;
  byId("terms").textContent = data.terms[picked] ?? (isInBuffer ? elsewhere : "This point is outside the output's buffer.");
  byId("index").value = index.join(", ");
}

// What the page leaves out, and then any `complaint` about the reader's last request.
function drawNotice(complaint) {
  const lines = [];
  if (outDims.some(dim => dim.end - dim.first < dim.hull)) {
    const covered = pointName(outDims.map(dim => `${dim.first}..${dim.end}`));
    lines.push(`The schedule is too long for one page, which covers only ${covered}. Type any index to see how to reach it.`);
  }
  const cells = product(outDims.map(dim => dim.end - dim.first));
  const judged = Object.keys(data.judged).length;
  if (!data.othersAreRight && judged < cells) {
    lines.push(`Only ${count(judged)} of ${count(cells)} cells were judged, so an unmarked one may be wrong too.`);
  }
  byId("notice").textContent = [...lines, complaint].join("\n").trim();
}

const isCovered = cell => outDims.every((dim, at) => cell[at] >= dim.first && cell[at] < dim.end);

function pick(cell) {
  picked = cell;
  const cellPieces = piecesOf(cell);
  outGrid.reveal(cell);
  drawOutput();
  inputGrids.forEach((_, number) => drawInput(number, cellPieces, true));
  drawAnswer(cellPieces);
  drawNotice("");
}

byId("pick").onsubmit = event => {
  event.preventDefault();
  const index = byId("index").value.replace(/^\s*out/, "").split(/[\s,[\]()]+/).filter(part => part !== "").map(Number);
  const { shape } = data.out;
  if (index.length !== shape.length || !index.every((at, dim) => Number.isInteger(at) && at >= 0 && at < shape[dim])) {
    return drawNotice(`There is no such cell in an output of shape [${shape.join(", ")}].`);
  }
  const cell = cellAt(index);
  if (cell === null) return drawNotice(`No point of the schedule reaches out[${index.join(", ")}].`);
  if (!isCovered(cell)) return drawNotice(`For a page around that cell: ${command("show", index)} --html FILE`);
  outGrid.zoomTo(cell, Infinity);
  pick(cell);
  byId("index").blur();
};

document.onkeydown = event => {
  const { down, across } = outGrid;
  const move = { ArrowLeft: [across, -1], ArrowRight: [across, 1], ArrowUp: [down, -1], ArrowDown: [down, 1] }[event.key];
  if (!move || event.altKey || event.target.matches?.("input, select")) return;
  event.preventDefault();
  const [along, by] = move;
  const cell = outGrid.dims.map((dim, at) => picked[at] + (dim === along ? by : 0));
  if (isCovered(cell)) pick(cell);
};

document.title = `${data.title} · tilecheck`;
for (const id of ["title", "source"]) byId(id).textContent = data[id];
byId("lint").textContent = data.lint || "the schedule equals the definition";
Object.assign(byId("verdict"),
  data.kinds.length > 0 ? { className: "fault", textContent: `the schedule is wrong: ${data.kinds.join(", ")}` }
  : data.undecided ? { className: "unproved", textContent: "the schedule is not proved right" }
  : { textContent: "the schedule equals the definition" });
pick(data.start);
