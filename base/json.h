// Jansson wrappers with Status errors and g_autoptr support.
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

Status json_read_file(json_t **out, const char *path);
Status json_write_file(const char *path, const json_t *value);
void json_print_line(FILE *stream, const json_t *value);
void json_append_line(GString *text, const json_t *value);
// Serializes `value` in compact form, for comparing and hashing. NULL serializes as null.
char *json_to_string(const json_t *value);

// Unlike Jansson's constructors these never return NULL: invalid UTF-8 becomes U+FFFD, and NaN or
// infinity becomes null.
json_t *json_make_string(const char *text);
json_t *json_make_number(double number);
