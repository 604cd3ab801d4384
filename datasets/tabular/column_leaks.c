#include "datasets/tabular/column_leaks.h"

#include <math.h>

// With fewer values, a measurement may look like a counter or a timestamp by chance.
constexpr guint MIN_VALUE_COUNT = 16;
constexpr guint MAX_SAMPLED_CATEGORIES = 64;

bool column_key_leaks_label(const char *key) {
    static const char pattern[] =
        "^(|unnamed|no|(flow|row|record|session)?(u?id|index|idx|key|number)" // identifiers
        "|(ip|ipv[46]|l4|tcp|udp)?(src|source|dst|dest|destination|idorig|idresp)"
        "(ip|ipv[46])?(addr|address|mac|host|port|h|p)?"
        "|(s|d|ds|local|remote|client|server|external|internal)?(ip|addr|address|mac|port)"
        "|ts|(flow)?(start|end|s|l)?(time|timestamp|date|datetime)"
        "|(detailed)?label|class|attack(type)?" // copies of the label
        "|(attack|attempted|sub)?cat(egory)?"
        ")[0-9]*$";
    static GRegex *regex = NULL;
    if (g_once_init_enter(&regex)) {
        g_once_init_leave(&regex, g_regex_new(pattern, 0, 0, NULL));
    }
    return g_regex_match(regex, key, 0, NULL);
}

static bool has_addresses_or_dates(const GPtrArray *categories) {
    g_autoptr(GRegex) regex =
        g_regex_new("^\\d+([./-]\\d+){2}|\\d:\\d\\d|^[[:xdigit:]]*:[[:xdigit:]]*:|^\\d+年\\d+月"
                    "|\\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .,/-]+\\d",
                    G_REGEX_CASELESS, 0, NULL);
    guint sample_count = MIN(categories->len, MAX_SAMPLED_CATEGORIES);
    guint match_count = 0;
    for (guint i = 0; i < sample_count; i++) {
        match_count += g_regex_match(regex, categories->pdata[i], 0, NULL) ? 1 : 0;
    }
    return match_count > 0 && 2 * match_count >= sample_count;
}

// Statistics of a column's values that are not missing, in row order.
typedef struct {
    guint count, nonzero_count;
    guint increase_count, decrease_count; // from one value to the next
    float min, max, min_nonzero;
    bool has_fractions;
} ValueStats;

static ValueStats compute_value_stats(const GArray *numbers) {
    ValueStats stats = {.min = INFINITY, .max = -INFINITY, .min_nonzero = INFINITY};
    float previous = NAN;
    for (guint row = 0; row < numbers->len; row++) {
        float value = g_array_index(numbers, float, row);
        if (isnan(value)) {
            continue;
        }
        stats.count++;
        stats.nonzero_count += value != 0;
        stats.increase_count += value > previous;
        stats.decrease_count += value < previous;
        stats.min = MIN(stats.min, value);
        stats.max = MAX(stats.max, value);
        stats.min_nonzero = MIN(stats.min_nonzero, value != 0 ? value : INFINITY);
        stats.has_fractions |= fabsf(value) < 0x1p23f && value != (float)(int32_t)value;
        previous = value;
    }
    return stats;
}

// Whether all values are dates from the 1990s to about 2100 in one encoding. Exporters write 0 for
// an absent time.
static bool is_timestamp(ValueStats stats) {
    static const struct {
        float min, max;
        bool needs_fractions;
    } encodings[] = {
        {8e8f, 4.2e9f, false},      // Unix time in seconds
        {8e11f, 4.2e12f, false},    // milliseconds
        {8e14f, 4.2e15f, false},    // microseconds
        {8e17f, 4.2e18f, false},    // nanoseconds
        {1.99e7f, 2.1e7f, false},   // YYYYMMDD
        {1.99e11f, 2.1e11f, false}, // YYYYMMDDhhmm
        {1.99e13f, 2.1e13f, false}, // YYYYMMDDhhmmss
        {3.5e4f, 5.5e4f, true},     // a spreadsheet's days since 1900, up to 2050
    };
    for (size_t i = 0; stats.nonzero_count >= MIN_VALUE_COUNT && i < G_N_ELEMENTS(encodings); i++) {
        if (stats.min_nonzero >= encodings[i].min && stats.max <= encodings[i].max) {
            return stats.has_fractions || !encodings[i].needs_fractions;
        }
    }
    return false;
}

// Whether the values rise or fall with the row index, except for restarts between captures. A table
// may also be sorted by a measurement, which has ties and a unit in its name.
static bool follows_row_order(ValueStats stats, const char *key) {
    constexpr double min_monotonic_fraction = 0.95;
    guint change_count = stats.increase_count + stats.decrease_count;
    guint monotonic_count = MAX(stats.increase_count, stats.decrease_count);
    if (monotonic_count < MIN_VALUE_COUNT ||
        monotonic_count < min_monotonic_fraction * change_count) {
        return false;
    }
    return change_count == stats.count - 1 ||
           !g_regex_match_simple("byte|byts|packets|pkts|len|size|dur|iat|rate", key, 0, 0);
}

// Whether the values are a shuffled or subsampled counter: distinct integers in a range so narrow
// that n random draws from it would collide, with n² / (2 range) expected collisions.
static bool is_shuffled_counter(ValueStats stats, const GArray *numbers) {
    constexpr double min_expected_collisions = 10;
    constexpr double max_range = 0x1p24; // a float holds every integer up to this
    double range = (double)stats.max - stats.min + 1;
    if (stats.has_fractions || stats.count < MIN_VALUE_COUNT || range > max_range ||
        (double)stats.count * stats.count < 2 * range * min_expected_collisions) {
        return false;
    }
    g_autofree bool *seen = g_new0(bool, (size_t)range);
    for (guint row = 0; row < numbers->len; row++) {
        double offset = (double)g_array_index(numbers, float, row) - stats.min;
        if (isnan(offset)) {
            continue;
        }
        if (seen[(size_t)offset]) {
            return false;
        }
        seen[(size_t)offset] = true;
    }
    return true;
}

bool column_values_leak_label(const Column *column) {
    if (column->type != COLUMN_NUMERIC) {
        return has_addresses_or_dates(column->categories);
    }
    ValueStats stats = compute_value_stats(column->numbers);
    return is_timestamp(stats) || follows_row_order(stats, column->key) ||
           is_shuffled_counter(stats, column->numbers);
}
