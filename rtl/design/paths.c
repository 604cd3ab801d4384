#include "rtl/design/paths.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

const char *const path_class_names[] = {"design", "testbench", "vendored", "generated", NULL};

// Lowercase patterns, each with an optional leading or trailing `*`. Files named test_* or *_test
// are classified as PATH_DESIGN, because self-test and scan logic use such names.
typedef const char *const PatternTable[PATH_CLASS_COUNT][24];

static PatternTable directory_patterns = {
    [PATH_TESTBENCH] = {"tb",         "tbs",     "tb_*",   "*_tb",  "testbench*",   "test",
                        "tests",      "dv",      "*_dv",   "verif", "verification", "sim",
                        "simulation", "bench",   "formal", "fpv",   "sva",          "uvm",
                        "cocotb",     "pre_sca", "uvmf_*"},
    [PATH_VENDORED] = {"vendor", "vendored", "third_party", "third-party", "thirdparty", "3rdparty",
                       "external", "extern", "deps", ".bender"},
    [PATH_GENERATED] = {"*autogen", "generated", "generated-src", "obj_dir"},
};

static PatternTable stem_patterns = {
    [PATH_TESTBENCH] = {"tb", "tb_*", "*_tb", "*_tb_pkg", "*_tb_top", "testbench*", "*_testbench",
                        "*_sva", "*_bind", "*_fpv"},
    [PATH_GENERATED] = {"*_reg_top", "*_reg_pkg", "*_autogen", "*_generated"},
};

static bool matches_pattern(const char *name, size_t length, const char *pattern) {
    size_t literal_length = strlen(pattern);
    bool has_leading_wildcard = pattern[0] == '*';
    bool has_trailing_wildcard = pattern[literal_length - 1] == '*';
    literal_length -= has_leading_wildcard + has_trailing_wildcard;
    if (has_leading_wildcard || has_trailing_wildcard ? length < literal_length
                                                      : length != literal_length) {
        return false;
    }
    const char *start = has_leading_wildcard ? name + length - literal_length : name;
    return g_ascii_strncasecmp(start, pattern + has_leading_wildcard, literal_length) == 0;
}

static PathClass classify_name(PatternTable patterns, const char *name, size_t length) {
    for (PathClass path_class = PATH_TESTBENCH; path_class < PATH_CLASS_COUNT; path_class++) {
        for (const char *const *pattern = patterns[path_class]; *pattern; pattern++) {
            if (matches_pattern(name, length, *pattern)) {
                return path_class;
            }
        }
    }
    return PATH_DESIGN;
}

PathClass path_classify_directory(const char *path) {
    const char *name = basename(path);
    return classify_name(directory_patterns, name, strlen(name));
}

PathClass path_classify_file(const char *path) {
    const char *name = basename(path);
    return classify_name(stem_patterns, name, strcspn(name, "."));
}

PathClass path_classify(const char *path) {
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        PathClass path_class = classify_name(directory_patterns, path, slash - path);
        if (path_class != PATH_DESIGN) {
            return path_class;
        }
    }
    return path_classify_file(path);
}

static const char *skip_current_directory(const char *path) {
    return path + (g_str_has_prefix(path, "./") ? 2 : 0);
}

bool path_matches_patterns(const char *path, char *const *patterns) {
    for (; patterns && *patterns; patterns++) {
        g_autofree char *pattern = g_strdup(skip_current_directory(*patterns));
        if (g_str_has_suffix(pattern, "/")) {
            *strrchr(pattern, '/') = '\0';
        }
        bool is_anchored = skip_current_directory(*patterns) != *patterns;
        for (const char *suffix = skip_current_directory(path); suffix && *pattern;) {
            if (fnmatch(pattern, suffix, FNM_LEADING_DIR) == 0) {
                return true;
            }
            const char *slash = is_anchored ? NULL : strchr(suffix, '/');
            suffix = slash ? slash + 1 : NULL;
        }
    }
    return false;
}
