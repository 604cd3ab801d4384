// Formats a netflow run's results as the tables that `train` and `eval` print.
#include "trainer/netflow/results.h"

#include "base/log.h"

#include <string.h>

enum { MAX_SHOWN_FEATURES = 10, MAX_SHOWN_CLASSES = 20, NAME_WIDTH = 30 };

static int get_display_width(gunichar character) {
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

// Prints `prefix` and `name` with control characters sanitized, truncated or padded to NAME_WIDTH
// columns.
static void print_name(FILE *stream, const char *prefix, const json_t *name) {
    g_autofree char *full_name = g_strconcat(prefix, json_string_value(name), NULL);
    g_autofree char *text = log_sanitize_text(full_name, "");
    const char *end = text;
    int remaining_width = NAME_WIDTH;
    for (; *end && get_display_width(g_utf8_get_char(end)) <= remaining_width;
         end = g_utf8_next_char(end)) {
        remaining_width -= get_display_width(g_utf8_get_char(end));
    }
    fprintf(stream, "%.*s%*s", (int)(end - text), text, remaining_width, "");
}

static void print_number(FILE *stream, const json_t *object, const char *key, int decimals) {
    const json_t *number = json_object_get(object, key);
    if (json_is_number(number)) {
        fprintf(stream, " %9.*f", decimals, json_number_value(number));
    } else {
        fprintf(stream, " %9s", "-");
    }
}

static void print_models(FILE *stream, const json_t *results, const char *metrics_key,
                         const char *title) {
    static const char *const keys[] = {"accuracy", "precision", "recall", "f1", "auc", "brier"};
    const char *best = json_string_value(json_object_get(results, "best"));
    json_t *models = json_object_get(results, "models");
    const json_t *count =
        json_object_get(json_object_get(json_object_get(models, best), metrics_key), "count");
    if (!count) {
        return;
    }
    g_autofree char *heading =
        g_strdup_printf("%s, %d rows", title, (int)json_integer_value(count));
    fprintf(stream, "%-*s  accuracy precision    recall        F1       AUC     Brier\n",
            NAME_WIDTH, heading);
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(models, name, entry) {
        if (json_object_get(entry, metrics_key)) {
            fprintf(stream, "%c %-*s", g_str_equal(name, best) ? '*' : ' ', NAME_WIDTH - 2, name);
            for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
                print_number(stream, json_object_get(entry, metrics_key), keys[i], 4);
            }
            fputc('\n', stream);
        }
    }
}

static void print_confusion(FILE *stream, const json_t *results) {
    const json_t *classes = json_object_get(results, "classes");
    const json_t *rows = json_object_get(json_object_get(results, "test"), "confusion");
    if (!rows || json_array_size(rows) > MAX_SHOWN_CLASSES) {
        return;
    }
    g_autofree char *count =
        json_to_string(json_object_get(json_object_get(results, "test"), "count"));
    int width = (int)strlen(count) + 1;
    fprintf(stream, "\n%-*s", NAME_WIDTH, "true class, predicted as");
    for (size_t column = 0; column < json_array_size(rows); column++) {
        fprintf(stream, "%*zu", width, column);
    }
    for (size_t row = 0; row < json_array_size(rows); row++) {
        g_autofree char *number = g_strdup_printf("%3zu ", row);
        fputc('\n', stream);
        print_name(stream, number, json_array_get(classes, row));
        for (size_t column = 0; column < json_array_size(rows); column++) {
            fprintf(stream, "%*d", width,
                    (int)json_integer_value(json_array_get(json_array_get(rows, row), column)));
        }
    }
    fputc('\n', stream);
}

static void print_features(FILE *stream, const json_t *results) {
    g_autoptr(GPtrArray) features = netflow_results_rank_features(&(const char *){NULL}, results);
    if (features->len > 0) {
        fprintf(stream, "\n%-*s   ANOVA F      tree    forest  boosting\n", NAME_WIDTH,
                "feature importance");
    }
    for (guint i = 0; i < MIN(features->len, MAX_SHOWN_FEATURES); i++) {
        print_name(stream, "  ", json_object_get(features->pdata[i], "name"));
        print_number(stream, features->pdata[i], "anova", 1);
        for (NetflowKind kind = NETFLOW_TREE; kind <= NETFLOW_BOOSTING; kind++) {
            print_number(stream, features->pdata[i], netflow_kind_names[kind], 3);
        }
        fputc('\n', stream);
    }
}

void netflow_results_print(FILE *stream, const json_t *results) {
    bool has_test = json_object_get(results, "test") != NULL;
    print_models(stream, results, "test", "test");
    if (json_array_size(json_object_get(results, "classes")) > 2 || !has_test) {
        print_models(stream, results, "detection", "benign or not");
    }
    if (json_object_get(results, "validation")) {
        fputs("* was chosen on the validation rows\n", stream);
    }
    print_confusion(stream, results);
    print_features(stream, results);
}
