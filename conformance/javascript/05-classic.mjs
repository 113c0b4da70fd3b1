// Chapter 5: the classic profile.

import { bit_length, clamp, divide, must, repeat, sum } from "./01-conventions.mjs";

/** Returns the colour samples, pixel by pixel. */
export function decode_classic(file) {
  const fields = file.parts.colour;
  const settings = read_settings(fields);
  const codebooks = read_codebooks(fields, settings, file);
  const arrays = make_arrays(codebooks, file.depth, fields.left);
  const decoder = new RangeDecoder(fields);
  (settings.coder === 0 ? read_payload : read_sheets)(decoder, arrays);
  decoder.end();
  return make_pixels(codebooks, file);
}

// 5.2 Settings

function read_settings(fields) {
  fields.clause = "5.2";
  return {
    coder: fields.u8("coder", 0, 1),
    block: fields.u8("block", 1, 32),
    mean_block: fields.u8("mean_block", 0, 32),
    separate_channels: fields.u8("separate_channels", 0, 1),
    region_cells: fields.varint("region_cells", 0, 2 ** 24),
    clusters: fields.varint("clusters", 1, 65536),
    mean_clusters: fields.varint("mean_clusters", 1, 65536),
  };
}

// 5.3 Codebooks

function read_codebooks(fields, settings, { width, height, colours }) {
  const { block, mean_block, separate_channels, region_cells, clusters, mean_clusters } = settings;
  const side = region_cells * block * Math.max(mean_block, 1) || Math.max(width, height);
  must(
    Math.ceil(height / side) * Math.ceil(width / side) <= 16384,
    "5.3",
    "there must be at most 16384 regions",
  );
  const plane_channels = separate_channels ? 1 : colours;
  const codebooks = [];
  fields.clause = "5.3";
  for (let top = 0; top < height; top += side) {
    for (let left = 0; left < width; left += side) {
      let tier_height = Math.min(side, height - top);
      let tier_width = Math.min(side, width - left);
      for (const tier of mean_block ? [0, 1, 2] : [0, 2]) {
        const size = [block, mean_block, 1][tier];
        const [block_height, rows] = [Math.min(size, tier_height), Math.ceil(tier_height / size)];
        const [block_width, columns] = [Math.min(size, tier_width), Math.ceil(tier_width / size)];
        const most = Math.min(rows * columns, tier === 0 ? clusters : mean_clusters);
        const shared = {
          top,
          left,
          tier,
          size,
          tier_height,
          tier_width,
          block_height,
          block_width,
          rows,
          columns,
        };
        for (let plane = 0; plane < colours / plane_channels; plane++) {
          codebooks.push({
            ...shared,
            plane,
            plane_channels,
            centre_count: fields.varint("centre_count", 1, most),
          });
        }
        [tier_height, tier_width] = [rows, columns];
      }
    }
  }
  return codebooks;
}

// 5.4 Arrays

/** Gives each codebook its `centres` and `labels`, and returns the stored arrays in order, still all 0. */
function make_arrays(codebooks, depth, stream_size) {
  for (const codebook of codebooks) {
    const { tier, centre_count, block_height, block_width, plane_channels, rows, columns } = codebook;
    const signed = tier < 2;
    const count = centre_count * block_height * block_width * plane_channels;
    codebook.centres = { codebook, count, signed, limit: (signed ? 2 : 1) << depth };
    if (centre_count > 1)
      codebook.labels = { codebook, count: rows * columns, signed: false, limit: centre_count };
  }
  const arrays = ["centres", "labels"].flatMap((name) =>
    codebooks.flatMap((codebook) => codebook[name] ?? []),
  );
  must(value_count(arrays) <= 32768 * stream_size, "5.4", "the stream is too short for value_count");
  for (const array of arrays) array.values = new Int32Array(array.count);
  return arrays;
}

const value_count = (arrays) => sum(arrays.map((array) => array.count));

// 5.5 Range decoder. `code` and `range` are unsigned, so they never meet `<<` or `>>`.

class RangeDecoder {
  constructor(fields) {
    fields.clause = "5.5";
    fields.u8("the stream's first byte", 0, 0);
    this.fields = fields;
    this.code = fields.bytes("the stream", 4).reduce((code, byte) => 256 * code + byte, 0);
    this.range = 2 ** 32 - 1;
    must(this.code < this.range, "5.5", "code must not start as 2^32 - 1");
  }

  split(bound) {
    const bit = this.code < bound ? 0 : 1;
    this.range = bit ? this.range - bound : bound;
    this.code -= bit * bound;
    this.refill();
    return bit;
  }

  refill() {
    while (this.range < 2 ** 24) {
      this.range *= 256;
      this.code = 256 * this.code + this.fields.u8("the stream");
    }
  }

  /** For LZMA's distances (5.6.2). */
  direct_bit() {
    this.range >>>= 1;
    const b = this.code < this.range ? 0 : 1;
    this.code -= b * this.range;
    must(this.code < this.range, "5.6.2", "code must be under range");
    this.refill();
    return b;
  }

  end() {
    must(this.code === 0, "5.5", "code must end as 0");
    this.fields.end("the stream");
  }
}

// 5.6.1 Payload

function read_payload(decoder, arrays) {
  const value_bytes = (array) => Math.ceil(bit_length(array.limit - 1) / 8);
  const payload = decompress(decoder, sum(arrays.map((array) => array.count * value_bytes(array))));
  let position = 0;
  for (const array of arrays) {
    const { values, count, limit, signed } = array;
    for (let byte = 0; byte < value_bytes(array); byte++) {
      for (let i = 0; i < count; i++) values[i] |= payload[position++] << (8 * byte);
    }
    values.forEach((n, i) => {
      must(n < limit, "5.6.1", "a number must be under its array's limit");
      if (signed) values[i] = n & 1 ? limit / 2 - 1 - (n >> 1) : limit / 2 + (n >> 1);
    });
  }
}

// 5.6.2 Decompression

function decompress(decoder, payload_size) {
  const fresh = (count) => new Uint16Array(count).fill(1024);
  const [is_match, is_repeat, is_long, not_first, not_second, not_third] = repeat(6, () => fresh(12));
  const literals = repeat(16, () => fresh(768));
  const slots = repeat(4, () => fresh(64));
  const near = repeat(14, () => fresh(32));
  const align = fresh(16);
  const [match_set, repeat_set] = repeat(2, () => {
    return { choice: fresh(1), choice2: fresh(1), low: fresh(8), middle: fresh(8), high: fresh(256) };
  });

  function bit(probabilities, i = 0) {
    const p = probabilities[i];
    const b = decoder.split((decoder.range >>> 11) * p);
    probabilities[i] = b === 0 ? p + ((2048 - p) >> 5) : p - (p >> 5);
    return b;
  }

  function tree(probabilities, n) {
    let node = 1;
    for (let i = 0; i < n; i++) node = 2 * node + bit(probabilities, node);
    return node - (1 << n);
  }

  function reversed_tree(probabilities, n) {
    const bits = tree(probabilities, n);
    return sum(repeat(n, (i) => ((bits >> i) & 1) << (n - 1 - i)));
  }

  function length(set) {
    if (bit(set.choice) === 0) return 2 + tree(set.low, 3);
    if (bit(set.choice2) === 0) return 10 + tree(set.middle, 3);
    return 18 + tree(set.high, 8);
  }

  function distance(count) {
    const slot = tree(slots[Math.min(count - 2, 3)], 6);
    if (slot < 4) return slot;
    const n = (slot >> 1) - 1;
    const base = (2 + (slot & 1)) * 2 ** n;
    if (slot < 14) return base + reversed_tree(near[slot], n);
    let high = 0;
    for (let i = 0; i < n - 4; i++) high = 2 * high + decoder.direct_bit();
    return base + 16 * high + reversed_tree(align, 4);
  }

  const dictionary_size = 1 << clamp(bit_length(payload_size), 12, 23);
  const payload = new Uint8Array(payload_size);
  let written = 0;
  let state = 0;
  let recent = [0, 0, 0, 0];

  function back(d) {
    must(
      d < written && d < dictionary_size,
      "5.6.2",
      "a distance must stay within the payload and dictionary",
    );
    return payload[written - 1 - d];
  }

  function write(byte) {
    must(written < payload_size, "5.6.2", "the payload must not pass payload_size");
    payload[written++] = byte;
  }

  function literal() {
    const probabilities = literals[written === 0 ? 0 : back(0) >> 4];
    let node = 1;
    let matching = state >= 7;
    for (let i = 0; i < 8; i++) {
      const expected = matching ? (back(recent[0]) >> (7 - i)) & 1 : 0;
      const b = bit(probabilities, node + (matching ? 256 * (1 + expected) : 0));
      matching &&= b === expected;
      node = 2 * node + b;
    }
    return node - 256;
  }

  for (;;) {
    if (bit(is_match, state) === 0) {
      write(literal());
      state = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5][state];
      continue;
    }
    let count;
    if (bit(is_repeat, state) === 0) {
      count = length(match_set);
      recent = [distance(count), recent[0], recent[1], recent[2]];
      if (recent[0] === 2 ** 32 - 1) break;
      state = state < 7 ? 7 : 10;
    } else {
      let which = bit(not_first, state);
      if (which === 1 && bit(not_second, state) === 1) which = 2 + bit(not_third, state);
      recent.unshift(...recent.splice(which, 1));
      if (which === 0 && bit(is_long, state) === 0) {
        count = 1;
        state = state < 7 ? 9 : 11;
      } else {
        count = length(repeat_set);
        state = state < 7 ? 8 : 11;
      }
    }
    for (let i = 0; i < count; i++) write(back(recent[0]));
  }
  must(written === payload_size, "5.6.2", "the payload must reach payload_size");
  return payload;
}

// 5.7.1 Sheets

function read_sheets(decoder, arrays) {
  const table_bits = Math.min(bit_length(value_count(arrays)) + 6, 22);
  const model = {
    decoder,
    table_bits,
    counters: { lean: new Int16Array(1 << table_bits), count: new Uint8Array(1 << table_bits) },
    weights: repeat(6, () => repeat(17, () => new Int32Array(8).fill(10240))),
  };
  let last_labels = null;
  for (const array of arrays) {
    const { codebook, values, limit } = array;
    const { tier, centre_count, block_height, block_width, plane_channels, rows, columns } = codebook;
    if (array === codebook.centres) {
      const period = block_height * block_width === 1 ? centre_count : block_height;
      const shared = { rows: centre_count * block_height, columns: block_width, limit, kind: tier, period };
      let guide = null;
      for (let c = 0; c < plane_channels; c++) {
        const sheet = { ...shared, values: new Int32Array(array.count / plane_channels) };
        read_sheet(model, sheet, guide);
        sheet.values.forEach((value, i) => (values[i * plane_channels + c] = value));
        guide = sheet;
      }
    } else {
      const sheet = { rows, columns, limit, kind: 3 + tier, period: rows, values };
      read_sheet(
        model,
        sheet,
        last_labels?.rows === rows && last_labels.columns === columns ? last_labels : null,
      );
      last_labels = sheet;
    }
  }
}

// 5.7.2 Contexts

/** W, N, NW and NE in `values`, which are the sheet's own or its guide's. */
function neighbours(values, { columns, limit, period }, y, x) {
  const here = y * columns + x;
  if (y % period === 0) {
    const W = x > 0 ? values[here - 1] : limit >> 1;
    return [W, W, W, W];
  }
  const above = here - columns;
  const N = values[above];
  return [x > 0 ? values[here - 1] : N, N, values[above - (x > 0)], values[above + (x < columns - 1)]];
}

function hash(a) {
  const h = Math.imul(a, 0x9e3779b1);
  return Math.imul(h ^ (h >>> 15), 0x85ebca6b) >>> 0;
}

function read_sheet(model, sheet, guide) {
  const { rows, columns, values, kind } = sheet;
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      const [W, N, NW, NE] = neighbours(values, sheet, y, x);
      const [GW, GN, GNW] = guide ? neighbours(guide.values, sheet, y, x) : [0, 0, 0];
      const G = guide ? guide.values[y * columns + x] : 0;
      const activity = bit_length(Math.abs(W - NW) + Math.abs(N - NW) + Math.abs(N - NE));
      const contexts = [0, W, N, G, 0, activity, activity, bit_length(Math.abs(W - GW - (N - GN)))];
      const guesses = [
        W + N + ((NE - NW) >> 1),
        2 * (G + (W - GW) + (N - GN) - (NW - GNW)),
        2 * G + (W - GW) + (N - GN),
      ];
      const bases = contexts.map(
        (context, i) => hash(64 * context + 8 * kind + i + 1) >>> (32 - model.table_bits),
      );
      values[y * columns + x] = read_value(model, sheet, [W, N, NW, NE], guesses, bases);
    }
  }
}

// 5.7.3 A value

function read_value(model, { limit, kind }, [W, N, NW, NE], guesses, bases) {
  const bits = bit_length(limit - 1);
  let value = 0;
  for (let place = bits - 1; place >= 0; place--) {
    const middle = value + (1 << place);
    if (middle >= limit) continue;
    const position = (a) => clamp(((a - value) >> place) + 1, 0, 3);
    const offsets = new Array(8).fill(((1 << bits) + value) >> (place + 1));
    offsets[4] = 256 * place + position(W) + 4 * position(N) + 16 * position(NW) + 64 * position(NE);
    for (let i = 0; i < 3; i++) offsets[5 + i] = 128 * place + 64 + log_scale(guesses[i] + 1 - 2 * middle);
    const slots = bases.map((base, i) => (base + offsets[i]) % (1 << model.table_bits));
    if (decide(model, slots, model.weights[kind][place]) === 1) value = middle;
  }
  return value;
}

function log_scale(a) {
  const n = bit_length(Math.abs(a) + 1);
  const step = 2 * n - 4 + ((4 * (Math.abs(a) + 1)) >> n);
  return a < 0 ? -step : step;
}

// 5.7.4 A decision

function decide({ decoder, counters }, slots, w) {
  const lean = slots.map((slot) => counters.lean[slot]);
  const count = slots.map((slot) => counters.count[slot]);
  const inputs = lean.map((value) => stretch[(value >> 4) + 2048]);
  const probability = squash(clamp(sum(inputs.map((input, i) => w[i] * input)) >> 16, -2048, 2047));
  const bit = decoder.split((decoder.range >>> 12) * (4096 - probability));
  const error = 4096 * bit - probability;
  const target = bit === 1 ? 32767 : -32768;
  for (let i = 0; i < 8; i++) {
    w[i] = clamp(w[i] + ((inputs[i] * error + 1024) >> 11), -131071, 131071);
    const rate = divide(65536, 2 * count[i] + 3);
    counters.lean[slots[i]] = lean[i] + (((target - lean[i]) * rate) >> 15);
    counters.count[slots[i]] = Math.min(count[i] + 1, 63);
  }
  return bit;
}

const knots = [
  1, 2, 4, 6, 10, 17, 27, 45, 74, 120, 194, 311, 488, 747, 1102, 1546, 2048, 2550, 2994, 3349, 3608, 3785,
  3902, 3976, 4022, 4051, 4069, 4079, 4086, 4090, 4092, 4094, 4095,
];

function squash(a) {
  const i = (a + 2048) >> 7;
  return knots[i] + (((knots[i + 1] - knots[i]) * (a & 127) + 64) >> 7);
}

const stretch = [];
for (let a = -2048; a <= 2047; a++) {
  while (stretch.length <= squash(a)) stretch.push(a);
}

// 5.8 Pixels

function make_pixels(codebooks, { width, height, colours, depth }) {
  const samples = new Uint16Array(height * width * colours);
  const pictures = []; // By plane. Going backwards, the latest is that of the next tier.
  for (const codebook of [...codebooks].reverse()) {
    const { top, left, tier, tier_width, plane, plane_channels } = codebook;
    pictures[plane] = make_picture(codebook, pictures[plane], depth);
    if (tier > 0) continue;
    pictures[plane].forEach((sample, i) => {
      const pixel = divide(i, plane_channels);
      const [y, x] = [top + divide(pixel, tier_width), left + (pixel % tier_width)];
      samples[(y * width + x) * colours + plane + (i % plane_channels)] = sample;
    });
  }
  return samples;
}

function make_picture(codebook, means, depth) {
  const { size, tier_height, tier_width, block_height, block_width, columns, plane_channels } = codebook;
  const { centres, labels } = codebook;
  const picture = new Uint16Array(tier_height * tier_width * plane_channels);
  for (let y = 0; y < tier_height; y++) {
    for (let x = 0; x < tier_width; x++) {
      const cell = divide(y, size) * columns + divide(x, size);
      const label = labels ? labels.values[cell] : 0;
      const within = (label * block_height + (y % size)) * block_width + (x % size);
      for (let c = 0; c < plane_channels; c++) {
        let value = centres.values[within * plane_channels + c];
        if (centres.signed) value += means[cell * plane_channels + c] - (1 << depth);
        picture[(y * tier_width + x) * plane_channels + c] = clamp(value, 0, (1 << depth) - 1);
      }
    }
  }
  return picture;
}
