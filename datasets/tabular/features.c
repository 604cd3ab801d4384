#include "datasets/tabular/features.h"

#include "base/log.h"
#include "datasets/tabular/moments.h"
#include "datasets/tabular/radix_sort.h"

#include <math.h>

constexpr int TILE_ROWS = 256; // the transpose is tiled to stay in cache

static void feature_free(gpointer data) {
    Feature *feature = data;
    g_free(feature->column);
    g_free(feature->category);
    g_free(feature->name);
    g_free(feature);
}

GPtrArray *features_new(void) {
    return g_ptr_array_new_with_free_func(feature_free);
}

void features_add(GPtrArray *features, const char *column, const char *category) {
    Feature *feature = g_new(Feature, 1);
    *feature =
        (Feature){g_strdup(column), g_strdup(category), g_strjoin("=", column, category, NULL)};
    g_ptr_array_add(features, feature);
}

void features_add_column(GPtrArray *features, const Column *column) {
    if (column->type == COLUMN_NUMERIC) {
        features_add(features, column->name, NULL);
    }
    for (guint code = 0; code < column->categories->len; code++) {
        features_add(features, column->name, column->categories->pdata[code]);
    }
}

static int compare_names(gconstpointer left, gconstpointer right) {
    g_autofree char *left_key = column_make_key(((const Feature *)left)->name);
    g_autofree char *right_key = column_make_key(((const Feature *)right)->name);
    return strcmp(left_key, right_key);
}

void features_sort(GPtrArray *features) {
    g_ptr_array_sort_values(features, compare_names);
}

Status features_select_columns(DataFrame *frame, const GPtrArray *features) {
    for (guint i = 0; i < features->len; i++) {
        const Feature *feature = features->pdata[i];
        Column *column = NULL;
        TRY(data_frame_require_column(&column, frame, feature->column));
        column->type = feature->category ? COLUMN_CATEGORICAL : COLUMN_NUMERIC;
    }
    return STATUS_OK;
}

Samples features_extract_samples(const DataFrame *frame, const GPtrArray *features,
                                 int class_count) {
    Samples samples = samples_new((int)frame->row_locations->len, (int)features->len, class_count);
    g_autofree const Column **columns = g_new(const Column *, features->len);
    g_autofree int32_t *codes = g_new(int32_t, features->len);
    for (int i = 0; i < samples.column_count; i++) {
        const Feature *feature = features->pdata[i];
        columns[i] = data_frame_find_column(frame, feature->column);
        codes[i] =
            feature->category ? column_find_category(columns[i], feature->category) : NO_CATEGORY;
    }
    for (int first_row = 0; first_row < samples.row_count; first_row += TILE_ROWS) {
        for (int i = 0; i < samples.column_count; i++) {
            const Column *column = columns[i];
            for (int row = first_row; row < MIN(first_row + TILE_ROWS, samples.row_count); row++) {
                samples_get_row(&samples, row)[i] =
                    column->type == COLUMN_NUMERIC
                        ? g_array_index(column->numbers, float, row)
                        : (float)(codes[i] != NO_CATEGORY &&
                                  g_array_index(column->codes, int32_t, row) == codes[i]);
            }
        }
    }
    return samples;
}

static void warn_about_column(const DataFrame *frame, const Column *column, const bool *is_known) {
    constexpr int max_listed_count = 5;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint code = 0, count = 0; code < column->categories->len && count <= max_listed_count;
         code++) {
        if (!is_known[code]) {
            g_string_append(names, count > 0 ? ", " : "");
            g_string_append_printf(names, count++ < max_listed_count ? "'%.40s'" : "...",
                                   (char *)column->categories->pdata[code]);
        }
    }
    int row_count = 0;
    RowLocation first = {0};
    for (guint row = 0; row < column->codes->len; row++) {
        int32_t code = g_array_index(column->codes, int32_t, row);
        if (code != NO_CATEGORY && !is_known[code] && row_count++ == 0) {
            first = g_array_index(frame->row_locations, RowLocation, row);
        }
    }
    if (row_count > 0) {
        log_warning("the column '%s' has a category unseen by the model in %d row%s, the first at "
                    "%s:%d: %s",
                    column->name, row_count, row_count == 1 ? "" : "s",
                    (char *)frame->file_paths->pdata[first.file_index], first.line, names->str);
    }
}

void features_warn_about_unseen_categories(const DataFrame *frame,
                                           const GPtrArray *known_categories) {
    g_autofree const Column **columns = g_new(const Column *, known_categories->len);
    for (guint i = 0; i < known_categories->len; i++) {
        columns[i] = data_frame_find_column(frame, ((Feature *)known_categories->pdata[i])->column);
    }
    for (guint index = 0; index < frame->columns->len; index++) {
        const Column *column = frame->columns->pdata[index];
        if (column->type != COLUMN_CATEGORICAL) {
            continue;
        }
        g_autofree bool *is_known = g_new0(bool, column->categories->len);
        for (guint i = 0; i < known_categories->len; i++) {
            const Feature *feature = known_categories->pdata[i];
            int32_t code = columns[i] == column ? column_find_category(column, feature->category)
                                                : NO_CATEGORY;
            if (code != NO_CATEGORY) {
                is_known[code] = true;
            }
        }
        warn_about_column(frame, column, is_known);
    }
}

void features_apply_mask(GPtrArray *features, Samples *samples, const bool *keep_mask) {
    samples_keep_columns(samples, keep_mask);
    for (guint i = features->len; i-- > 0;) {
        if (!keep_mask[i]) {
            g_ptr_array_remove_index(features, i);
        }
    }
}

static bool columns_are_equal(const Samples *samples, int left, int right) {
    for (int row = 0; row < samples->row_count; row++) {
        const float *values = samples_get_row(samples, row);
        if (radix_encode_float(values[left]) != radix_encode_float(values[right])) {
            return false;
        }
    }
    return true;
}

// Radix keys are compared, so that NaN equals NaN.
FeatureRedundancy *features_find_redundant(const Samples *samples) {
    FeatureRedundancy *redundancies = g_new0(FeatureRedundancy, samples->column_count);
    g_autofree uint64_t *hashes = g_new0(uint64_t, samples->column_count);
    g_autofree bool *varies = g_new0(bool, samples->column_count);
    for (int row = 0; row < samples->row_count; row++) {
        for (int column = 0; column < samples->column_count; column++) {
            uint32_t key = radix_encode_float(samples_get_row(samples, row)[column]);
            varies[column] |= key != radix_encode_float(samples->values[column]);
            hashes[column] = (hashes[column] ^ key) * 0x100000001b3U;
        }
    }
    for (int column = 0; column < samples->column_count; column++) {
        redundancies[column] = varies[column] ? FEATURE_USEFUL : FEATURE_CONSTANT;
        for (int earlier = 0; earlier < column && redundancies[column] == FEATURE_USEFUL;
             earlier++) {
            if (hashes[earlier] == hashes[column] && columns_are_equal(samples, earlier, column)) {
                redundancies[column] = FEATURE_DUPLICATE;
            }
        }
    }
    return redundancies;
}

// `moments` is one column's, with `stride` elements between classes.
static double compute_f_statistic(const Moments *moments, int stride, int class_count) {
    double row_count = 0;
    double total = 0;
    int present_class_count = 0;
    for (int label = 0; label < class_count; label++) {
        row_count += moments[label * stride].count;
        total += moments[label * stride].count * moments_get_mean(moments[label * stride]);
        present_class_count += moments[label * stride].count > 0;
    }
    double between_ss = 0;
    double within_ss = 0;
    for (int label = 0; label < class_count; label++) {
        Moments class_moments = moments[label * stride];
        between_ss +=
            class_moments.count * pow(moments_get_mean(class_moments) - total / row_count, 2);
        within_ss += class_moments.count * moments_get_variance(class_moments);
    }
    double ratio =
        between_ss / (present_class_count - 1) / (within_ss / (row_count - present_class_count));
    return present_class_count > 1 && !isnan(ratio) ? ratio : 0;
}

double *features_compute_anova_f(const Samples *samples) {
    size_t column_count = samples->column_count;
    g_autofree Moments *moments = g_new0(Moments, column_count * samples->class_count);
    for (int row = 0; row < samples->row_count; row++) {
        for (size_t column = 0; column < column_count; column++) {
            moments_add(&moments[samples->classes[row] * column_count + column],
                        samples_get_row(samples, row)[column]);
        }
    }
    double *f_statistics = g_new(double, column_count);
    for (size_t column = 0; column < column_count; column++) {
        f_statistics[column] =
            compute_f_statistic(moments + column, (int)column_count, samples->class_count);
    }
    return f_statistics;
}
