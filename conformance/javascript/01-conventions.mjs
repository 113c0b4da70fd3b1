// Chapter 1: outcomes, arithmetic and fields.
//
// A JavaScript number holds any integer up to 2^53, which is enough for the whole format. But the bitwise
// operators cut their operands to 32 signed bits, so wider values are multiplied and divided instead.

// 1.1 Outcomes

/** The file is invalid or over a limit. */
export class Refusal extends Error {}

/** The file needs something that this decoder does not know. */
export class Unsupported extends Refusal {}

export function must(holds, clause, rule) {
  if (!holds) throw new Refusal(`${rule} (clause ${clause})`);
}

export function supported(known, clause, what) {
  if (!known) throw new Unsupported(`${what} is unsupported (clause ${clause})`);
}

// 1.2 Arithmetic

/** The specification's `a // b`. */
export const divide = (a, b) => Math.floor(a / b);

export const clamp = (a, low, high) => Math.min(Math.max(a, low), high);

export const bit_length = (a) => (a < 2 ** 32 ? 32 - Math.clz32(a) : 32 + bit_length(divide(a, 2 ** 32)));

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** `[make(0), make(1), ...]`. It grows item by item, so a false `count` runs out of file and not of memory. */
export function repeat(count, make) {
  const items = [];
  for (let i = 0; i < count; i++) items.push(make(i));
  return items;
}

// 1.3 Fields

/** Reads fields from a file or a piece of one. A `low` and `high` are the range that a field must lie in. */
export class Fields {
  constructor(data, clause, origin = 0) {
    this.data = data;
    this.clause = clause; // The one to blame for a fault.
    this.origin = origin; // Where `data` starts in the file.
    this.position = 0;
  }

  get left() {
    return this.data.length - this.position;
  }

  refuse(position, fault, clause = this.clause) {
    throw new Refusal(`byte ${this.origin + position}: ${fault} (clause ${clause})`);
  }

  /** Steps over `size` bytes, and returns where they start. */
  skip(name, size) {
    if (size > this.left) this.refuse(this.position, `${name} is cut short`);
    this.position += size;
    return this.position - size;
  }

  bytes(name, size) {
    return this.data.subarray(this.skip(name, size), this.position);
  }

  /** The next `size` bytes, as fields of their own. */
  piece(name, size, clause) {
    const origin = this.origin + this.position;
    return new Fields(this.bytes(name, size), clause, origin);
  }

  within(start, name, value, low = value, high = Infinity) {
    if (value >= low && value <= high) return value;
    const range = high === Infinity ? `at least ${low}` : low === high ? low : `${low} to ${high}`;
    this.refuse(start, `${name} is ${value}, but must be ${range}`);
  }

  unsigned(size, name, low, high) {
    const start = this.skip(name, size);
    let value = 0;
    for (let i = size - 1; i >= 0; i--) value = 256 * value + this.data[start + i];
    return this.within(start, name, value, low, high);
  }

  u8(name, low, high) {
    return this.unsigned(1, name, low, high);
  }

  u16(name, low, high) {
    return this.unsigned(2, name, low, high);
  }

  u32(name, low, high) {
    return this.unsigned(4, name, low, high);
  }

  i8(name, low, high) {
    return this.within(this.position, name, (this.u8(name) << 24) >> 24, low, high);
  }

  varint(name, low, high) {
    const start = this.position;
    let value = 0;
    for (let i = 0; i < 6; i++) {
      const byte = this.u8(name);
      value += (byte & 127) * 128 ** i; // Up to 42 bits.
      if (i > 0 && byte === 0) this.refuse(start, `${name} must not end in a zero byte`, "1.3");
      if (byte < 128) return this.within(start, name, value, low, high);
    }
    this.refuse(start, `${name} must end within 6 bytes`, "1.3");
  }

  end(name) {
    if (this.left > 0) this.refuse(this.position, `${name} must end here`);
  }
}
