// Orthogonal matching pursuit (clause 7.4), and the sums of its errors (clause 7.6).
#include <stdlib.h>

#include "dot.h"
#include "kernels.h"

#if defined(ISA_AVX512)
#include "simd/avx512.h"
#elif defined(ISA_AVX2)
#include "simd/avx2.h"
#elif defined(ISA_NEON)
#include "simd/neon.h"
#elif defined(__SSE2__)
#include "simd/sse2.h"
#else
#include "simd/plain.h"
#endif

typedef float Floats __attribute__((vector_size(sizeof(Ints)), may_alias));

enum {
    MAX_SPARSITY = 32,
    TILE_PATCHES = 4,
    BATCH = 16,  // patches that take each step together, so that one's latency hides behind the others' work
    USUAL_VECTORS = 128 / LANES,
};
#define MIN_PIVOT 4096.0f
#define UNROLLED _Pragma("GCC unroll 8")

// A dictionary laid out for the pursuit, and room for one batch. A row has one lane an atom, and is padded
// with atoms of zeros to whole tiles.
typedef struct {
    int length, atoms, sparsity;
    int vectors;         // in a row
    int32_t rank_mask;   // the low bits of a key, which hold the rank
    Ints *ranks;         // one row: rank_mask - atom, so that the lowest atom wins a tie
    Ints *pairs;         // length / 2 rows, each with two samples of every atom
    float *squares;      // one row: the Gram matrix's diagonal
    Floats *inverses;    // one row: of the squares
    Floats *gram;        // a row an atom; unused at sparsity 1
    Floats *matches;     // a row a patch: its correlations
    int16_t *last_rows;  // a short last batch, padded
} Coder;

// A number for each patch of a batch.
typedef union {
    float of[BATCH];
    Floats all[BATCH / LANES];
} Column;

typedef struct {
    Column error;
    Column inverse[MAX_SPARSITY], amount[MAX_SPARSITY], weight[MAX_SPARSITY];
    Column share[MAX_SPARSITY][MAX_SPARSITY + 1];  // the spare column staggers the rows in the cache
    int32_t chosen[MAX_SPARSITY][BATCH];
    const float *gram_rows[BATCH][MAX_SPARSITY];
} Batch;

static int open_coder(Coder *coder, int length, int atoms, int sparsity) {
    int tile = max_int(TILE_VECTORS * LANES, BATCH), vectors = (atoms + tile - 1) / tile * tile / LANES;
    size_t gram_rows = sparsity > 1 ? vectors * LANES : 0;
    size_t rows = 3 + length / 2 + gram_rows + BATCH;
    Ints *memory = aligned_alloc(sizeof(Ints), (rows * vectors + 2 * length) * sizeof(Ints));
    if (!memory) return 1;
    *coder = (Coder){.length = length, .atoms = atoms, .sparsity = sparsity, .vectors = vectors};
    coder->ranks = memory;
    coder->pairs = memory += vectors;
    coder->squares = (float *)(memory += length / 2 * vectors);
    coder->inverses = (Floats *)(memory += vectors);
    coder->gram = (Floats *)(memory += vectors);
    coder->matches = (Floats *)(memory += gram_rows * vectors);
    coder->last_rows = (int16_t *)(memory + BATCH * vectors);
    memset(coder->pairs, 0, (length / 2 + 2 + gram_rows) * vectors * sizeof(Ints));
    memset(coder->last_rows, 0, BATCH * length * sizeof(int16_t));
    while (coder->rank_mask < atoms - 1) coder->rank_mask = 2 * coder->rank_mask + 1;
    // Padding ranks as atom 0, whose key it can then equal but never pass.
    for (int atom = 0; atom < vectors * LANES; atom++)
        coder->ranks[atom / LANES][atom % LANES] = coder->rank_mask - (atom < atoms ? atom : 0);
    return 0;
}

static void close_coder(Coder *coder) { free(coder->ranks); }

// BATCH rows from `first` on. Those past `count` are stale, and their results are dropped.
INLINE const int16_t *batch_rows(const Coder *coder, const int16_t *rows, int first, int count) {
    rows += (size_t)first * coder->length;
    if (first + BATCH <= count) return rows;
    return memcpy(coder->last_rows, rows, (count - first) * coder->length * sizeof *rows);
}

INLINE float energy(const int16_t *row, int length) {
    return (float)(length == USUAL_LENGTH ? dot(row, row, USUAL_LENGTH) : dot(row, row, length));
}

// Every atom's dot product with BATCH rows. Norms under 70000 and of about 2^14 keep each sum within 32 bits.
static void correlate(const Coder *coder, const int16_t *rows, Floats *products) {
    const int length = coder->length, vectors = coder->vectors;
    for (int first = 0; first < BATCH; first += TILE_PATCHES)
        for (int tile = 0; tile < vectors; tile += TILE_VECTORS) {
            Ints sums[TILE_PATCHES][TILE_VECTORS] = {0};
            const Ints *pairs = coder->pairs + tile;
            for (int i = 0; i < length; i += 2, pairs += vectors)
                UNROLLED for (int p = 0; p < TILE_PATCHES; p++) {
                    int32_t pair;
                    memcpy(&pair, rows + (size_t)(first + p) * length + i, sizeof pair);
                    UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
                        sums[p][v] = add_pair_products(sums[p][v], pairs[v], pair);
                }
            UNROLLED for (int p = 0; p < TILE_PATCHES; p++)
                UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
                    products[(first + p) * vectors + tile + v] = __builtin_convertvector(sums[p][v], Floats);
        }
}

INLINE Floats invert(Floats pivots) { return (Floats)((Ints)(1 / pivots) & (pivots > MIN_PIVOT)); }

// Sets one vector of each row of `pairs`, from LANES atoms. Zipping the two halves of an array log2(LANES)
// times transposes it, and each round vectorises.
INLINE void load_atoms(Coder *coder, int vector, const int16_t *atoms, int count, const int length) {
    int32_t buffers[2][LANES * MAX_LENGTH / 2] __attribute__((aligned(64)));
    const int half = LANES * length / 4;
    int from = 0;
    memcpy(buffers[0], atoms, count * length * sizeof *atoms);
    memset(buffers[0] + count * length / 2, 0, (LANES - count) * length * sizeof *atoms);
    UNROLLED for (int round = 1; round < LANES; round *= 2, from = !from)
        for (int i = 0; i < half; i++) {
            buffers[!from][2 * i] = buffers[from][i];
            buffers[!from][2 * i + 1] = buffers[from][half + i];
        }
    Ints squares = {0};
    for (int i = 0; i < length / 2; i++) {
        const Ints pairs = coder->pairs[i * coder->vectors + vector] = arrange(((Ints *)buffers[from])[i]);
        squares = add_pair_squares(squares, pairs);
    }
    ((Floats *)coder->squares)[vector] = __builtin_convertvector(squares, Floats);
}

static void load_dictionary(Coder *coder, const int16_t *dictionary) {
    const int length = coder->length, vectors = coder->vectors;
    for (int atom = 0; atom < coder->atoms; atom += LANES) {
        const int16_t *atoms = dictionary + (size_t)atom * length;
        if (length == USUAL_LENGTH && atom + LANES <= coder->atoms)
            load_atoms(coder, atom / LANES, atoms, LANES, USUAL_LENGTH);
        else
            load_atoms(coder, atom / LANES, atoms, min_int(LANES, coder->atoms - atom), length);
    }
    for (int v = 0; v < vectors; v++) coder->inverses[v] = invert(((const Floats *)coder->squares)[v]);
    if (coder->sparsity > 1)
        for (int atom = 0; atom < coder->atoms; atom += BATCH)
            correlate(coder, batch_rows(coder, dictionary, atom, coder->atoms), coder->gram + atom * vectors);
}

// Step `step` for every patch of a batch, from the keys of the best atoms. One lane works on each patch.
INLINE void take_atoms(const Coder *coder, Batch *restrict batch, const int32_t *keys, int step,
                       int vectors) {
    const float *matches = (const float *)coder->matches, *gram = (const float *)coder->gram;
    const int width = vectors * LANES;
    Column pivot, match, along[MAX_SPARSITY];
    for (int p = 0; p < BATCH; p++) {
        const int atom = ~keys[p] & coder->rank_mask;
        batch->chosen[step][p] = atom;
        batch->gram_rows[p][step] = gram + atom * width;
        pivot.of[p] = coder->squares[atom];
        match.of[p] = matches[p * width + atom];
        UNROLLED for (int s = 0; s < step; s++) along[s].of[p] = batch->gram_rows[p][s][atom];
    }
    UNROLLED for (int v = 0; v < BATCH / LANES; v++) {
        UNROLLED for (int s = 0; s < step; s++) {
            UNROLLED for (int u = 0; u < s; u++)
                along[s].all[v] -= batch->share[s][u].all[v] * along[u].all[v];
            batch->share[step][s].all[v] = along[s].all[v] * batch->inverse[s].all[v];
            pivot.all[v] -= batch->share[step][s].all[v] * along[s].all[v];
            match.all[v] -= batch->amount[s].all[v] * along[s].all[v];
        }
        batch->inverse[step].all[v] = invert(pivot.all[v]);
        batch->amount[step].all[v] = match.all[v] * batch->inverse[step].all[v];
        batch->error.all[v] -= batch->amount[step].all[v] * match.all[v];
        UNROLLED for (int s = step; s >= 0; s--) {
            Floats weight = batch->amount[s].all[v];
            UNROLLED for (int u = step; u > s; u--)
                weight -= batch->share[u][s].all[v] * batch->weight[u].all[v];
            batch->weight[s].all[v] = weight;
        }
    }
}

// In each lane, the largest key of its atoms. A key is the top bits of a merit, and then the atom's rank.
// The first atom's merit is the error that it would leave, negated.
INLINE Ints first_keys(const Coder *coder, const Batch *batch, int p, int vectors) {
    Ints best = (Ints){0} + INT32_MIN;
    UNROLLED for (int v = 0; v < vectors; v++) {
        const Floats match = coder->matches[p * vectors + v];
        const Floats left = batch->error.of[p] - match * coder->inverses[v] * match;
        best = larger(best, ~((Ints)left | coder->rank_mask) | coder->ranks[v]);
    }
    return best;
}

// A later atom's merit is the size of what is left of its correlation.
INLINE Ints later_keys(const Coder *coder, const Batch *batch, int p, int step, int vectors) {
    const int32_t magnitude_mask = INT32_MAX & ~coder->rank_mask;
    Ints best = {0};
    _Pragma("GCC unroll 2") for (int tile = 0; tile < vectors; tile += TILE_VECTORS) {
        Floats left[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) left[v] = coder->matches[p * vectors + tile + v];
        UNROLLED for (int s = 0; s < step; s++) {
            const Floats *row = (const Floats *)batch->gram_rows[p][s] + tile;
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) left[v] -= batch->weight[s].of[p] * row[v];
        }
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
            best = larger(best, ((Ints)left[v] & magnitude_mask) | coder->ranks[tile + v]);
    }
    return best;
}

INLINE void pursue_sized(const Coder *restrict coder, Batch *restrict batch, int sparsity, int vectors) {
    UNROLLED for (int step = 0; step < sparsity; step++) {
        Ints keys[BATCH];
        _Pragma("GCC unroll 1") for (int p = 0; p < BATCH; p++)
            keys[p] = step ? later_keys(coder, batch, p, step, vectors)
                           : first_keys(coder, batch, p, vectors);
        // Halving until one lane is left of each patch.
        UNROLLED for (int count = BATCH / 2; count >= BATCH / LANES; count /= 2)
            UNROLLED for (int i = 0; i < count; i++) keys[i] = larger_of_pairs(keys[2 * i], keys[2 * i + 1]);
        take_atoms(coder, batch, (const int32_t *)keys, step, vectors);
    }
}

// `batch->error` holds the energies on entry.
static void pursue_batch(const Coder *coder, const int16_t *rows, Batch *batch) {
    correlate(coder, rows, coder->matches);
    // The recipes' own sizes as constants, so that the loops unroll.
    if (coder->vectors == USUAL_VECTORS && coder->sparsity == 1)
        pursue_sized(coder, batch, 1, USUAL_VECTORS);
    else if (coder->sparsity == 1)
        pursue_sized(coder, batch, 1, coder->vectors);
    else if (coder->vectors == USUAL_VECTORS && coder->sparsity == 8)
        pursue_sized(coder, batch, 8, USUAL_VECTORS);
    else
        pursue_sized(coder, batch, coder->sparsity, coder->vectors);
    for (int p = 0; p < BATCH; p++) batch->error.of[p] = batch->error.of[p] > 0 ? batch->error.of[p] : 0;
}

int KERNEL(pursue)(const int16_t *patches, int count, int length, const int16_t *dictionary, int atoms,
                   int sparsity, int32_t *chosen, float *weights, float *errors) {
    Coder coder;
    Batch batch;
    if (open_coder(&coder, length, atoms, sparsity)) return 1;
    load_dictionary(&coder, dictionary);
    for (int first = 0; first < count; first += BATCH) {
        const int16_t *rows = batch_rows(&coder, patches, first, count);
        for (int p = 0; p < BATCH; p++) batch.error.of[p] = energy(rows + p * length, length);
        pursue_batch(&coder, rows, &batch);
        for (int p = 0; p < min_int(BATCH, count - first); p++) {
            errors[first + p] = batch.error.of[p];
            for (int step = 0; step < sparsity; step++) {
                *chosen++ = batch.chosen[step][p];
                *weights++ = batch.weight[step].of[p];
            }
        }
    }
    close_coder(&coder);
    return 0;
}

INLINE int32_t rough_log(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    int32_t fraction = bits >> 8 & 32767;
    return (bits >> 8) + ((fraction * (32768 - fraction) >> 15) * 11357 >> 15);
}

static int64_t sum_set(const float *errors, int count, int pooled, float noise) {
    int64_t sum = 0;
    if (pooled)
        for (int i = 0; i < count; i++) sum += (int64_t)errors[i];
    else
        for (int i = 0; i < count; i++) sum += rough_log(errors[i] + noise);
    return sum;
}

int KERNEL(sum_energies)(const int16_t *patches, int sets, int count, int length, int pooled, float noise,
                         int64_t *sums) {
    float *energies = malloc(count * sizeof *energies);
    if (!energies) return 1;
    for (int set = 0; set < sets; set++) {
        for (int i = 0; i < count; i++, patches += length) energies[i] = energy(patches, length);
        sums[set] = sum_set(energies, count, pooled, noise);
    }
    free(energies);
    return 0;
}

int KERNEL(sum_errors)(const int16_t *patches, int sets, int count, int length, const int16_t *dictionaries,
                       int dictionary_count, int atoms, int sparsity, int pooled, float noise,
                       int64_t *sums) {
    Coder coder;
    Batch batch;
    const int total = sets * count, padded = total + BATCH;
    float *energies = calloc(2 * (size_t)padded, sizeof *energies);
    if (!energies || open_coder(&coder, length, atoms, sparsity)) {
        free(energies);
        return 1;
    }
    float *errors = energies + padded;
    for (int i = 0; i < total; i++) energies[i] = energy(patches + (size_t)i * length, length);
    for (int d = 0; d < dictionary_count; d++) {
        load_dictionary(&coder, dictionaries + (size_t)d * atoms * length);
        for (int first = 0; first < total; first += BATCH) {
            memcpy(&batch.error, energies + first, sizeof batch.error);
            pursue_batch(&coder, batch_rows(&coder, patches, first, total), &batch);
            memcpy(errors + first, &batch.error, sizeof batch.error);
        }
        for (int set = 0; set < sets; set++)
            sums[(size_t)set * dictionary_count + d] = sum_set(errors + set * count, count, pooled, noise);
    }
    close_coder(&coder);
    free(energies);
    return 0;
}
