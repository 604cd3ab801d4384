#include "inference/design_inputs.h"

static GStrv list_paths(char *const *paths) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_take(builder, g_get_current_dir());
    g_strv_builder_addv(builder, (const char **)paths);
    return g_strv_builder_end(builder);
}

static GStrv list_file_names(const ParsedRequest *request) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < request->file_names->len; i++) {
        g_strv_builder_add(builder, g_array_index(request->file_names, Citation, i).path);
    }
    return g_strv_builder_end(builder);
}

void design_inputs_start(DesignInputs *inputs, char *const *paths, const ParsedRequest *request) {
    design_inputs_clear(inputs);
    *inputs = (DesignInputs){.files = file_snapshot_start(),
                             .paths = list_paths(paths),
                             .file_names = list_file_names(request)};
}

void design_inputs_clear(DesignInputs *inputs) {
    g_clear_pointer(&inputs->files, file_snapshot_free);
    g_clear_pointer(&inputs->paths, g_strfreev);
    g_clear_pointer(&inputs->file_names, g_strfreev);
}

// If so, no excluded file can match `file_name` better, and mentioning it selects nothing more.
static bool has_exact_match(const Design *design, const Citation *file_name) {
    int component_count = citation_match_path(file_name, file_name->path);
    for (uint32_t i = 0; i < design->block_count; i++) {
        if (citation_match_path(file_name, design->blocks[i].file) == component_count) {
            return true;
        }
    }
    return false;
}

static bool selects_same_files(const DesignInputs *inputs, const Design *design,
                               const ParsedRequest *request) {
    g_auto(GStrv) file_names = list_file_names(request);
    if (g_strv_equal((const char **)file_names, (const char **)inputs->file_names)) {
        return true;
    }
    bool is_same = !inputs->has_mentioned_files;
    for (guint i = 0; is_same && i < request->file_names->len; i++) {
        is_same = has_exact_match(design, &g_array_index(request->file_names, Citation, i));
    }
    return is_same;
}

bool design_inputs_are_current(const DesignInputs *inputs, const Design *design, char *const *paths,
                               const ParsedRequest *request) {
    g_auto(GStrv) query_paths = list_paths(paths);
    return inputs->files &&
           g_strv_equal((const char **)query_paths, (const char **)inputs->paths) &&
           selects_same_files(inputs, design, request) && file_snapshot_is_current(inputs->files);
}
