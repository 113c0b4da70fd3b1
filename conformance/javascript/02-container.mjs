// Chapter 2: the container.

import { Fields, must, repeat, supported } from "./01-conventions.mjs";

export const [LAYERED, CLASSIC, LOSSLESS] = [0, 1, 2];

/** Checks a whole file, and returns its header's fields and `parts`, which maps a name to a body. */
export function read_container(data, max_pixels = 2 ** 28) {
  const fields = new Fields(data, "2.2");
  const header = read_header(fields);
  must(header.width * header.height <= max_pixels, "2.6", `the picture is over ${max_pixels} pixels`);
  const parts = read_parts(fields);
  check_required_parts(header, parts);
  read_checksum(fields);
  return { ...header, parts };
}

// 2.2 Header

function read_header(fields) {
  must(fields.u32("signature") === 0x4d4b4289, "2.2", "the signature must be that of a BKM file");
  const version = fields.u8("version");
  supported(version === 1, "2.2", `version ${version}`);
  const profile = fields.u8("profile");
  supported(profile <= LOSSLESS, "2.2", `profile ${profile}`);
  const width = fields.varint("width", 1, 2 ** 24);
  const height = fields.varint("height", 1, 2 ** 24);
  const channels = fields.u8("channels", 1, 4);
  const depth = fields.u8("depth");
  must(depth === 8 || depth === 16, "2.2", "depth must be 8 or 16");
  return { profile, width, height, channels, depth, colours: channels < 3 ? 1 : 3 };
}

// 2.3 Parts

const PARTS = [
  { tag: "i", name: "icc", limit: 2 ** 24 },
  { tag: "e", name: "exif", limit: 2 ** 24 },
  { tag: "x", name: "xmp", limit: 2 ** 24 },
  { tag: "S", name: "shapes" },
  { tag: "F", name: "frequencies" },
  { tag: "C", name: "colour" },
  { tag: "A", name: "alpha" },
  { tag: "H", name: "hidden" },
];

function read_parts(fields) {
  const parts = {};
  let last_rank = -1;
  fields.clause = "2.3";
  for (;;) {
    const tag = String.fromCharCode(fields.u8("tag"));
    if (tag === "Z") return parts;
    must(/[A-Za-z]/.test(tag), "2.3", "a tag must be an ASCII letter");
    const part_size = fields.varint("part_size");
    const rank = PARTS.findIndex((part) => part.tag === tag);
    if (rank < 0) {
      supported(/[a-z]/.test(tag), "2.3", `part ${tag}`);
      fields.skip("body", part_size);
      continue;
    }
    const { name, limit = Infinity } = PARTS[rank];
    must(rank > last_rank, "2.3", `the ${name} part must come at most once, and in order`);
    must(part_size <= limit, "2.6", `the ${name} part is over ${limit} bytes`);
    parts[name] = fields.piece("body", part_size);
    last_rank = rank;
  }
}

// 2.4 Required parts

function check_required_parts({ profile, channels, colours }, parts) {
  must(parts.colour, "2.4", "there must be a colour part");
  must("alpha" in parts === channels > colours, "2.4", "an alpha part must go with 2 or 4 channels");
  must(profile === LAYERED || !(parts.shapes || parts.frequencies), "2.4", "only a layered file has a book");
  must(parts.alpha || !parts.hidden, "2.7", "a hidden part must go with an alpha part");
}

// 2.5 End

const CRC_TABLE = repeat(256, (crc) => {
  for (let i = 0; i < 8; i++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

/** Reads the `checksum` that ends a BKM file or a book file. */
export function read_checksum(fields) {
  let crc = ~0;
  for (let i = 0; i < fields.position; i++) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ fields.data[i]) & 255];
  fields.clause = "2.5";
  must(fields.u32("checksum") === ~crc >>> 0, "2.5", "checksum must be the CRC-32 of all earlier bytes");
  fields.end("the file");
}

// 2.7 Hidden colour

export function read_hidden(fields, { colours, depth }) {
  fields.clause = "2.7";
  const hidden = repeat(colours, () => fields.unsigned(depth / 8, "hidden"));
  fields.end("the hidden part");
  return hidden;
}
