// A grid: a slice through an array, two of its dimensions drawn as squares. It can be zoomed, and
// knows nothing of what the squares mean.

// The most squares along a side, and the room for them in pixels.
const SIDE = 64;
const ROOM = { down: 290, across: 340 };

function add(parent, tag, properties = {}) {
  return Object.assign(parent.appendChild(document.createElement(tag)), properties);
}

// Stands in for a dimension that an array of low rank lacks.
const NO_DIM = { label: "", first: 0, end: 1 };

class Grid {
  // Each of `dims` has a `label`, its positions `first` up to `end`, and whether it `isImage`.
  // `changed(grid)` is called when the reader changes the view.
  constructor(name, shape, dims, changed) {
    this.dims = dims.map(dim => ({ ...dim, from: dim.first, to: dim.end, index: Math.max(dim.first, 0) }));
    this.changed = () => changed(this);
    const image = this.dims.filter(dim => dim.isImage);
    const long = this.dims.filter(dim => dim.end - dim.first > 1);
    const drawn = [image, long].find(dims => dims.length >= 2) ?? (long.length === 1 && this.dims.length > 2 ? long : this.dims);
    this.across = drawn.at(-1) ?? { ...NO_DIM, from: 0, to: 1 };
    this.down = drawn.at(-2) ?? { ...NO_DIM, from: 0, to: 1 };

    this.section = add(document.getElementById("grids"), "section", { id: name });
    add(add(this.section, "h2", { textContent: `${name} ` }), "small", { textContent: `[${shape.join(", ")}]` });
    this.controls = add(this.section, "div", { className: "controls" });
    this.frame = add(this.section, "div", { className: "frame" });
    this.caption = add(this.section, "p", { className: "caption" });
    this.drawControls();
  }

  get others() {
    return this.dims.filter(dim => dim !== this.down && dim !== this.across);
  }

  // The positions in one square along a drawn dimension: a power of two, to line up with tiles.
  step(dim) {
    let step = 1;
    while (dim.to - dim.from > step * SIDE) step *= 2;
    return step;
  }

  get isExact() {
    return this.step(this.down) === 1 && this.step(this.across) === 1;
  }

  drawControls() {
    this.controls.replaceChildren();
    for (const side of ["down", "across"].filter(side => this.dims.includes(this[side]))) {
      const label = add(this.controls, "label", { textContent: `${side} ` });
      if (this.dims.length <= 2) {
        add(label, "b", { textContent: this[side].label });
        continue;
      }
      const select = add(label, "select", { name: side });
      for (const dim of this.dims) add(select, "option", { textContent: dim.label, selected: dim === this[side] });
      select.onchange = () => {
        const other = side === "down" ? "across" : "down";
        const chosen = this.dims[select.selectedIndex];
        if (chosen === this[other]) this[other] = this[side];
        this[side] = chosen;
        this.drawControls();
        this.changed();
      };
    }
    for (const dim of this.others) {
      const label = add(this.controls, "label", { textContent: `${dim.label} = ` });
      dim.field = add(label, "input", { type: "number", min: dim.first, max: dim.end - 1, value: dim.index });
      dim.field.onchange = () => {
        dim.index = Math.min(dim.end - 1, Math.max(dim.first, Math.round(Number(dim.field.value))));
        this.changed();
      };
    }
    for (const [textContent, title, factor] of [["+", "zoom in", 1 / 4], ["−", "zoom out", 4]]) {
      add(this.controls, "button", { textContent, title }).onclick = () => {
        for (const dim of [this.down, this.across]) this.show(dim, dim.index ?? 0, Math.max(8, (dim.to - dim.from) * factor));
        this.changed();
      };
    }
  }

  // Shows about `length` positions of a dimension, around `centre`.
  show(dim, centre, length) {
    const shown = Math.min(Math.ceil(length), dim.end - dim.first);
    dim.from = Math.max(dim.first, Math.min(dim.end - shown, centre - Math.floor(shown / 2)));
    dim.to = dim.from + shown;
  }

  // Moves the slice and the view, without zooming, until they hold `position`.
  reveal(position) {
    this.dims.forEach((dim, at) => {
      dim.index = position[at];
      if (dim.index < dim.from || dim.index >= dim.to) this.show(dim, dim.index, dim.to - dim.from);
    });
  }

  // Zooms in on `position`, by `factor`, but no further than squares of one cell.
  zoomTo(position, factor) {
    this.reveal(position);
    for (const dim of [this.down, this.across].filter(dim => this.step(dim) > 1)) {
      this.show(dim, dim.index, Math.max(SIDE / 2, (dim.to - dim.from) / factor));
    }
  }

  // The squares of the view, row by row. Each holds the positions `first` up to `end`.
  layOut() {
    const starts = dim => range(0, Math.ceil((dim.to - dim.from) / this.step(dim))).map(at => dim.from + at * this.step(dim));
    this.rows = starts(this.down);
    this.columns = starts(this.across);
    // A position's weight in the number of its square is 0 along a dimension that is not drawn.
    this.layout = this.dims.map(dim => {
      const weight = dim === this.down ? this.columns.length : Number(dim === this.across);
      return weight ? { from: dim.from, to: dim.to, step: this.step(dim), weight } : { from: dim.index, to: dim.index + 1, step: 1, weight };
    });
    return this.rows.flatMap(row => this.columns.map(column => {
      const first = this.dims.map(dim => dim === this.down ? row : dim === this.across ? column : dim.index);
      const end = this.layout.map(({ to, step }, at) => Math.min(to, first[at] + step));
      return { first, end, owners: new Map(), classes: new Set() };
    }));
  }

  // The number of the square that holds a position, or -1.
  squareAt(position) {
    let square = 0;
    for (let at = 0; at < this.layout.length; at++) {
      const { from, to, step, weight } = this.layout[at];
      if (position[at] < from || position[at] >= to) return -1;
      square += Math.floor((position[at] - from) / step) * weight;
    }
    return square;
  }

  // The numbers of the squares that the box from `first` up to `end` meets.
  squaresIn(first, end) {
    let squares = [0];
    for (let at = 0; at < this.layout.length && squares.length > 0; at++) {
      const { from, to, step, weight } = this.layout[at];
      const least = Math.max(first[at], from) - from;
      const most = Math.min(end[at], to) - from;
      if (least >= most) return [];
      const along = range(Math.floor(least / step), Math.ceil(most / step));
      squares = squares.flatMap(square => along.map(index => square + index * weight));
    }
    return squares;
  }

  // `describe(square)` gives the properties of each square's element.
  draw(squares, describe, caption) {
    const side = Math.min(28, Math.floor(2 * Math.min(ROOM.down / this.rows.length, ROOM.across / this.columns.length)) / 2);
    const box = document.createElement("div");
    box.className = this.isExact ? "squares" : "squares zoomable";
    box.style = `grid-template-columns: repeat(${this.columns.length}, auto); --side: ${side}px; --gap: ${side > 7 ? 1 : 0}px`;
    for (const square of squares) {
      const element = add(box, "div", describe(square));
      element.className = ["square", ...square.classes].join(" ");
      if (square.classes.has("wrong") && side > 9) element.textContent = "×";
    }
    this.frame.replaceChildren(box);
    this.drawTicks("down", this.rows, side, 14, at => `top: ${16 + (at + .5) * side - 6}px`);
    const widest = Math.max(...this.columns.map(start => String(start).length));
    this.drawTicks("across", this.columns, side, 8 + 7 * widest, at => `left: ${44 + at * side + Math.max(0, side / 2 - 4)}px`);
    for (const dim of this.others) dim.field.value = dim.index;

    const notes = [caption];
    if (!this.isExact) notes.push(`A square sums up ${this.step(this.down)} × ${this.step(this.across)} cells; click to zoom.`);
    const zoomed = [this.down, this.across].filter(dim => dim.to - dim.from < dim.end - dim.first);
    if (zoomed.length > 0) notes.push(`Zoomed to ${zoomed.map(dim => `${dim.label} = ${dim.from}..${dim.to}`).join(", ")}.`);
    this.caption.textContent = notes.join(" ").trim();
  }

  // Labels every so many squares, at least `apart` pixels apart, and 0 among them if it is drawn.
  drawTicks(direction, starts, side, apart, place) {
    if (!this.dims.includes(this[direction])) return;
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(apart / side)));
    const zero = Math.max(0, starts.indexOf(0));
    starts.forEach((start, at) => {
      if ((at - zero) % every === 0) add(this.frame, "span", { className: `tick ${direction}`, textContent: start, style: place(at) });
    });
  }
}
