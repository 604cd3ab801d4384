// Includes and macros are resolved before parsing, so that a unit's cache key is known before it is
// built.
#include "rtl/loader.h"

#include "base/jobs.h"
#include "rtl/macros/macro_imports.h"
#include "rtl/macros/macro_table.h"
#include "rtl/unit_builder.h"

#include <string.h>

enum { MAX_MACRO_PASSES = 8 };

static void run_jobs(GPtrArray *jobs, GFunc job_function, const Loader *loader) {
    jobs_run(jobs, job_function, (void *)loader, loader->thread_count);
}

static CacheKey get_dependencies_cache_key(const Loader *loader, const LoadedFile *file) {
    return cache_key_combine(loader->salt,
                             cache_key_from_bytes(&file->source.key, sizeof(ContentKey)));
}

// The operand order differs from get_dependencies_cache_key, because a file's content could equal
// the input of a unit's key.
static CacheKey get_unit_cache_key(const Loader *loader, const LoadedFile *file) {
    return cache_key_combine(cache_key_from_bytes(&file->unit_key, sizeof(ContentKey)),
                             loader->salt);
}

static void release_lexed(LexedFile *lexed) {
    g_atomic_rc_box_release_full(lexed, lexed_file_clear);
}

static void release_unit(Unit *unit) {
    g_atomic_rc_box_release_full(unit, unit_clear);
}

static void free_file(void *memory) {
    LoadedFile *file = memory;
    file_dependencies_clear(&file->dependencies);
    macro_summary_clear(&file->written_macros);
    g_clear_pointer(&file->lexed, release_lexed);
    g_clear_pointer(&file->generated, release_lexed);
    g_clear_pointer(&file->unit, release_unit);
    g_clear_pointer(&file->imports, g_ptr_array_unref);
    g_clear_pointer(&file->inputs, g_ptr_array_unref);
    g_clear_pointer(&file->include_targets, g_array_unref);
    g_clear_pointer(&file->content, g_bytes_unref);
    g_free(file->includes);
    g_free(file);
}

static LoadedFile *add_file(GPtrArray *files, GHashTable *by_path, const SourceFile *source) {
    LoadedFile *file = g_new0(LoadedFile, 1);
    file->source = *source;
    g_ptr_array_add(files, file);
    g_hash_table_insert(by_path, (char *)source->path, file);
    return file;
}

static void lex_file(void *job, void *context) {
    LoadedFile *file = job;
    const Loader *loader = context;
    file->lexed = lexed_file_new(file->content);
    g_clear_pointer(&file->content, g_bytes_unref);
    lru_cache_put(loader->lexed_cache, &file->source.key, file->lexed,
                  lexed_file_estimate_memory(file->lexed));
}

// `files` may contain duplicates.
static Status lex_files(const GPtrArray *files, const Loader *loader, SourceTree *tree) {
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    for (guint i = 0; i < files->len; i++) {
        LoadedFile *file = files->pdata[i];
        if (file->lexed || file->content) {
            continue;
        }
        file->lexed = lru_cache_get(loader->lexed_cache, &file->source.key);
        if (!file->lexed) {
            TRY(tree->read_file(&file->content, tree, &file->source));
            g_ptr_array_add(jobs, file);
        }
    }
    run_jobs(jobs, lex_file, loader);
    return STATUS_OK;
}

static Status load_dependencies(GPtrArray *files, guint first, const Loader *loader,
                                SourceTree *tree) {
    g_autoptr(GPtrArray) cache_misses = g_ptr_array_new();
    for (guint i = first; i < files->len; i++) {
        LoadedFile *file = files->pdata[i];
        g_autoptr(GBytes) bytes =
            disk_cache_get(loader->disk_cache, get_dependencies_cache_key(loader, file));
        if (bytes) {
            file->dependencies = file_dependencies_from_bytes(bytes);
        } else {
            g_ptr_array_add(cache_misses, file);
        }
    }
    TRY(lex_files(cache_misses, loader, tree));
    for (guint i = 0; i < cache_misses->len; i++) {
        LoadedFile *file = cache_misses->pdata[i];
        file->dependencies = file_dependencies_from_lexed(file->lexed);
        if (loader->disk_cache) {
            g_autoptr(GBytes) bytes = file_dependencies_to_bytes(&file->dependencies);
            disk_cache_put(loader->disk_cache, get_dependencies_cache_key(loader, file), bytes);
        }
    }
    return STATUS_OK;
}

// Returns the file that `name` refers to in `includer`, or NULL. Adds it to `files` if it is new.
static LoadedFile *resolve_include(const LoadedFile *includer, const char *name, GPtrArray *files,
                                   GHashTable *by_path, SourceTree *tree) {
    SourceFile found;
    if (!name || !tree->find_include(&found, tree, includer->source.path, name)) {
        return NULL;
    }
    LoadedFile *existing = g_hash_table_lookup(by_path, found.path);
    LoadedFile *included = existing ? existing : add_file(files, by_path, &found);
    included->is_included |= existing != includer;
    return included;
}

static const char *get_include_name(const LoadedFile *file, guint index) {
    return g_array_index(file->dependencies.includes, IncludeDirective, index).name;
}

static void resolve_literal_includes(LoadedFile *file, GPtrArray *files, GHashTable *by_path,
                                     SourceTree *tree) {
    file->includes = g_new0(LoadedFile *, file->dependencies.includes->len);
    for (guint i = 0; i < file->dependencies.includes->len; i++) {
        const char *name = get_include_name(file, i);
        file->includes[i] = *name == '`' ? NULL : resolve_include(file, name, files, by_path, tree);
    }
}

// Resolves each "`include `MACRO" whose macro has one definition among `files`.
static void resolve_macro_includes(GPtrArray *files, GHashTable *by_path, const Loader *loader,
                                   SourceTree *tree) {
    MacroTable table = {0};
    for (guint i = 0, file_count = files->len; i < file_count; i++) {
        LoadedFile *file = files->pdata[i];
        for (guint j = 0; j < file->dependencies.includes->len; j++) {
            if (file->includes[j] || *get_include_name(file, j) != '`') {
                continue;
            }
            if (!table.declared) {
                table = macro_table_new(files, &loader->predefined->macros);
            }
            g_autofree char *name = macro_table_copy_string(&table, get_include_name(file, j) + 1);
            file->includes[j] = resolve_include(file, name, files, by_path, tree);
        }
    }
    macro_table_clear(&table);
}

// Lists the transitive includes of `root`, and computes root->unit_key from them.
static void list_inputs(LoadedFile *root) {
    for (guint i = 0; root->inputs && i < root->inputs->len; i++) { // those of an earlier pass
        ((LoadedFile *)root->inputs->pdata[i])->listed_by = NULL;
    }
    g_clear_pointer(&root->inputs, g_ptr_array_unref);
    g_clear_pointer(&root->include_targets, g_array_unref);
    root->inputs = g_ptr_array_new();
    root->include_targets = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_autoptr(GString) key_input = g_string_new(NULL);
    root->listed_by = root;
    root->input_index = 0;
    g_ptr_array_add(root->inputs, root);
    for (guint i = 0; i < root->inputs->len; i++) {
        const LoadedFile *file = root->inputs->pdata[i];
        g_string_append_len(key_input, (const char *)&file->source.key, sizeof(ContentKey));
        for (guint j = 0; j < file->dependencies.includes->len; j++) {
            LoadedFile *included = file->includes[j];
            if (included && included->listed_by != root) {
                included->listed_by = root;
                included->input_index = (int32_t)root->inputs->len;
                g_ptr_array_add(root->inputs, included);
            }
            int32_t target = included ? included->input_index : INCLUDE_MISSING;
            g_array_append_val(root->include_targets, target);
            g_string_append_len(key_input, (const char *)&target, sizeof target);
        }
    }
    root->unit_key = content_key_compute(key_input->str, key_input->len);
}

static void add_imports_to_key(LoadedFile *root) {
    for (guint i = 0; root->imports && i < root->imports->len; i++) {
        const MacroEntry *entry = root->imports->pdata[i];
        const char *text = entry->kind == MACRO_DEFINE ? entry->text : entry->name;
        ContentKey keys[] = {root->unit_key, content_key_compute(text, strlen(text))};
        root->unit_key = content_key_compute(keys, sizeof keys);
    }
}

// A named file that the selection excludes is loaded like a header, for its macros.
static GPtrArray *list_named_files(GPtrArray *files, GHashTable *by_path, const SourceTree *tree) {
    const GArray *sources = tree->named_files;
    GPtrArray *named_files = g_ptr_array_new();
    for (guint i = 0; sources && i < sources->len; i++) {
        const SourceFile *source = &g_array_index(sources, SourceFile, i);
        LoadedFile *file = g_hash_table_lookup(by_path, source->path);
        if (!file) {
            file = add_file(files, by_path, source);
            file->is_included = true;
        }
        g_ptr_array_add(named_files, file);
    }
    return named_files;
}

// tree->excluded_files are loaded only if a macro is defined nowhere else. `excluded_files`
// receives them, and must outlive the imports.
static Status resolve_macros(GPtrArray *excluded_files, MacroSources sources, GHashTable *by_path,
                             const Loader *loader, SourceTree *tree) {
    if (macro_imports_resolve(&sources) || !tree->excluded_files) {
        return STATUS_OK;
    }
    guint loaded_count = excluded_files->len;
    for (guint i = 0; i < tree->excluded_files->len; i++) {
        const SourceFile *source = &g_array_index(tree->excluded_files, SourceFile, i);
        if (!g_hash_table_contains(by_path, source->path)) {
            add_file(excluded_files, by_path, source);
        }
    }
    if (excluded_files->len > loaded_count) {
        TRY(load_dependencies(excluded_files, loaded_count, loader, tree));
        macro_imports_resolve(&sources);
    }
    return STATUS_OK;
}

static void analyze_file(void *job, void *context) {
    LoadedFile *root = job;
    const Loader *loader = context;
    root->unit =
        lru_cache_get(loader->unit_cache, &root->unit_key); // a duplicate may be cached by now
    if (root->unit) {
        return;
    }
    g_autofree InputFile *inputs = g_new(InputFile, root->inputs->len);
    for (guint i = 0, first = 0; i < root->inputs->len; i++) {
        const LexedFile *lexed = ((const LoadedFile *)root->inputs->pdata[i])->lexed;
        bool has_includes = lexed->includes->len > 0;
        inputs[i] = (InputFile){
            lexed, has_includes ? &g_array_index(root->include_targets, int32_t, first) : NULL};
        first += lexed->includes->len;
    }
    root->unit =
        unit_new(inputs, root->inputs->len, (MacroContext){loader->defines, root->imports});
    lru_cache_put(loader->unit_cache, &root->unit_key, root->unit, root->unit->memory_bytes);
    if (loader->disk_cache) {
        g_autoptr(GBytes) bytes = unit_to_bytes(root->unit);
        disk_cache_put(loader->disk_cache, get_unit_cache_key(loader, root), bytes);
    }
}

static void find_unit(void *job, void *context) {
    LoadedFile *file = job;
    const Loader *loader = context;
    g_autoptr(GBytes) bytes = disk_cache_get(loader->disk_cache, get_unit_cache_key(loader, file));
    if (bytes) {
        file->unit = unit_from_bytes(bytes);
        lru_cache_put(loader->unit_cache, &file->unit_key, file->unit, file->unit->memory_bytes);
    }
}

static Status load_units(GPtrArray *excluded_files, MacroSources sources, GHashTable *by_path,
                         const Loader *loader, SourceTree *tree) {
    for (size_t i = 0; i < tree->file_count; i++) {
        list_inputs(sources.files->pdata[i]);
    }
    TRY(resolve_macros(excluded_files, sources, by_path, loader, tree));
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    for (size_t i = 0; i < tree->file_count; i++) {
        LoadedFile *file = sources.files->pdata[i];
        add_imports_to_key(file);
        g_clear_pointer(&file->unit, release_unit);
        file->unit = lru_cache_get(loader->unit_cache, &file->unit_key);
        if (!file->unit && loader->disk_cache) {
            g_ptr_array_add(jobs, file);
        }
    }
    run_jobs(jobs, find_unit, loader);
    g_ptr_array_set_size(jobs, 0);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (size_t i = 0; i < tree->file_count; i++) {
        LoadedFile *file = sources.files->pdata[i];
        if (!file->unit) {
            g_ptr_array_add(jobs, file);
            g_ptr_array_extend(inputs, file->inputs, NULL, NULL);
        }
    }
    TRY(lex_files(inputs, loader, tree));
    run_jobs(jobs, analyze_file, loader);
    return STATUS_OK;
}

// Appends to each file's macros those that its calls define. Returns whether any of them changed.
static bool add_generated_macros(const GPtrArray *files, size_t file_count) {
    bool has_changed = false;
    for (size_t i = 0; i < file_count; i++) {
        LoadedFile *file = files->pdata[i];
        const GArray *text = file->unit->generated_directives;
        if (text->len == (file->generated ? file->generated->size : 0) &&
            (text->len == 0 || memcmp(text->data, file->generated->text, text->len) == 0)) {
            continue;
        }
        has_changed = true;
        if (!file->generated) {
            file->written_macros = macro_summary_ref(&file->dependencies.macros);
        }
        macro_summary_clear(&file->dependencies.macros);
        g_clear_pointer(&file->generated, release_lexed);
        g_autoptr(GBytes) content = g_bytes_new(text->data, text->len);
        file->generated = lexed_file_new(content);
        file->dependencies.macros =
            macro_summary_concatenate(&file->written_macros, &file->generated->macros);
    }
    return has_changed;
}

Status loader_load_files(GPtrArray **out, const Loader *loader, SourceTree *tree) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < tree->file_count; i++) {
        add_file(files, by_path, &tree->files[i]);
    }
    g_autoptr(GPtrArray) named_files = list_named_files(files, by_path, tree);
    for (guint resolved_count = 0;
         resolved_count < files->len;) { // one iteration per include depth
        TRY(load_dependencies(files, resolved_count, loader, tree));
        for (guint end = files->len; resolved_count < end; resolved_count++) {
            resolve_literal_includes(files->pdata[resolved_count], files, by_path, tree);
        }
        if (resolved_count == files->len) {
            resolve_macro_includes(files, by_path, loader, tree);
        }
    }

    // A macro call can define a macro, which only its unit shows. Other files then import it.
    g_autoptr(GPtrArray) excluded_files = g_ptr_array_new_with_free_func(free_file);
    MacroSources sources = {files, named_files, excluded_files, loader->predefined};
    int pass_count = 0;
    do {
        TRY(load_units(excluded_files, sources, by_path, loader, tree));
    } while (++pass_count < MAX_MACRO_PASSES && add_generated_macros(files, tree->file_count));
    *out = g_steal_pointer(&files);
    return STATUS_OK;
}
