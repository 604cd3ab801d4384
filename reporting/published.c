#include "reporting/published.h"

#include "reporting/assets.h"

#include <string.h>

Status published_read(YamlTree **out) {
    return yaml_tree_parse(out, asset_published, strlen(asset_published), "published.yaml");
}

const YamlTree *published_get_value(const YamlTree *map, const char *key) {
    for (guint i = 0; map && map->kind == YAML_TREE_MAP && i < map->keys->len; i++) {
        if (g_str_equal(((const YamlTree *)map->keys->pdata[i])->text, key)) {
            return map->values->pdata[i];
        }
    }
    return NULL;
}

const YamlTree *published_get_item(const YamlTree *list, guint index) {
    return list && list->kind == YAML_TREE_LIST && index < list->values->len
               ? list->values->pdata[index]
               : NULL;
}

const YamlTree *published_get_next_item(const YamlTree *list, const YamlTree *item) {
    guint index = 0;
    return g_ptr_array_find(list->values, item, &index) ? published_get_item(list, index + 1)
                                                        : NULL;
}

const char *published_get_string(const YamlTree *map, const char *key) {
    const YamlTree *value = published_get_value(map, key);
    return value ? value->text : NULL;
}

double published_get_number(const YamlTree *scalar) {
    return scalar && !yaml_tree_is_null(scalar) ? g_ascii_strtod(scalar->text, NULL) : NAN;
}

void published_add_values(Table *table, const YamlTree *values, guint count) {
    for (guint i = 0; i < count; i++) {
        const YamlTree *value = published_get_item(values, i);
        const char *decimal_point = value ? strchr(value->text, '.') : NULL;
        table_add_number(table, published_get_number(value),
                         decimal_point ? (int)strlen(decimal_point + 1) : 0);
    }
}

void published_start_row(Table *table, const char *label, RowStyle style) {
    table_add_row(table, style);
    table_add_text(table, "%s", label);
    table_add_text(table, "%s", style == ROW_PUBLISHED ? "paper" : "ours");
}

void published_explain_not_run(Table *table, const PaperContext *paper) {
    for (guint i = 0; i < table->rows->len; i++) {
        if (((const TableRow *)table->rows->pdata[i])->not_run) {
            table_add_note(table, "%s", published_get_string(paper->published, "not_run"));
            return;
        }
    }
}

const RankerScores *published_find_scores(const PaperContext *paper, const char *reference) {
    g_auto(GStrv) parts = g_strsplit(reference, "/", 3);
    return dataset_scores_find(paper->dataset_scores, parts[0], parts[1], SPLIT_TEST,
                               parts[2] != NULL);
}
