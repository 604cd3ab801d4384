#include "datasets/tabular/radix_sort.h"

#include <glib.h>

constexpr int MAX_DIGIT_BITS = 11;
constexpr int MAX_INSERTION_SORT_COUNT = 20;

static uint64_t *insertion_sort(uint64_t *keys, int count, int shift) {
    for (int i = 1; i < count; i++) {
        uint64_t key = keys[i];
        int index = i;
        for (; index > 0 && keys[index - 1] >> shift > key >> shift; index--) {
            keys[index] = keys[index - 1];
        }
        keys[index] = key;
    }
    return keys;
}

static void sort_by_digit(uint64_t *sorted, const uint64_t *keys, int count, int shift,
                          int bit_count) {
    int bucket_offsets[1 << MAX_DIGIT_BITS];
    uint64_t mask = (1U << bit_count) - 1;
    memset(bucket_offsets, 0, sizeof *bucket_offsets << bit_count);
    for (int i = 0; i < count; i++) {
        bucket_offsets[keys[i] >> shift & mask]++;
    }
    for (int digit = 0, total = 0; digit < 1 << bit_count; digit++) {
        int bucket_size = bucket_offsets[digit];
        bucket_offsets[digit] = total;
        total += bucket_size;
    }
    for (int i = 0; i < count; i++) {
        sorted[bucket_offsets[keys[i] >> shift & mask]++] = keys[i];
    }
}

// Small inputs use narrow digits, so that clearing the histogram does not dominate.
uint64_t *radix_sort(uint64_t *keys, uint64_t *scratch, int count, int shift, int bit_count) {
    if (count <= MAX_INSERTION_SORT_COUNT) {
        return insertion_sort(keys, count, shift);
    }
    int max_digit_bits = MIN((int)g_bit_storage(count) + 1, MAX_DIGIT_BITS);
    for (int pass_count = (bit_count + max_digit_bits - 1) / max_digit_bits; pass_count > 0;
         pass_count--) {
        int digit_bits = bit_count / pass_count;
        sort_by_digit(scratch, keys, count, shift, digit_bits);
        uint64_t *sorted = scratch;
        scratch = keys;
        keys = sorted;
        shift += digit_bits;
        bit_count -= digit_bits;
    }
    return keys;
}
