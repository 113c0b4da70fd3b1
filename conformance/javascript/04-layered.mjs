// Chapter 4: the layered profile.

import { Fields, clamp, divide, must, repeat, supported } from "./01-conventions.mjs";
import { read_checksum } from "./02-container.mjs";
import { Stream, table_from_weights } from "./03-entropy-coding.mjs";

/** Returns the colour samples, pixel by pixel. `book_file` is the bytes of book-1.bkb. Follows clause 4.12. */
export function decode_layered(file, book_file) {
  const settings = read_colour_part(file.parts.colour, file);
  const book = read_book(file.parts, book_file);
  let coarser = null;
  for (const layout of settings.layouts) {
    const layer = new Layer(layout, settings.steps[layout.n], coarser);
    for (const tile of layout.tiles) read_section(tile, layer, book, coarser);
    coarser = layer;
  }
  return make_pixels(coarser, settings, file);
}

// 4.2 The colour part

function read_colour_part(fields, file) {
  const { colours, depth } = file;
  fields.clause = "4.2";
  const book = fields.varint("book");
  supported(book === 1, "4.2", `book ${book}`);
  const layers = fields.u8("layers", 1, 8);
  const tile_bits = fields.u8("tile_bits", 3, 7);
  const low = depth === 16 ? fields.u16("low") : 0;
  const high = depth === 16 ? fields.u16("high", low) : 255;
  const mean = repeat(colours, () => fields.unsigned(depth / 8, "mean"));
  const matrix = repeat(colours, () => repeat(colours, () => fields.i8("matrix", -127, 127)));
  const step = fields.u16("step");
  const layer_scale = repeat(layers, () => fields.u8("layer_scale"));
  const plane_scale = repeat(colours, () => fields.u8("plane_scale"));
  fields.u8("true_layers");
  const layouts = repeat(layers, (i) => read_layout(fields, layers - 1 - i, tile_bits, file));
  for (const tile of layouts.flatMap((layout) => layout.tiles)) {
    tile.states = [1, 4, 8, 16][tile.section % 4];
    tile.fields = fields.piece("a section", 2 * divide(tile.section, 4));
  }
  fields.end("the colour part");
  const steps = repeat(layers, (n) =>
    repeat(colours, (p) => clamp((step * layer_scale[n] * plane_scale[p]) >>> (10 + n), 1, 32767)),
  );
  return { low, high, mean, matrix, steps, layouts };
}

// 4.3 Layers and tiles

/** Layer `n`'s size in blocks, and its tiles, each with its `section` field. */
function read_layout(fields, n, tile_bits, { width, height }) {
  const rows = Math.ceil(height / (4 << n));
  const columns = Math.ceil(width / (4 << n));
  const side = 1 << tile_bits;
  const tiles = [];
  for (let top = 0; top < rows; top += side) {
    for (let left = 0; left < columns; left += side) {
      const bottom = Math.min(top + side, rows);
      const right = Math.min(left + side, columns);
      tiles.push({ top, left, bottom, right, section: fields.varint("section") });
    }
  }
  return { n, rows, columns, tiles };
}

/** Every plane's picture (4.10) and its blocks' summaries (4.8). Both are stored row by row. */
class Layer {
  constructor({ n, rows, columns }, steps, coarser) {
    Object.assign(this, { n, columns, steps, height: 4 * rows, width: 4 * columns });
    const per_block = () => new Int8Array(rows * columns);
    this.summaries = steps.map(() => ({ activity: per_block(), dx: per_block(), dy: per_block() }));
    this.pictures = steps.map((_, p) =>
      coarser ? double_picture(coarser, p, this) : new Int16Array(this.height * this.width),
    );
  }
}

// 4.4 Books

function read_book(parts, book_file) {
  const standard = read_book_file(book_file);
  const families = read_shapes(parts.shapes ?? standard.shapes);
  return { families, ...read_frequencies(parts.frequencies ?? standard.frequencies, families) };
}

function read_book_file(data) {
  try {
    const fields = new Fields(data, "4.4");
    must(fields.u32("signature") === 0x424b4289, "4.4", "the signature must be that of a book");
    fields.u8("version", 1, 1);
    const [shapes, frequencies] = repeat(2, () => fields.piece("a part", fields.varint("part_size")));
    read_checksum(fields);
    return { shapes, frequencies };
  } catch (error) {
    // Not a Refusal, because the picture is not at fault.
    throw new Error(`the standard book is damaged: ${error.message}`);
  }
}

// 4.5 Shapes

function read_shapes(fields) {
  fields.clause = "4.5";
  const families = repeat(16, () => ({
    last_member: fields.u8("last_member"),
    family_dx: fields.i8("family_dx", -16, 16),
    family_dy: fields.i8("family_dy", -16, 16),
  }));
  const read_shape = () => repeat(8, () => repeat(8, () => fields.i8("shape", -127, 127)));
  for (const family of families) family.shapes = repeat(family.last_member + 1, read_shape);
  fields.end("the shapes part");
  return families;
}

function atom_sample(shape, symmetry, y, x) {
  const u = symmetry & 1 ? 7 - x : x;
  const v = symmetry & 2 ? 7 - y : y;
  return symmetry & 4 ? shape[u][v] : shape[v][u];
}

function atom_direction({ family_dx, family_dy }, symmetry) {
  const mirrored_once = (symmetry & 3) === 1 || (symmetry & 3) === 2;
  return { atom_dx: symmetry & 4 ? -family_dx : family_dx, atom_dy: mirrored_once ? -family_dy : family_dy };
}

// 4.6 Frequencies

function read_frequencies(fields, families) {
  fields.clause = "4.6";
  const read_table = (symbols) => {
    const weights = Array.from(fields.bytes("a table", symbols), (code) => (16 + (code & 15)) << (code >> 4));
    return table_from_weights(11, weights);
  };
  const number_table = repeat(6, () => repeat(160, () => read_table(16)));
  const kind_table = repeat(132, () => read_table(128));
  const member_table = repeat(16, () => families.map((family) => read_table(family.shapes.length)));
  fields.end("the frequencies part");
  return { number_table, kind_table, member_table };
}

// 4.7 Lists and numbers

const least_number = [0, 1, 2, 3, 4, 5, 7, 11, 19, 35, 67, 131, 259, 515, 1027, 2051];
const extra_bits = [0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
const gain_class = [0, 0, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3];

const number_symbol = (a) => least_number.findLastIndex((least) => least <= a);

function read_numbers(stream, table, count) {
  const symbols = repeat(count, (i) => stream.read_symbol(table, i));
  return symbols.map((symbol, i) => least_number[symbol] + stream.read_bits(extra_bits[symbol], i));
}

// 4.8 Contexts

const LEVEL_THRESHOLDS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192];

function add_to_summary(summaries, index, slot, size, { atom_dx, atom_dy }) {
  summaries.activity[index] = Math.min(summaries.activity[index] + size, 63);
  if (slot === 0) {
    summaries.dx[index] = Math.min(size, 3) * atom_dx;
    summaries.dy[index] = Math.min(size, 3) * atom_dy;
  }
}

function surroundings(layer, coarser, tile, p, row, column) {
  const total = { activity: 0, dx: 0, dy: 0 };
  const add = (summaries, index, activity_weight, direction_weight) => {
    total.activity += Math.floor(activity_weight * summaries.activity[index]);
    total.dx += direction_weight * summaries.dx[index];
    total.dy += direction_weight * summaries.dy[index];
  };
  // The block itself is among these nine, but it has no tokens yet.
  for (let y = Math.max(row - 1, tile.top); y < Math.min(row + 2, tile.bottom); y++) {
    for (let x = Math.max(column - 1, tile.left); x < Math.min(column + 2, tile.right); x++) {
      const weight = y === row || x === column ? 2 : 1;
      add(layer.summaries[p], y * layer.columns + x, weight, weight);
    }
  }
  if (coarser) add(coarser.summaries[p], (row >> 1) * coarser.columns + (column >> 1), 2, 2);
  if (p > 0) add(layer.summaries[0], row * layer.columns + column, 1 / 4, 3);
  if (p > 1) add(layer.summaries[1], row * layer.columns + column, 2, 3);
  return total;
}

function level_and_direction({ activity, dx, dy }) {
  const level = LEVEL_THRESHOLDS.findLastIndex((threshold) => threshold <= activity) + 1;
  const x = Math.abs(dx);
  const y = Math.abs(dy);
  if (level === 0 || x + y < 24) return { level, direction: 0 };
  const slope = (4 * y > x) + (y > x) + (y > 4 * x);
  return { level, direction: 1 + slope + 4 * (dx < 0) + 8 * (dy < 0) + 16 * (x + y >= 80) };
}

// 4.9 Tokens

const PHASE_ROW = [0, 1, 0, 1];
const PHASE_COLUMN = [0, 1, 1, 0];

function read_section(tile, layer, book, coarser) {
  if (tile.fields.left === 0) return;
  const stream = new Stream(tile.fields, tile.states);
  for (let p = 0; p < layer.pictures.length; p++) {
    const tables = book.number_table[3 * (p > 0) + Math.min(layer.n, 2)];
    for (let phase = 0; phase < 4; phase++) {
      const awake = [];
      const asleep = [];
      for (let row = tile.top + PHASE_ROW[phase]; row < tile.bottom; row += 2) {
        for (let column = tile.left + PHASE_COLUMN[phase]; column < tile.right; column += 2) {
          const { level, direction } = level_and_direction(
            surroundings(layer, coarser, tile, p, row, column),
          );
          (level > 0 ? awake : asleep).push({
            row,
            column,
            level,
            direction,
            gain_table: 16 * phase + level,
          });
        }
      }
      read_tokens(stream, book, tables, awake.concat(read_woken(stream, tables, asleep)), layer, p);
    }
  }
  stream.end();
}

function read_woken(stream, tables, asleep) {
  const sleepers = asleep.length;
  if (sleepers === 0) return [];
  const [wake_count] = read_numbers(stream, tables[128 + number_symbol(sleepers)], 1);
  if (wake_count === 0) return [];
  must(wake_count <= sleepers, "4.9", "wake_count must be at most sleepers");
  const gaps = read_numbers(stream, tables[144 + number_symbol(divide(sleepers, wake_count))], wake_count);
  let index = -1;
  return gaps.map((gap) => {
    index += gap + 1;
    must(index < sleepers, "4.9", "the gaps must stay within the blocks that are asleep");
    return asleep[index];
  });
}

function read_tokens(stream, book, tables, blocks, layer, p) {
  for (let slot = 0; slot < 24; slot++) {
    blocks.forEach((block, i) => (block.symbol = stream.read_symbol(tables[block.gain_table], i)));
    blocks = blocks.filter((block) => block.symbol > 0);
    const kinds = blocks.map(({ symbol, direction }, i) =>
      stream.read_symbol(book.kind_table[33 * (2 * (slot > 0) + (symbol > 1)) + direction], i),
    );
    const members = blocks.map(({ symbol }, i) => {
      const context = 8 * (layer.n > 0) + 4 * (slot > 0) + gain_class[symbol];
      return stream.read_symbol(book.member_table[context][kinds[i] >> 3], i);
    });
    const bits = blocks.map(({ symbol }, i) => stream.read_bits(1 + extra_bits[symbol], i));
    blocks.forEach((block, i) => {
      const family = book.families[kinds[i] >> 3];
      const symmetry = kinds[i] & 7;
      const size = least_number[block.symbol] + (bits[i] >> 1);
      const index = block.row * layer.columns + block.column;
      add_to_summary(layer.summaries[p], index, slot, size, atom_direction(family, symmetry));
      add_token(layer, p, block, { shape: family.shapes[members[i]], symmetry, size, negative: bits[i] & 1 });
      block.gain_table = 64 + 4 * block.symbol + (block.level >> 2);
    });
  }
}

// 4.10 A layer's picture. Storing a number in an Int16Array wraps it.

const wrap = (a) => (a << 16) >> 16;
const scale = (sample, weight) => (sample * weight + 64) >> 7;

/** `b[j]`, where `b` is the double of the `length` samples `a[start]`, `a[start + stride]` and so on. */
function doubled_sample(a, start, stride, length, j) {
  const i = j >> 1;
  const toward = j & 1 ? 1 : -1;
  const at = (k) => a[start + stride * clamp(i + k * toward, 0, length - 1)];
  return scale(at(-1), -12) + scale(at(0), 113) + scale(at(1), 32) + scale(at(2), -5);
}

function double_picture(coarser, p, { height, width }) {
  const picture = new Int16Array(height * width);
  const line = new Int16Array(coarser.width);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < coarser.width; x++) {
      line[x] = doubled_sample(coarser.pictures[p], x, coarser.width, coarser.height, y);
    }
    for (let x = 0; x < width; x++) picture[y * width + x] = doubled_sample(line, 0, 1, coarser.width, x);
  }
  return picture;
}

function add_token({ pictures, steps, height, width }, p, block, { shape, symmetry, size, negative }) {
  const amplitude = Math.min(((2 * size + 1) * steps[p]) >> 1, 32767) * (negative ? -1 : 1);
  for (let y = 0; y < 8; y++) {
    for (let x = 0; x < 8; x++) {
      const row = 4 * block.row - 2 + y;
      const column = 4 * block.column - 2 + x;
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      pictures[p][row * width + column] += scale(amplitude, atom_sample(shape, symmetry, y, x));
    }
  }
}

// 4.11 Pixels

function make_pixels(layer, { low, high, mean, matrix }, { width, height, colours }) {
  const samples = new Uint16Array(height * width * colours);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      for (let c = 0; c < colours; c++) {
        let mixed = 0;
        for (let p = 0; p < colours; p++)
          mixed += scale(layer.pictures[p][y * layer.width + x], matrix[p][c]);
        const value = mean[c] + ((wrap(mixed) * (high - low + 1) + 2048) >> 12);
        samples[(y * width + x) * colours + c] = clamp(value, low, high);
      }
    }
  }
  return samples;
}
