// One YAML document as a tree that records line numbers and keeps scalars as strings.
#pragma once

#include "base/error.h"

typedef enum { YAML_TREE_SCALAR, YAML_TREE_LIST, YAML_TREE_MAP } YamlKind;

typedef struct {
    YamlKind kind;
    int line;
    char *text;        // value of a scalar; valid UTF-8
    bool is_plain;     // true for an unquoted scalar
    GPtrArray *keys;   // unique scalar keys of a map, in file order
    GPtrArray *values; // items of a list, or values of a map
    int height;        // subtree height, with aliases expanded
    int node_count;    // subtree size, with aliases expanded
} YamlTree;

// An empty document is a null scalar. An alias shares its anchor's node; there are no cycles.
// text[size] must be NUL. Error messages start with `origin` and the line number.
Status yaml_tree_parse(YamlTree **out, const char *text, size_t size, const char *origin);
Status yaml_tree_read_file(YamlTree **out, const char *path);
void yaml_tree_free(YamlTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlTree, yaml_tree_free)

// True for an omitted value, `~` and `null`.
bool yaml_tree_is_null(const YamlTree *tree);

// Appends valid UTF-8 `text` as a double-quoted scalar on one line.
void yaml_tree_append_quoted(GString *out, const char *text);
