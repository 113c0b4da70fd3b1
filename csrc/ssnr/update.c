// K-SVD's update of the atoms (clause 7.5).
#include <math.h>
#include <stdlib.h>

#include "dot.h"
#include "kernels.h"

enum {
    UNIT = 1 << 14,     // an atom's norm
    MAX_GAIN = 131000,  // times an atom's sample, this fits in 32 bits
};

// gcc would merge two rounds of an outer loop, and then fail to vectorise the inner one.
#define KEEP_ROUNDS_APART __asm__("")

typedef struct {
    int32_t patch, gain;
} Use;

INLINE int32_t gain_of(float weight) {
    float gain = weight * UNIT;
    gain = gain > -MAX_GAIN ? gain : -MAX_GAIN;
    return (int32_t)rintf(gain < MAX_GAIN ? gain : MAX_GAIN);
}

INLINE int32_t part(int32_t gain, int16_t sample) { return (gain * sample + UNIT / 2) >> 14; }

INLINE int16_t saturate(int32_t value) { return (int16_t)clamp_int(value, INT16_MIN, INT16_MAX); }

INLINE void find_residual(const int16_t *patch, const int16_t *dictionary, const int32_t *chosen,
                          const int32_t *gains, int sparsity, int16_t *restrict residual, int length) {
    int32_t left[MAX_LENGTH];
    for (int i = 0; i < length; i++) left[i] = patch[i];
    for (int step = 0; step < sparsity; step++) {
        const int16_t *atom = dictionary + chosen[step] * length;
        for (int i = 0; i < length; i++) left[i] -= part(gains[step], atom[i]);
        KEEP_ROUNDS_APART;
    }
    for (int i = 0; i < length; i++) residual[i] = saturate(left[i]);
}

// Scales `direction` to an atom, or leaves the atom as it is if the direction is zero.
INLINE void normalise(double *restrict direction, int16_t *restrict atom, int length) {
    double peak = 0, squares = 0;
    for (int i = 0; i < length; i++) peak = fabs(direction[i]) > peak ? fabs(direction[i]) : peak;
    if (peak == 0) return;
    for (int i = 0; i < length; i++) direction[i] = rint(direction[i] * (1048576 / peak));
    for (int i = 0; i < length; i++) squares += direction[i] * direction[i];
    for (int i = 0; i < length; i++) atom[i] = (int16_t)rint(direction[i] * (UNIT / sqrt(squares)));
}

// Residuals are left as they are if `shared` is 0: no later atom reads them.
INLINE void update_atom(int16_t *restrict atom, const Use *uses, int count, int16_t *restrict residuals,
                        int shared, int length) {
    double direction[MAX_LENGTH], squares = 0;  // sums of integers, and exact: they stay under 2^53
    int16_t old[MAX_LENGTH];
    for (int i = 0; i < length; i++) direction[i] = 0, old[i] = atom[i];
    for (const Use *use = uses; use < uses + count; use++) {
        const int16_t *residual = residuals + (size_t)use->patch * length;
        squares += (double)use->gain * use->gain;
        for (int i = 0; i < length; i++) direction[i] += (double)use->gain * residual[i];
        KEEP_ROUNDS_APART;
    }
    for (int i = 0; i < length; i++) direction[i] += squares / UNIT * old[i];
    normalise(direction, atom, length);
    if (!shared) return;
    const int64_t overlap = dot(old, atom, length);
    for (const Use *use = uses; use < uses + count; use++) {
        int16_t *residual = residuals + (size_t)use->patch * length;
        int64_t match = dot(residual, atom, length) * UNIT + use->gain * overlap;
        int32_t gain = clamp_int((int32_t)((match + (1 << 27)) >> 28), -MAX_GAIN, MAX_GAIN);
        for (int i = 0; i < length; i++)
            residual[i] = saturate(residual[i] + part(use->gain, old[i]) - part(gain, atom[i]));
    }
}

INLINE int update_sized(const int16_t *patches, int count, const int length, int16_t *dictionary, int atoms,
                        int sparsity, const int32_t *chosen, const float *weights) {
    const size_t total = (size_t)count * sparsity;
    int16_t *residuals = aligned_alloc(64, ((size_t)count * length * sizeof *residuals | 63) + 1);
    int32_t *gains = malloc(total * sizeof *gains), *starts = calloc(atoms + 2, sizeof *starts);
    Use *uses = malloc(total * sizeof *uses);
    const int failed = !residuals || !gains || !starts || !uses;
    if (!failed) {
        for (size_t i = 0; i < total; i++) gains[i] = gain_of(weights[i]);
        for (size_t p = 0; p < (size_t)count; p++)
            find_residual(patches + p * length, dictionary, chosen + p * sparsity, gains + p * sparsity,
                          sparsity, residuals + p * length, length);
        // A counting sort by atom. Filling an atom's list moves its start one place down in `starts`.
        for (size_t i = 0; i < total; i++) starts[chosen[i] + 2] += gains[i] != 0;
        for (int atom = 0; atom < atoms; atom++) starts[atom + 2] += starts[atom + 1];
        for (int p = 0, i = 0; p < count; p++)
            for (int step = 0; step < sparsity; step++, i++)
                if (gains[i]) uses[starts[chosen[i] + 1]++] = (Use){p, gains[i]};
        for (int atom = 0; atom < atoms; atom++)
            update_atom(dictionary + atom * length, uses + starts[atom], starts[atom + 1] - starts[atom],
                        residuals, sparsity > 1, length);
    }
    free(residuals), free(gains), free(starts), free(uses);
    return failed;
}

int KERNEL(update_atoms)(const int16_t *patches, int count, int length, int16_t *dictionary, int atoms,
                         int sparsity, const int32_t *chosen, const float *weights) {
    if (length == USUAL_LENGTH)
        return update_sized(patches, count, USUAL_LENGTH, dictionary, atoms, sparsity, chosen, weights);
    return update_sized(patches, count, length, dictionary, atoms, sparsity, chosen, weights);
}
