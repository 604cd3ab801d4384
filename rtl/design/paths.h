// Classifies a path as design RTL, testbench, vendored or generated, without reading the file.
#pragma once

typedef enum {
    PATH_DESIGN,
    PATH_TESTBENCH,
    PATH_VENDORED,
    PATH_GENERATED,
    PATH_CLASS_COUNT
} PathClass;
extern const char *const path_class_names[]; // "design", "testbench", "vendored", "generated", NULL

// These classify only the last component of `path`, for a traversal that has already classified its
// ancestors.
PathClass path_classify_directory(const char *path);
PathClass path_classify_file(const char *path);

// Classifies a file by its directories, outermost first, then by its basename. `path` must be
// relative to the project root, so that the project's own location has no effect.
PathClass path_classify(const char *path);

// Whether one of the shell `patterns` (NULL-terminated, or NULL) matches consecutive components of
// `path`. A `*` also matches slashes, and a pattern that starts with / or ./ is anchored.
bool path_matches_patterns(const char *path, char *const *patterns);
