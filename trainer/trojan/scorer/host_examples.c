// Makes examples from clean projects: their designs, infected variants of those, and their commits.
#include "base/log.h"
#include "datasets/trojan_corpus/hosts.h"
#include "datasets/trojan_corpus/overlay_tree.h"
#include "trainer/trojan/scorer/examples.h"
#include "trojan/generator/generator.h"

#include <string.h>

enum {
    MIN_DESIGN_CELLS = 200,
    LARGE_DESIGN_CELLS = 40000,
    MAX_CLASS_ATTEMPTS = 200,
    MAX_SUBDIRECTORIES = 12
};

typedef struct {
    GArray *examples;
    const ScorerSettings *settings;
    ScorerSplit split;
    const HostProject *project;
    Frontend *frontend;
    Random random;
    int variant_count; // so far; every second one has a held-out class
} HostSampler;

// Some files of a tree, as one design.
typedef struct {
    SourceTree *tree;
    const GArray *files;
    const char *name;
} HostDesign;

static ScorerSplit get_class_split(const ScorerSettings *settings, const char *name) {
    ScorerSplit split = SCORER_TEST;
    while (split > SCORER_TRAIN &&
           !g_strv_contains((const char *const *)settings->classes[split], name)) {
        split--;
    }
    return split;
}

Status scorer_check_classes(const ScorerSettings *settings) {
    for (ScorerSplit split = SCORER_VALIDATION; split < SCORER_SPLIT_COUNT; split++) {
        for (char **name = settings->classes[split]; *name; name++) {
            if (!g_strv_contains(trigger_class_names, *name) &&
                !g_strv_contains(attack_class_names, *name)) {
                g_autofree char *triggers = g_strjoinv(", ", (char **)trigger_class_names);
                g_autofree char *attacks = g_strjoinv(", ", (char **)attack_class_names);
                return error_input(
                    "classes.%s contains '%s'; expected a trigger (%s) or a payload (%s)",
                    scorer_split_names[split], *name, triggers, attacks);
            }
        }
    }
    return STATUS_OK;
}

// Tries random classes that the split may have. Returns NULL if none suits the host; otherwise the
// example's name, which the caller frees.
static char *generate_variant(TrojanVariant *variant, ExampleSource *source, HostSampler *sampler,
                              const TrojanHost *host, const char *design_name) {
    bool is_held_out = sampler->split != SCORER_TRAIN &&
                       *sampler->settings->classes[sampler->split] && sampler->variant_count % 2;
    for (int attempt = 0; attempt < MAX_CLASS_ATTEMPTS; attempt++) {
        TrojanClass trojan_class = {.trigger = random_below(&sampler->random, TRIGGER_CLASS_COUNT)};
        trojan_class.attack = random_below(&sampler->random, ATTACK_CLASS_COUNT);
        const char *trigger = trigger_class_names[trojan_class.trigger];
        const char *attack = attack_class_names[trojan_class.attack];
        ScorerSplit class_split = MAX(get_class_split(sampler->settings, trigger),
                                      get_class_split(sampler->settings, attack));
        if (trojan_class_is_valid(trojan_class) &&
            class_split == (is_held_out ? sampler->split : SCORER_TRAIN) &&
            trojan_generate_variant(variant, host, trojan_class, &sampler->random)) {
            sampler->variant_count++;
            *source = is_held_out ? SOURCE_HELD_OUT_CLASS : SOURCE_GENERATED;
            return g_strdup_printf("%s %s/%s", design_name, trigger, attack);
        }
    }
    return NULL;
}

static Status build_design(Circuit **circuit, const HostSampler *sampler, HostDesign design) {
    return circuit_build(circuit, overlay_tree_new(design.tree, design.files, NULL, NULL),
                         sampler->frontend);
}

// Infects `design`, whose modules are `host`. With `is_commit`, `trusted` is its parent commit, and
// the example is only a change.
static Status add_variant(HostSampler *sampler, HostDesign design, const TrojanHost *host,
                          const TrustedVersion *trusted, bool is_commit) {
    g_auto(TrojanVariant) variant = {0};
    ExampleSource source = SOURCE_GENERATED;
    g_autofree char *name = generate_variant(&variant, &source, sampler, host, design.name);
    if (!name) {
        return STATUS_OK;
    }
    g_autoptr(Circuit) circuit = NULL;
    TRY(circuit_build(
        &circuit,
        overlay_tree_new(design.tree, design.files, variant.file->source.path, variant.text),
        sampler->frontend));
    const LoadedFile *file = NULL;
    for (guint i = 0; !file || !g_str_equal(file->source.path, variant.file->source.path); i++) {
        file = circuit->files->pdata[i];
    }
    if (file->unit->diagnostic.message) { // a macro hid the statement's real syntax
        return STATUS_OK;
    }
    ScorerExample prototype = {name, variant.logic->str, sampler->split, source,
                               .is_infected = true};
    (is_commit ? scorer_examples_add_change
               : scorer_examples_add_infected)(sampler->examples, prototype, circuit, trusted);
    return STATUS_OK;
}

static Status add_design(HostSampler *sampler, HostDesign design, int variant_count) {
    g_autoptr(Circuit) circuit = NULL;
    TRY(build_design(&circuit, sampler, design));
    if (circuit->cells->len < MIN_DESIGN_CELLS) {
        return STATUS_OK;
    }
    g_autofree char *name = g_strconcat(sampler->project->name, ":", design.name, NULL);
    design.name = name;
    g_autoptr(GArray) candidates = trojan_find_candidates(circuit);
    scorer_examples_add_clean(sampler->examples, (ScorerExample){name, .split = sampler->split},
                              circuit, candidates);
    g_autoptr(TrustedVersion) trusted = trusted_version_new(circuit, candidates);
    g_autoptr(TrojanHost) host = trojan_host_new(circuit);
    // Each variant costs an analysis of the whole design.
    variant_count =
        circuit->cells->len > LARGE_DESIGN_CELLS ? (variant_count + 2) / 3 : variant_count;
    for (int i = 0; i < variant_count; i++) {
        TRY(add_variant(sampler, design, host, trusted, false));
    }
    return STATUS_OK;
}

static bool has_module(const LoadedFile *file) {
    for (guint i = 0; i < file->unit->symbols.scopes->len; i++) {
        if (symbols_get_scope(&file->unit->symbols, i)->kind == SCOPE_MODULE) {
            return true;
        }
    }
    return false;
}

// Adds the design of the files at or below `path`, with all packages and headers of `whole`.
static Status add_part(HostSampler *sampler, HostDesign whole, const GPtrArray *loaded_files,
                       const char *path, int variant_count) {
    g_autoptr(GArray) files = ARRAY_NEW(SourceFile);
    guint part_count = 0;
    for (guint i = 0; i < whole.files->len; i++) {
        const SourceFile *file = &g_array_index(whole.files, SourceFile, i);
        bool is_in_part =
            g_str_has_prefix(file->path, path) && strchr("/", file->path[strlen(path)]);
        bool is_module = has_module(loaded_files->pdata[i]);
        part_count += is_in_part && is_module;
        g_array_append_vals(files, file, is_in_part || !is_module);
    }
    bool is_proper_part = part_count > 0 && files->len < whole.files->len;
    return is_proper_part
               ? add_design(sampler, (HostDesign){whole.tree, files, path}, variant_count)
               : STATUS_OK;
}

// Designs of every size: the whole path, some of its directories, and some of its files.
static Status add_designs(HostSampler *sampler, const char *path) {
    const HostProject *project = sampler->project;
    int variant_count = sampler->settings->variant_count;
    g_autoptr(SourceTree) tree = NULL;
    TRY(repository_open_sources(&tree, project->repository, project->revision,
                                (char *[]){(char *)path, NULL}));
    g_autoptr(GArray) files = host_list_design_files(tree);
    HostDesign whole = {tree, files, path};
    TRY(add_design(sampler, whole, variant_count));
    g_autoptr(SourceTree) design_tree = overlay_tree_new(tree, files, NULL, NULL);
    g_autoptr(GPtrArray) loaded_files = NULL;
    TRY(frontend_load_files(&loaded_files, sampler->frontend, design_tree));
    g_autofree int32_t *order = g_new(int32_t, files->len + 1);
    for (guint i = 0; i < files->len; i++) {
        order[i] = (int32_t)i;
    }
    random_shuffle(&sampler->random, order, files->len);
    g_autoptr(GHashTable) directories =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int max_file_count = MAX(sampler->settings->file_count / (int)g_strv_length(project->paths), 1);
    for (guint i = 0; i < files->len; i++) {
        const char *file = g_array_index(files, SourceFile, order[i]).path;
        g_autofree char *directory = g_path_get_dirname(file);
        if (g_hash_table_size(directories) < MAX_SUBDIRECTORIES &&
            g_hash_table_add(directories, g_strdup(directory))) {
            TRY(add_part(sampler, whole, loaded_files, directory, variant_count));
        }
        TRY((int)i < max_file_count
                ? add_part(sampler, whole, loaded_files, file, (variant_count + 1) / 2)
                : STATUS_OK);
    }
    return STATUS_OK;
}

// All of a project's paths together make one large design.
static Status add_union(HostSampler *sampler) {
    const HostProject *project = sampler->project;
    g_autoptr(SourceTree) tree = NULL;
    TRY(repository_open_sources(&tree, project->repository, project->revision, project->paths));
    g_autoptr(GArray) files = host_list_design_files(tree);
    return add_design(sampler, (HostDesign){tree, files, "all"}, 1);
}

// With `is_infected`, also adds the same commit with a Trojan hidden in it.
static Status add_commit(HostSampler *sampler, const HostCommit *commit, bool is_infected) {
    Repository *repository = sampler->project->repository;
    char *paths[] = {(char *)commit->path, NULL};
    g_autoptr(SourceTree) parent_tree = NULL;
    g_autoptr(SourceTree) tree = NULL;
    TRY(repository_open_sources(&parent_tree, repository, commit->parent_id, paths));
    TRY(repository_open_sources(&tree, repository, commit->id, paths));
    g_autoptr(GArray) parent_files = host_list_design_files(parent_tree);
    g_autoptr(GArray) files = host_list_design_files(tree);
    g_autofree char *name =
        g_strdup_printf("%s@%.12s:%s", sampler->project->name, commit->id, commit->path);
    HostDesign design = {tree, files, name};
    g_autoptr(Circuit) parent = NULL;
    g_autoptr(Circuit) circuit = NULL;
    TRY(build_design(&parent, sampler, (HostDesign){parent_tree, parent_files, name}));
    TRY(build_design(&circuit, sampler, design));
    g_autoptr(GArray) candidates = trojan_find_candidates(parent);
    g_autoptr(TrustedVersion) trusted = trusted_version_new(parent, candidates);
    scorer_examples_add_change(sampler->examples, (ScorerExample){name, .split = sampler->split},
                               circuit, trusted);
    g_autoptr(TrojanHost) host = is_infected ? trojan_host_new(circuit) : NULL;
    return host ? add_variant(sampler, design, host, trusted, true) : STATUS_OK;
}

static Status add_project(GArray *examples, const ScorerSettings *settings, ScorerSplit split,
                          const char *specification) {
    g_auto(HostProject) project = {0};
    TRY(host_project_open(&project, settings->run.data, specification));
    g_autoptr(Frontend) frontend = frontend_new(&(FrontendOptions){0});
    Random random = random_fork((Random){settings->run.seed},
                                name_compute_hash(specification, strlen(specification)));
    HostSampler sampler = {examples, settings, split,
                           &project, frontend, .random = random_fork(random, 0)};
    for (char **path = project.paths; *path; path++) {
        TRY(add_designs(&sampler, *path));
    }
    TRY(project.paths[1] ? add_union(&sampler) : STATUS_OK);
    g_autoptr(GArray) commits = ARRAY_NEW(HostCommit);
    TRY(host_project_sample_commits(commits, &project, settings->commit_counts[split],
                                    random_fork(random, 1)));
    for (guint i = 0; i < commits->len; i++) {
        TRY(add_commit(&sampler, &g_array_index(commits, HostCommit, i), i % 5 == 0));
    }
    return STATUS_OK;
}

Status scorer_collect_host_examples(GArray *examples, const ScorerSettings *settings) {
    for (ScorerSplit split = 0; split < (settings->scores_test ? SCORER_SPLIT_COUNT : SCORER_TEST);
         split++) {
        char **hosts = settings->hosts[split];
        Progress progress = progress_start(scorer_split_names[split], 0, g_strv_length(hosts));
        for (int i = 0; hosts[i]; i++) {
            TRY(add_project(examples, settings, split, hosts[i]));
            progress_update(&progress, i + 1, NULL);
        }
        progress_finish(&progress);
    }
    return STATUS_OK;
}
