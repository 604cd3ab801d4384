#include "datasets/tabular/column.h"

#include "datasets/tabular/flow_schema.h"

#include <math.h>
#include <string.h>

Column *column_new(const char *name, ColumnOrigin origin) {
    Column *column = g_new(Column, 1);
    *column = (Column){
        .name = g_strdup(name),
        .key = column_make_key(name),
        .origin = origin,
        .numbers = g_array_new(FALSE, FALSE, sizeof(float)),
        .codes = g_array_new(FALSE, FALSE, sizeof(int32_t)),
        .categories = g_ptr_array_new_with_free_func(g_free),
        .code_by_spelling = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .code_by_normalized_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    column->schema_id = flow_schema_identify_column(column->key);
    return column;
}

void column_free(Column *column) {
    g_free(column->name);
    g_free(column->key);
    g_array_unref(column->numbers);
    g_array_unref(column->codes);
    g_ptr_array_unref(column->categories);
    g_hash_table_unref(column->code_by_spelling);
    g_hash_table_unref(column->code_by_normalized_text);
    g_free(column->first_string_location);
    g_free(column);
}

char *column_make_key(const char *name) {
    g_autofree char *nfkc = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    GString *key = g_string_new(NULL);
    for (const char *c = nfkc ? nfkc : ""; *c; c = g_utf8_next_char(c)) {
        if (g_unichar_isalnum(g_utf8_get_char(c))) {
            g_string_append_unichar(key, g_unichar_tolower(g_utf8_get_char(c)));
        }
    }
    return g_string_free(key, FALSE);
}

int32_t column_find_category(const Column *column, const char *category) {
    g_autofree char *normalized = cell_normalize_text(category);
    return GPOINTER_TO_INT(g_hash_table_lookup(column->code_by_normalized_text, normalized)) - 1;
}

// Returns the category's code. Takes ownership of `spelling`.
static int32_t intern_category(Column *column, char *spelling) {
    int32_t code = GPOINTER_TO_INT(g_hash_table_lookup(column->code_by_spelling, spelling)) - 1;
    if (code != NO_CATEGORY) {
        g_free(spelling);
        return code;
    }
    code = column_find_category(column, spelling);
    if (code == NO_CATEGORY) {
        code = (int32_t)column->categories->len;
        g_ptr_array_add(column->categories, g_strdup(spelling));
        g_hash_table_insert(column->code_by_normalized_text, cell_normalize_text(spelling),
                            GINT_TO_POINTER(code + 1));
    }
    g_hash_table_insert(column->code_by_spelling, spelling, GINT_TO_POINTER(code + 1));
    return code;
}

// While the type is COLUMN_INFERRED, `codes` may be shorter than `numbers`.
static void pad_codes(Column *column, guint row_count) {
    for (int32_t missing_code = NO_CATEGORY; column->codes->len < row_count;) {
        g_array_append_val(column->codes, missing_code);
    }
}

CellKind column_append_cell(Column *column, Cell cell) {
    if (column->type == COLUMN_STRING) {
        g_ptr_array_add(column->categories, g_strndup(cell.length ? cell.text : "", cell.length));
        return cell.length ? CELL_STRING : CELL_MISSING;
    }
    if (column->type >= COLUMN_CATEGORICAL) {
        int32_t code =
            cell.length ? intern_category(column, g_strndup(cell.text, cell.length)) : NO_CATEGORY;
        g_array_append_val(column->codes, code);
        return cell.length ? CELL_STRING : CELL_MISSING;
    }
    double number = 0;
    CellKind kind = cell_parse_number(&number, cell);
    if (kind == CELL_STRING) {
        int32_t code = intern_category(column, g_strndup(cell.text, cell.length));
        pad_codes(column, column->numbers->len);
        g_array_append_val(column->codes, code);
        column->string_count++;
    }
    float value = (float)number;
    g_array_append_val(column->numbers, value);
    column->number_count += kind >= CELL_INTEGER;
    return kind;
}

Status column_infer_type(Column *column) {
    if (column->string_count == 0) {
        column->type = column->type == COLUMN_INFERRED ? COLUMN_NUMERIC : column->type;
        return STATUS_OK;
    }
    if (column->type == COLUMN_NUMERIC || column->number_count > column->string_count) {
        return error_input("%s: column '%s' has the value '%.60s'; expected a number",
                           column->first_string_location, column->name,
                           (char *)column->categories->pdata[0]);
    }
    column->type = COLUMN_CATEGORICAL;
    pad_codes(column, column->numbers->len);
    for (guint row = 0; row < column->numbers->len; row++) {
        float number = g_array_index(column->numbers, float, row);
        if (!isnan(number)) {
            g_array_index(column->codes, int32_t, row) =
                intern_category(column, g_strdup_printf("%.7g", (double)number));
        }
    }
    return STATUS_OK;
}
