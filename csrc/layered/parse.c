// Clause 4.9: from sections to tokens. Symbols come in lists, so no loop here branches on what it reads.
#include <stdlib.h>

#include "layered/contexts.h"
#include "rans.h"

enum { KEY_SHIFT = 22 };  // until they are sorted, tokens hold their row and plane above their column

typedef struct {
  RansReader reader;
  uint32_t states[MAX_STATES], last_state;
  const Tables *tables;
  Token *tokens;
  int token_count, capacity, planes;
  Summaries summaries;
  int32_t key_counts[3 * MAX_TILE];
  BlockList blocks;
  int16_t requests[LIST_SIZE], symbols[LIST_SIZE], kinds[LIST_SIZE], members[LIST_SIZE], bits[LIST_SIZE];
} Parser;

// Clauses 3.2 and 3.3, short of reading the next word.
INLINE uint32_t answer(Source source, size_t request, uint32_t state, int16_t *value) {
  if (!source.symbols) return *value = rans_slot(state, request), state >> request;
  uint32_t slot = rans_slot(state, PRECISION);
  size_t hint = source.symbols > 16 ? source.hints[request * HINTS + slot / 16] : 0;
  const uint16_t *start = source.starts + request * (source.symbols + 1) + hint;
  size_t further = first_above(start + 1, slot);
  *value = hint + further;
  return (uint32_t)(start[further + 1] - start[further]) * (state >> PRECISION) + slot - start[further];
}

// Clause 4.7: answers each of the parser's requests.
INLINE void read_list(Parser *parser, Source source, size_t count, int16_t *restrict values) {
  RansReader *reader = &parser->reader;
  const int16_t *restrict requests = parser->requests;
  uint32_t *restrict states = parser->states;
  size_t last = parser->last_state, i = 0;
#if HAS_READ_MANY
  if (last >= 7 && reader->position < reader->size) {
    const uint8_t *word = reader->bytes + reader->position;
    i = read_many(source, requests, count, states, last + 1, &word, reader->bytes + reader->size, values);
    reader->position = word - reader->bytes;
  }
#endif
  // An item takes at most one word, so as many items as there are words left need no check.
  while (i < count && reader->position < reader->size) {
    const uint8_t *word = reader->bytes + reader->position;
    size_t words = (reader->size - reader->position) / 2, stop = words < count - i ? i + words : count;
    for (; i < stop; i++)
      states[i & last] = rans_refill_unchecked(&word, answer(source, requests[i], states[i & last], values + i));
    reader->position = word - reader->bytes;
  }
  for (; i < count; i++)
    states[i & last] = rans_refill(reader, answer(source, requests[i], states[i & last], values + i));
}

NOINLINE void read_symbols(Parser *parser, int count) {
  read_list(parser, (Source){NULL, parser->tables->starts, 16}, count, parser->symbols);
}

NOINLINE void read_kinds(Parser *parser, int count) {
  read_list(parser, (Source){parser->tables->hints, parser->tables->starts + KIND_STARTS, KINDS}, count, parser->kinds);
}

NOINLINE void read_members(Parser *parser, int count) {
  const uint8_t *hints = parser->tables->hints + KIND_TABLES * HINTS;
  read_list(parser, (Source){hints, parser->tables->starts + MEMBER_STARTS, MEMBERS}, count, parser->members);
}

NOINLINE void read_bits(Parser *parser, int count) { read_list(parser, (Source){0}, count, parser->bits); }

// Leaves the numbers in parser->bits.
static void read_numbers(Parser *parser, int table, int count) {
  for (int i = 0; i < count; i++) parser->requests[i] = table;
  read_symbols(parser, count);
  for (int i = 0; i < count; i++) parser->requests[i] = extra_bits(parser->symbols[i]);
  read_bits(parser, count);
  for (int i = 0; i < count; i++) parser->bits[i] += least_number(parser->symbols[i]);
}

INLINE int position_of_set_bit(uint64_t bits, int rank) {
  int position = 0;
  for (int width = 32; width; width /= 2) {
    int below = __builtin_popcountll(bits >> position & (((uint64_t)1 << width) - 1)), beyond = -(rank >= below);
    position += width & beyond, rank -= below & beyond;
  }
  return position;
}

// Adds the sleeping blocks that the stream wakes to the `listed` ones. Returns how many, or BAD_WAKE.
NOINLINE int wake_blocks(Parser *parser, int group, int phase, const uint64_t *asleep, int listed) {
  int sleepers = count_sleepers(&parser->summaries, phase, listed);
  if (!sleepers) return 0;
  read_numbers(parser, group + WAKE_COUNT + number_symbol(sleepers), 1);
  int count = parser->bits[0];
  if (!count || count > sleepers) return count ? BAD_WAKE : 0;
  read_numbers(parser, group + GAP + number_symbol(sleepers / count), count);
  for (int i = 0, index = -1, row = 0, passed = 0; i < count; i++) {
    index += parser->bits[i] + 1;
    if (index >= sleepers) return BAD_WAKE;
    while (index >= passed + __builtin_popcountll(asleep[row])) passed += __builtin_popcountll(asleep[row++]);
    int position = position_of_set_bit(asleep[row], index - passed);
    parser->blocks.place[listed + i] = 256 * (2 * row + phase_row(phase)) + 2 * position + phase_column(phase);
    parser->blocks.context[listed + i] = 0;
  }
  return count;
}

// Drops the blocks whose gain symbol is 0, and returns how many are left.
INLINE int drop_finished(Parser *parser, int listed) {
  BlockList *blocks = &parser->blocks;
  int count = 0;
  store(parser->symbols + listed, splat(0));
  for (int i = 0; i < listed; i += LANES) {
    Vector symbol = load(parser->symbols + i), place = load(blocks->place + i), context = load(blocks->context + i);
    uint32_t lanes = positive_lanes(symbol);
    store_selected(parser->symbols + count, symbol, lanes);
    store_selected(blocks->place + count, place, lanes);
    store_selected(blocks->context + count, context, lanes);
    count += __builtin_popcount(lanes);
  }
  return count;
}

// Reads one more token of each listed block whose gain symbol was not 0. Returns how many blocks are left.
// The loops that make requests run over whole vectors, which spares them a scalar tail.
INLINE int read_tokens(Parser *parser, int layer, int plane, int left, int first, int listed) {
  int count = drop_finished(parser, listed), padded = (count + LANES - 1) & -LANES;
  if (!count || count > parser->capacity - parser->token_count) return count ? NEEDS_ROOM : 0;
  int16_t *requests = parser->requests, *symbols = parser->symbols, *kinds = parser->kinds;
  for (int i = 0; i < padded; i++) requests[i] = kind_table(!first, symbols[i], parser->blocks.context[i] >> 4);
  read_kinds(parser, count);
  for (int i = 0; i < padded; i++) requests[i] = member_context(layer, !first, symbols[i]) * FAMILIES + (kinds[i] >> 3);
  read_members(parser, count);
  for (int i = 0; i < padded; i++) requests[i] = 1 + extra_bits(symbols[i]);
  read_bits(parser, count);

  // The requests now hold gains, and the members atoms within their family.
  for (int i = 0; i < padded; i++) {
    int bits = parser->bits[i], size = least_number(symbols[i] & 15) + (bits >> 1);
    requests[i] = bits & 1 ? -size : size, parser->bits[i] = size;
    parser->members[i] = 8 * parser->members[i] + (kinds[i] & 7);
  }
  Tables tables = *parser->tables;
  Token *tokens = parser->tokens + parser->token_count;
  size_t planes = parser->planes;
  int8_t *summaries = summary_at(&parser->summaries, plane, 0, 0);
  for (int i = 0; i < count; i++) {
    size_t place = (uint16_t)parser->blocks.place[i], row = place >> 8, column = place & 255, kind = (uint16_t)kinds[i];
    size_t key = row * planes + plane;
    tokens[i] =
        (Token){key << KEY_SHIFT | (left + column), 8 * tables.first_shape[kind / 8] + parser->members[i], requests[i]};
    parser->key_counts[key]++;
    summarise(summaries + row * MAP_STRIDE + column, first, parser->bits[i], tables.directions + 2 * kind);
  }
  parser->token_count += count;
  return count;
}

NOINLINE int list_awake(Parser *parser, int plane, int phase, uint64_t *asleep) {
  return list_blocks(&parser->summaries, plane, phase, &parser->blocks, asleep);
}

static int parse_phase(Parser *parser, int layer, int plane, int phase, int left) {
  uint64_t asleep[MAX_TILE / 2];
  const int16_t *contexts = parser->blocks.context;
  int group = number_group(layer, plane), count = list_awake(parser, plane, phase, asleep);
  int woken = wake_blocks(parser, group, phase, asleep, count);
  if (woken < 0) return woken;
  count += woken;
  for (int i = 0; i < count; i += LANES)
    store(parser->requests + i, splat(group + 16 * phase) + (load(contexts + i) & 15));
  read_symbols(parser, count);
  count = read_tokens(parser, layer, plane, left, 1, count);
  for (int slot = 1; slot < MAX_TOKENS && count > 0; slot++) {
    for (int i = 0; i < ((count + LANES - 1) & -LANES); i++)
      parser->requests[i] = group + next_gain_table(parser->symbols[i], contexts[i] & 15);
    read_symbols(parser, count);
    count = read_tokens(parser, layer, plane, left, 0, count);
  }
  return min_int(count, OK);
}

static int open_section(Parser *parser, const uint8_t *data, const int64_t section[3]) {
  parser->reader = (RansReader){data + section[0], section[1], 0};
  parser->last_state = (section[2] - 1) & (MAX_STATES - 1);
  for (uint32_t i = 0; i <= parser->last_state; i++) {
    parser->states[i] = section[1] ? rans_read_state(&parser->reader) : RANS_LOW;
    if (parser->states[i] < RANS_LOW) return BAD_STREAM;
  }
  return OK;
}

// A counting sort by row and plane. `next` starts as the count of each key.
static void sort_tokens(const Token *unsorted, int count, int keys, int32_t *next, int32_t *row_starts, Token *tokens) {
  row_starts[0] = 0;
  for (int key = 0; key < keys; key++) row_starts[key + 1] = row_starts[key] + next[key], next[key] = row_starts[key];
  for (int i = 0; i < count; i++) {
    Token token = unsorted[i];
    size_t place = next[token.column >> KEY_SHIFT]++;
    token.column &= (1 << KEY_SHIFT) - 1;
    tokens[place] = token;
  }
}

// Returns the number of tokens, or a status less 8 times the index of the section at fault.
int KERNEL(parse_tiles)(const Tables *tables, const uint8_t *data, const int64_t *sections, int layer, int planes,
                        int rows, int columns, int tile_size, Box box, const int8_t *parent_summary,
                        int8_t *summary, int32_t *row_starts, Token *tokens, int capacity) {
  Parser *parser = malloc(sizeof *parser + capacity * sizeof(Token));
  if (!parser) return NO_MEMORY;
  parser->tables = tables, parser->planes = planes;
  parser->tokens = (Token *)(parser + 1), parser->token_count = 0, parser->capacity = capacity;
  memset(parser->key_counts, 0, sizeof parser->key_counts);
  int status = OK;
  for (int index = 0, left = box.left; left < box.right && !status; index++, left += tile_size) {
    Box tile = {left, box.top, min_int(left + tile_size, box.right), box.bottom};
    status = open_section(parser, data, sections + 3 * index);
    for (int plane = 0; plane < planes && !status; plane++) {
      start_plane(&parser->summaries, plane, tile, parent_summary, rows, columns);
      for (int phase = 0; phase < 4 && parser->reader.size && !status; phase++) {
        status = parse_phase(parser, layer, plane, phase, left);
        if (parser->reader.position > parser->reader.size) status = BAD_STREAM;
      }
      save_plane(&parser->summaries, plane, tile, summary, rows, columns);
    }
    for (uint32_t i = 0; i <= parser->last_state && !status; i++)
      if (!rans_finished(&parser->reader, parser->states[i])) status = BAD_STREAM;
    if (status) status -= 8 * index;
  }
  int count = parser->token_count;
  if (!status)
    sort_tokens(parser->tokens, count, (box.bottom - box.top) * planes, parser->key_counts, row_starts, tokens);
  free(parser);
  return status ? status : count;
}
