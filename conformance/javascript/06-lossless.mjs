// Chapter 6: the lossless profile, which also holds every file's alpha.

import { bit_length, clamp, divide, must, repeat } from "./01-conventions.mjs";
import { Stream, table_from_weights } from "./03-entropy-coding.mjs";

// 6.1 Layout

/** The plane of each channel, by the number of planes. */
const PLANE_OF_CHANNEL = { 1: [0], 3: [1, 0, 2] };

/** Returns the samples of a colour or alpha part, pixel by pixel. */
export function decode_lossless(fields, { width, height, depth, colours }) {
  const peak = 2 ** depth - 1;
  fields.clause = "6.1";
  const planes = fields.u8("planes");
  must(planes === 1 || planes === colours, "6.1", "planes must be 1 or colours");
  const tile_width = fields.varint("tile_width", Math.min(width, 32), width);
  const tile_height = fields.varint("tile_height", Math.min(height, 32), height);
  must(tile_width * tile_height <= 2 ** 20, "6.1", "a tile must have at most 2^20 pixels");
  const levels = read_levels(fields, peak);
  fields.clause = "6.1";
  const across = Math.ceil(width / tile_width);
  const tile_sizes = repeat(across * Math.ceil(height / tile_height), () => fields.varint("tile_size"));
  const tiles = tile_sizes.map((tile_size) => fields.piece("a tile", tile_size, "6.3"));
  fields.end("the part");

  const samples = new Uint16Array(height * width * colours);
  tiles.forEach((tile_fields, i) => {
    const top = divide(i, across) * tile_height;
    const left = (i % across) * tile_width;
    const rows = Math.min(tile_height, height - top);
    const columns = Math.min(tile_width, width - left);
    const values = read_tile(tile_fields, { rows, columns, planes, depth, peak });
    for (let c = 0; c < colours; c++) {
      values[PLANE_OF_CHANNEL[planes][c % planes]].forEach((value, pixel) => {
        const sample = levels.length === 0 ? value : levels[Math.min(value, levels.length - 1)];
        samples[((top + divide(pixel, columns)) * width + left + (pixel % columns)) * colours + c] = sample;
      });
    }
  });
  return samples;
}

// 6.2 Levels

function read_levels(fields, peak) {
  const levels = [];
  let level = -1;
  fields.clause = "6.2";
  for (let level_runs = fields.varint("level_runs"); level_runs > 0; level_runs--) {
    const level_step = fields.varint("level_step", 1);
    for (let level_count = fields.varint("level_count", 1); level_count > 0; level_count--) {
      level += level_step;
      must(level <= peak, "6.2", "a level must be at most peak");
      levels.push(level);
    }
  }
  return levels;
}

// 6.3 Tiles

/** Returns `values[plane][y * columns + x]`. */
function read_tile(fields, tile) {
  const values = repeat(tile.planes, () => new Uint16Array(tile.rows * tile.columns));
  const mode = fields.u8("mode", 0, 3);
  [read_flat, read_stored, read_linear, read_drawn][mode](fields, tile, values);
  fields.end("the tile");
  return values;
}

function read_flat(fields, { planes, depth }, values) {
  for (const p of PLANE_OF_CHANNEL[planes]) values[p].fill(fields.unsigned(depth / 8, "values"));
}

function read_stored(fields, { rows, columns, planes, depth }, values) {
  for (let pixel = 0; pixel < rows * columns; pixel++) {
    for (const p of PLANE_OF_CHANNEL[planes]) values[p][pixel] = fields.unsigned(depth / 8, "values");
  }
}

// 6.4 Tables

/** Returns `tables[group][context]`. */
function read_tables(fields, groups) {
  fields.clause = "6.4";
  return repeat(groups, () => fields.u32("new_table")).map((new_table) => {
    must(new_table & 1, "6.4", "bit 0 of new_table must be 1");
    let table;
    return repeat(32, (context) => {
      if ((new_table >>> context) & 1) table = read_table(fields);
      return table;
    });
  });
}

function read_table(fields) {
  const shares = fields.bytes("shares", fields.u8("token_count", 1, 64));
  must(shares.at(-1) !== 0, "6.4", "the last share must not be 0");
  const amounts = Array.from(shares, (s) => (s < 8 ? s : (8 + (s % 8)) * 2 ** ((s >> 3) - 1)));
  return table_from_weights(12, amounts);
}

// 6.5 Numbers

/** Reads the raw bits that go with `token`, for item `i` of a wave, and returns the number. */
function finish_number(stream, token, i) {
  if (token < 16) return token;
  const n = (token >> 2) - 2;
  return ((4 + (token % 4)) << n) + stream.read_bits(n, i);
}

const unfold = (number) => (number & 1 ? -((number + 1) >> 1) : number >> 1);

// 6.6 Linear tiles

function read_linear(fields, { rows, columns, planes, peak }, values) {
  const states = fields.u8("states", 1, 64);
  const weights = repeat(planes, (p) => repeat(6 * p + 5, () => fields.i8("weights")));
  const tables = read_tables(fields, planes);
  const stream = new Stream(fields, states);
  const numbers = repeat(planes, () => new Uint16Array(rows * columns));

  const first_row = (t) => Math.max(0, (t - columns + 2) >> 1);
  const last_row = (t) => Math.min(rows - 1, t >> 1);

  /** The index of the pixel at `x`, `y` or of its replacement, or -1 if the wave is empty. */
  function locate(x, y) {
    const t = x + 2 * y;
    if (first_row(t) > last_row(t)) return -1;
    const row = clamp(y, first_row(t), last_row(t));
    return row * columns + t - 2 * row;
  }

  for (let t = 0; t < columns + 2 * rows - 2; t++) {
    const wave = [];
    for (let y = first_row(t); y <= last_row(t); y++) {
      const x = t - 2 * y;
      const [N, W, NW] = [locate(x, y - 1), locate(x - 1, y), locate(x - 1, y - 1)];
      const [NE, WW, NN] = [locate(x + 1, y - 1), locate(x - 2, y), locate(x, y - 2)];
      wave.push({ here: y * columns + x, N, W, NW, NE, WW, NN });
    }
    for (let p = 0; p < planes; p++) {
      const tokens = wave.map((pixel, i) =>
        stream.read_symbol(tables[p][linear_context(numbers, p, pixel)], i),
      );
      wave.forEach((pixel, i) => {
        const number = finish_number(stream, tokens[i], i);
        numbers[p][pixel.here] = number;
        values[p][pixel.here] = linear_value(values, p, pixel, weights[p], number, peak);
      });
    }
  }
  stream.end();
}

const at = (plane, index) => (index < 0 ? 0 : plane[index]);

function linear_context(numbers, p, { here, N, W, NW, NE, WW, NN }) {
  const own = numbers[p];
  let a = 1 + 2 * at(own, N) + 2 * at(own, W) + at(own, NW) + at(own, NE) + at(own, WW) + at(own, NN);
  for (let q = 0; q < p; q++) a += numbers[q][here];
  const e = bit_length(a) - 1;
  return Math.min(2 * e + (((2 * a) >> e) & 1), 31);
}

function linear_value(values, p, { here, N, W, NW, NE, WW, NN }, w, number, peak) {
  let total = 32;
  for (let q = 0; q <= p; q++) {
    const rise = (index) => at(values[q], index) - at(values[q], N);
    total += w[6 * q] * rise(W) + w[6 * q + 1] * rise(NW) + w[6 * q + 2] * rise(NE);
    total += w[6 * q + 3] * rise(WW) + w[6 * q + 4] * rise(NN);
    if (q < p) total += w[6 * q + 5] * rise(here);
  }
  const prediction = clamp(at(values[p], N) + (total >> 6), 0, peak);
  const sign = 1 - 2 * ((total >> 5) & 1);
  return (prediction + sign * unfold(number)) & peak;
}

// 6.7 Drawn tiles. A pixel is held as the one number `v`, of up to 48 bits, so `===` compares pixels.

const mix = (key, v) => Math.imul((key + v) % 2 ** 32, 0x9e3779b1) >>> 0;

const median = (a, b, c) => clamp(c, Math.min(a, b), Math.max(a, b));

function read_drawn(fields, tile, values) {
  const { rows, columns, planes, depth, peak } = tile;
  const tables = read_tables(fields, planes + 1);
  const stream = new Stream(fields, 1);
  const read = (group, context) => finish_number(stream, stream.read_symbol(tables[group][context]), 0);
  const [patterns, palette] = repeat(2, () => ({
    known_key: new Uint32Array(2 ** 14),
    recalled: new Float64Array(2 ** 14),
  }));
  // What a value of 1 in each plane adds to `v`.
  const units = repeat(planes, (p) => 2 ** (depth * PLANE_OF_CHANNEL[planes].indexOf(p)));
  const value_of = (pixel, p) => (p < 0 ? 0 : divide(pixel, units[p]) & peak);
  let source = 0;
  let calm_count = null;

  function read_pixel(N, W, NW, NE, WW, NN) {
    const calm = N === W && N === NW && N === NE;
    if (calm) {
      calm_count ??= read(0, 31);
      if (calm_count > 0) {
        calm_count -= 1;
        return N;
      }
      calm_count = null;
    }
    const key = [NN, WW, NE, NW, W, N].reduce(mix, 0);
    const recalled = patterns.recalled[key >>> 18];
    let context;
    if (calm) {
      context = 15;
    } else if (patterns.known_key[key >>> 18] === key) {
      context = 16 + (source === 0) + 2 * (recalled === W) + 4 * (recalled === N) + 8 * (W === N);
    } else {
      context = (W === NW) + 2 * (N === NW) + 4 * (N === NE) + 8 * (source >= 4);
    }
    source = read(planes, context);
    const pixel = source < 4 ? [recalled, W, N, NE][source] : read_new_pixel([N, W, NW, NE]);
    patterns.known_key[key >>> 18] = key;
    patterns.recalled[key >>> 18] = pixel;
    return pixel;
  }

  function read_new_pixel(neighbours) {
    let pixel = 0;
    let palette_key = 0;
    for (let p = 0; p < planes; p++) {
      const [n, w, nw, ne] = neighbours.map(
        (neighbour) => value_of(neighbour, p) - value_of(neighbour, p - 1),
      );
      let prediction = (value_of(pixel, p - 1) + median(n, w, n + w - nw)) & peak;
      let context = Math.min(bit_length(Math.abs(n - nw) + Math.abs(w - nw) + Math.abs(n - ne)), 15);
      const entry = palette_key >>> 18;
      if (p > 0 && palette.known_key[entry] === palette_key) {
        context = 16 + 8 * (palette.recalled[entry] === prediction) + (context >> 1);
        prediction = palette.recalled[entry];
      }
      const value = (prediction + unfold(read(p, context))) & peak;
      if (p > 0) {
        palette.known_key[entry] = palette_key;
        palette.recalled[entry] = value;
      }
      palette_key = mix(palette_key, value + 1);
      pixel += value * units[p];
    }
    return pixel;
  }

  const pixels = new Float64Array(rows * columns);
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      const here = y * columns + x;
      const above = here - columns;
      const W = x > 0 ? pixels[here - 1] : y > 0 ? pixels[above] : 0;
      const N = y > 0 ? pixels[above] : W;
      const NW = y > 0 && x > 0 ? pixels[above - 1] : N;
      const NE = y > 0 && x < columns - 1 ? pixels[above + 1] : N;
      const WW = x > 1 ? pixels[here - 2] : W;
      const NN = y > 1 ? pixels[above - columns] : N;
      pixels[here] = read_pixel(N, W, NW, NE, WW, NN);
      for (let p = 0; p < planes; p++) values[p][here] = value_of(pixels[here], p);
    }
  }
  stream.end();
}
