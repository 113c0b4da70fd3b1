// Chapter 3: rANS.

import { must, repeat, sum } from "./01-conventions.mjs";

/** A table (3.2) of precision `n`, in which `symbol[slot]` saves a search. */
function make_table(n, frequency) {
  const start = [];
  const symbol = new Uint8Array(1 << n);
  let slot = 0;
  for (let s = 0; s < frequency.length; s++) {
    start.push(slot);
    symbol.fill(s, slot, slot + frequency[s]);
    slot += frequency[s];
  }
  return { n, frequency, start, symbol };
}

/** The table whose frequencies follow `weights`. Clauses 4.6 and 6.4 share out the slots in the same way. */
export function table_from_weights(n, weights) {
  const total = sum(weights);
  const spare = 2 ** n - weights.filter((weight) => weight > 0).length;
  const frequency = weights.map((weight) => (weight > 0 ? 1 + Math.floor((weight * spare) / total) : 0));
  frequency[weights.indexOf(Math.max(...weights))] += 2 ** n - sum(frequency);
  return make_table(n, frequency);
}

/** A stream (3.1) that takes up the rest of `fields`. Item `i` of a list is read with state `i % states`. */
export class Stream {
  constructor(fields, states) {
    fields.clause = "3.1";
    this.fields = fields;
    this.states = Uint32Array.from(repeat(states, () => fields.u32("a state", 2 ** 16)));
  }

  // 3.2 Symbols
  read_symbol({ n, frequency, start, symbol }, i = 0) {
    const x = this.states[i % this.states.length];
    const slot = x & ((1 << n) - 1);
    const s = symbol[slot];
    this.store(i, frequency[s] * (x >>> n) + slot - start[s]);
    return s;
  }

  // 3.3 Raw bits
  read_bits(n, i = 0) {
    const x = this.states[i % this.states.length];
    this.store(i, x >>> n);
    return x & ((1 << n) - 1);
  }

  store(i, x) {
    this.states[i % this.states.length] = x < 2 ** 16 ? x * 2 ** 16 + this.fields.u16("the stream") : x;
  }

  end() {
    const all_spent = this.states.every((x) => x === 2 ** 16);
    must(all_spent, "3.1", "every state must end as 2^16");
    this.fields.end("the stream");
  }
}
