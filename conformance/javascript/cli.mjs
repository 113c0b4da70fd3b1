// node cli.mjs IN.bkm OUT.pam

import { readFileSync, writeFileSync } from "node:fs";
import { BOOK_URL, Refusal, Unsupported, decode } from "./decode.mjs";

const EXIT = { refused: 1, usage: 2, failed: 3, unsupported: 4 };

function to_pam({ width, height, channels, depth, samples }) {
  const type = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][channels - 1];
  const header = `P7\nWIDTH ${width}\nHEIGHT ${height}\nDEPTH ${channels}\nMAXVAL ${2 ** depth - 1}\n`;
  const body = Buffer.alloc((samples.length * depth) / 8);
  if (depth === 8) body.set(samples);
  else samples.forEach((sample, i) => body.writeUInt16BE(sample, 2 * i));
  return Buffer.concat([Buffer.from(`${header}TUPLTYPE ${type}\nENDHDR\n`), body]);
}

function main(paths) {
  if (paths.length !== 2) {
    console.error("usage: node cli.mjs IN.bkm OUT.pam");
    return EXIT.usage;
  }
  try {
    writeFileSync(paths[1], to_pam(decode(readFileSync(paths[0]), readFileSync(BOOK_URL))));
    return 0;
  } catch (error) {
    console.error(error.message);
    if (error instanceof Unsupported) return EXIT.unsupported;
    // Node exits with 1 on an uncaught error, which would pass a bug off as a refusal.
    return error instanceof Refusal ? EXIT.refused : EXIT.failed;
  }
}

process.exitCode = main(process.argv.slice(2));
