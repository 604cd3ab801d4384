#include "base/cpu_quota.h"

#include <glib.h>
#include <math.h>

// Returns "" if the file cannot be read.
static char *read_text(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

// cgroup v2 has "QUOTA PERIOD" in one file, and v1 a file for each. "max" or -1 is no quota.
static double read_group_quota(const char *directory, bool is_v2) {
    g_autofree char *text = read_text(directory, is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
    char *end = NULL;
    double quota = g_ascii_strtod(text, &end);
    if (quota <= 0) {
        return INFINITY;
    }
    g_autofree char *period = is_v2 ? g_strdup(end) : read_text(directory, "cpu.cfs_period_us");
    return quota / g_ascii_strtod(period, NULL);
}

// In a container, the mount may begin below the root of `group_path`; it then has the quota itself.
static double read_hierarchy_quota(const char *mount, const char *group_path, bool is_v2) {
    g_auto(GStrv) components = g_strsplit(group_path, "/", -1);
    g_autoptr(GString) directory = g_string_new(mount);
    double quota = read_group_quota(mount, is_v2);
    for (char **component = components; *component; component++) {
        if (**component) {
            g_string_append_printf(directory, "/%s", *component);
            quota = fmin(quota, read_group_quota(directory->str, is_v2));
        }
    }
    return quota;
}

double cpu_quota_read(const char *root) {
    g_autofree char *text = read_text(root, "proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    double quota = INFINITY;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // ID:CONTROLLERS:PATH
        if (g_strv_length(fields) < 3) {
            continue;
        }
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        bool is_v2 = !*controllers;
        if (is_v2 || g_strv_contains((const char *const *)controllers, "cpu")) {
            g_autofree char *mount =
                g_build_filename(root, "sys/fs/cgroup", is_v2 ? NULL : "cpu", NULL);
            quota = fmin(quota, read_hierarchy_quota(mount, fields[2], is_v2));
        }
    }
    return quota;
}
