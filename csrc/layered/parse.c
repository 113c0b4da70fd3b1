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
  Block blocks[MAX_PHASE];
  uint16_t requests[MAX_PHASE], symbols[MAX_PHASE], kinds[MAX_PHASE], members[MAX_PHASE], bits[MAX_PHASE];
} Parser;

// One sort of table, each with `symbols` symbols. With no tables at all, a request is a count of raw bits.
typedef struct {
  const uint8_t *slots;
  const uint16_t *starts;
  size_t symbols;
} Source;

// Clauses 3.2 and 3.3, short of reading the next word.
INLINE uint32_t answer(Source source, size_t request, uint32_t state, uint16_t *value) {
  if (!source.symbols) return *value = rans_slot(state, request), state >> request;
  uint32_t slot = rans_slot(state, PRECISION);
  size_t symbol = *value = source.slots[request << PRECISION | slot];
  const uint16_t *start = source.starts + request * (source.symbols + 1) + symbol;
  return (uint32_t)(start[1] - start[0]) * (state >> PRECISION) + slot - start[0];
}

// Clause 4.7: answers each of the parser's requests.
INLINE void read_list(Parser *parser, Source source, size_t count, uint16_t *restrict values) {
  RansReader *reader = &parser->reader;
  const uint16_t *restrict requests = parser->requests;
  uint32_t *restrict states = parser->states;
  size_t last = parser->last_state, i = 0;
  // An item takes at most one word, so as many items as there are words left need no check.
  while (i < count && reader->position < reader->size) {
    const uint8_t *word = reader->bytes + reader->position;
    size_t words = (reader->size - reader->position) / 2, stop = words < count - i ? i + words : count;
    for (; i < stop; i++) states[i & last] = rans_refill_unchecked(&word, answer(source, requests[i], states[i & last], values + i));
    reader->position = word - reader->bytes;
  }
  for (; i < count; i++) states[i & last] = rans_refill(reader, answer(source, requests[i], states[i & last], values + i));
}

NOINLINE void read_symbols(Parser *parser, int count) {
  read_list(parser, (Source){parser->tables->slots, parser->tables->starts, 16}, count, parser->symbols);
}

NOINLINE void read_kinds(Parser *parser, int count) {
  const uint8_t *slots = parser->tables->slots + (NUMBER_TABLES << PRECISION);
  read_list(parser, (Source){slots, parser->tables->starts + KIND_STARTS, KINDS}, count, parser->kinds);
}

NOINLINE void read_members(Parser *parser, int count) {
  const uint8_t *slots = parser->tables->slots + ((NUMBER_TABLES + KIND_TABLES) << PRECISION);
  read_list(parser, (Source){slots, parser->tables->starts + MEMBER_STARTS, MEMBERS}, count, parser->members);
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

// Lists the sleeping blocks that the stream wakes. Returns how many, or BAD_WAKE.
NOINLINE int wake_blocks(Parser *parser, int group, int phase, const uint64_t *asleep, int sleepers, Block *blocks) {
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
    blocks[i] = (Block){2 * row + phase_row(phase), 2 * position + phase_column(phase), 0, 0};
  }
  return count;
}

// Reads one more token of each listed block whose gain symbol was not 0. Returns how many blocks are left.
INLINE int read_tokens(Parser *parser, int layer, int plane, int left, int first, int listed) {
  Block *blocks = parser->blocks;
  uint16_t *requests = parser->requests, *symbols = parser->symbols, *kinds = parser->kinds;
  int count = 0;
  for (int i = 0; i < listed; i++) {
    int symbol = symbols[i];
    blocks[count] = blocks[i], symbols[count] = symbol;
    count += symbol > 0;
  }
  if (!count || count > parser->capacity - parser->token_count) return count ? NEEDS_ROOM : 0;
  for (int i = 0; i < count; i++) requests[i] = kind_table(!first, symbols[i], blocks[i].direction);
  read_kinds(parser, count);
  for (int i = 0; i < count; i++) requests[i] = member_context(layer, !first, symbols[i]) * FAMILIES + kinds[i] / 8;
  read_members(parser, count);
  for (int i = 0; i < count; i++) requests[i] = 1 + extra_bits(symbols[i]);
  read_bits(parser, count);

  Tables tables = *parser->tables;
  Token *tokens = parser->tokens + parser->token_count;
  uint32_t planes = parser->planes;
  for (int i = 0; i < count; i++) {
    Block block = blocks[i];
    int bits = parser->bits[i], size = least_number(symbols[i]) + (bits >> 1), kind = kinds[i];
    tokens[i] = (Token){(block.row * planes + plane) << KEY_SHIFT | (left + block.column),
                        8 * (tables.first_shape[kind / 8] + parser->members[i]) + kind % 8,
                        (size ^ -(bits & 1)) + (bits & 1)};
    summarise(summary_at(&parser->summaries, plane, block.row, block.column), first, size, tables.directions + 2 * kind);
  }
  parser->token_count += count;
  return count;
}

static int parse_phase(Parser *parser, int layer, int plane, int phase, int left) {
  uint64_t asleep[MAX_TILE / 2];
  Block *blocks = parser->blocks;
  int group = number_group(layer, plane), sleepers;
  int count = list_awake(&parser->summaries, plane, phase, blocks, asleep, &sleepers);
  int woken = wake_blocks(parser, group, phase, asleep, sleepers, blocks + count);
  if (woken < 0) return woken;
  count += woken;
  for (int i = 0; i < count; i++) parser->requests[i] = group + 16 * phase + blocks[i].level;
  read_symbols(parser, count);
  count = read_tokens(parser, layer, plane, left, 1, count);
  for (int slot = 1; slot < MAX_TOKENS && count > 0; slot++) {
    for (int i = 0; i < count; i++) parser->requests[i] = group + next_gain_table(parser->symbols[i], blocks[i].level);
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

// A counting sort by row and plane.
static void sort_tokens(const Token *unsorted, int count, int keys, int32_t *row_starts, Token *tokens) {
  int32_t next[3 * MAX_TILE] = {0};
  for (int i = 0; i < count; i++) next[unsorted[i].column >> KEY_SHIFT]++;
  row_starts[0] = 0;
  for (int key = 0; key < keys; key++) row_starts[key + 1] = row_starts[key] + next[key], next[key] = row_starts[key];
  for (int i = 0; i < count; i++) {
    Token token = unsorted[i];
    int key = token.column >> KEY_SHIFT;
    token.column &= (1 << KEY_SHIFT) - 1;
    tokens[next[key]++] = token;
  }
}

// Returns the number of tokens, or a status less 8 times the index of the section at fault.
int KERNEL(parse_tiles)(const Tables *tables, const uint8_t *data, const int64_t *sections, int layer, int planes,
                        int rows, int columns, int tile_size, Box box, const int8_t *parent_summary,
                        int8_t *summary, int32_t *row_starts, void *tokens, int capacity) {
  Parser *parser = malloc(sizeof *parser + capacity * sizeof(Token));
  if (!parser) return NO_MEMORY;
  parser->tables = tables, parser->planes = planes;
  parser->tokens = (Token *)(parser + 1), parser->token_count = 0, parser->capacity = capacity;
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
  if (!status) sort_tokens(parser->tokens, count, (box.bottom - box.top) * planes, row_starts, tokens);
  free(parser);
  return status ? status : count;
}
