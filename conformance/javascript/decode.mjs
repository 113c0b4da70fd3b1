// A BKM decoder, written from the specification alone. It runs in Node and in browsers.

import { CLASSIC, LAYERED, read_container, read_hidden } from "./02-container.mjs";
import { decode_layered } from "./04-layered.mjs";
import { decode_classic } from "./05-classic.mjs";
import { decode_lossless } from "./06-lossless.mjs";

export { Refusal, Unsupported } from "./01-conventions.mjs";

/** Where standard book 1 is. */
export const BOOK_URL = new URL("../../spec/book-1.bkb", import.meta.url);

/**
 * Decodes the bytes of a file, given those of the standard book, or throws a Refusal. Returns the header's
 * fields, the `parts`, and `samples`: a Uint16Array of `height * width * channels`, at either depth.
 */
export function decode(data, book_file) {
  const file = read_container(data);
  const colour = decode_colour(file, book_file);
  return { ...file, samples: file.parts.alpha ? add_alpha(colour, file) : colour };
}

function decode_colour(file, book_file) {
  if (file.profile === LAYERED) return decode_layered(file, book_file);
  if (file.profile === CLASSIC) return decode_classic(file);
  return decode_lossless(file.parts.colour, file);
}

/** Clauses 2.4 and 2.7. */
function add_alpha(colour, file) {
  const { parts, channels, colours } = file;
  const hidden = parts.hidden && read_hidden(parts.hidden, file);
  const alpha = decode_lossless(parts.alpha, { ...file, colours: 1 });
  const samples = new Uint16Array(alpha.length * channels);
  alpha.forEach((opacity, pixel) => {
    for (let c = 0; c < colours; c++) {
      samples[pixel * channels + c] = hidden && opacity === 0 ? hidden[c] : colour[pixel * colours + c];
    }
    samples[pixel * channels + colours] = opacity;
  });
  return samples;
}
