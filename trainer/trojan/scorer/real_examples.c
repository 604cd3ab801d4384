// Makes examples from Trojans that other people wrote.
#include "datasets/trojan_corpus/corpus.h"
#include "trainer/trojan/scorer/examples.h"

#include <string.h>

typedef struct {
    Circuit *circuit;
    TrustedVersion *trusted;
    const char *host;
} CleanDesign;

static void clean_design_clear(CleanDesign *design) {
    g_clear_pointer(&design->trusted, trusted_version_free);
    g_clear_pointer(&design->circuit, circuit_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CleanDesign, clean_design_clear)

static Status read_circuit(Circuit **circuit, Frontend *frontend, char *const *paths) {
    SourceTree *tree = NULL;
    TRY(source_tree_from_disk(&tree, paths, NULL, NULL));
    return circuit_build(circuit, tree, frontend);
}

static Status add_clean_design(CleanDesign *design, GArray *examples, ScorerExample prototype,
                               Frontend *frontend, char *const *paths) {
    TRY(read_circuit(&design->circuit, frontend, paths));
    g_autoptr(GArray) candidates = trojan_find_candidates(design->circuit);
    design->trusted = trusted_version_new(design->circuit, candidates);
    // With a clean core, an ICCAD host keeps the unused generators of the Trojan's inputs, so it
    // is no example of a clean design.
    if (prototype.source != SOURCE_ICCAD) {
        scorer_examples_add_clean(examples, prototype, design->circuit, candidates);
    }
    return STATUS_OK;
}

// Returns the clean design of `host` that shares the most cells with `circuit`, or NULL.
static const TrustedVersion *find_clean_version(const GArray *clean_designs, const char *host,
                                                const Circuit *circuit) {
    const TrustedVersion *best = NULL;
    uint32_t max_shared_count = 0;
    for (guint i = 0; i < clean_designs->len; i++) {
        const CleanDesign *design = &g_array_index(clean_designs, CleanDesign, i);
        uint32_t shared_count = 1;
        for (uint32_t cell = 0; g_str_equal(design->host, host) && cell < circuit->cells->len;
             cell++) {
            shared_count += trusted_version_has_connections(design->trusted, circuit, cell);
        }
        if (g_str_equal(design->host, host) && shared_count > max_shared_count) {
            best = design->trusted;
            max_shared_count = shared_count;
        }
    }
    return best;
}

static Status add_trust_hub(GArray *examples, const ScorerSettings *settings, Frontend *frontend) {
    g_autofree char *directory =
        g_build_filename(settings->run.data, settings->trust_hub_directory, NULL);
    g_autoptr(GPtrArray) designs = NULL;
    TRY(corpus_list_designs(&designs, (CorpusSources){directory, .root = ""}));
    g_autoptr(GArray) clean_designs = g_array_new(FALSE, TRUE, sizeof(CleanDesign));
    g_array_set_clear_func(clean_designs, (GDestroyNotify)clean_design_clear);
    for (guint i = 0; i < designs->len; i++) { // the clean ones come first
        const LabeledDesign *design = designs->pdata[i];
        ScorerExample prototype = {design->name, .split = SCORER_TEST, .source = SOURCE_TRUST_HUB};
        while (prototype.split > SCORER_TRAIN &&
               !g_strv_contains((const char *const *)settings->families[prototype.split],
                                design->family)) {
            prototype.split--;
        }
        // A copy in another host is no new Trojan.
        if ((prototype.split == SCORER_TEST && !settings->scores_test) ||
            !g_str_equal(design->family, design->host)) {
            continue;
        }
        char *paths[] = {design->path, NULL};
        if (!design->is_infected) {
            guint index = array_push(clean_designs, &(CleanDesign){.host = design->host});
            TRY(add_clean_design(&g_array_index(clean_designs, CleanDesign, index), examples,
                                 prototype, frontend, paths));
            continue;
        }
        g_autoptr(Circuit) circuit = NULL;
        TRY(read_circuit(&circuit, frontend, paths));
        const TrustedVersion *clean = find_clean_version(clean_designs, design->host, circuit);
        if (!clean) {
            return error_input(
                "%s: no clean design of the family %s, to tell the Trojan from its host",
                design->path, design->host);
        }
        scorer_examples_add_infected(examples, prototype, circuit, clean);
    }
    return STATUS_OK;
}

// Each host instantiates a core, which has an infected and a clean version.
static Status add_iccad_core(GArray *examples, Frontend *frontend, const char *directory,
                             const char *core) {
    g_autofree char *host_directory = g_build_filename(directory, "host_circuit", NULL);
    g_autoptr(SourceTree) hosts = NULL;
    TRY(source_tree_from_disk(&hosts, (char *[]){host_directory, NULL}, NULL, NULL));
    g_autofree char *prefix = g_strdup_printf("trojan%s_", core);
    g_autofree char *clean_core = g_strdup_printf("%s/trojan_core/clean%s.v", directory, core);
    g_autofree char *infected_core = g_strdup_printf("%s/trojan_core/trojan%s.v", directory, core);
    for (size_t i = 0; i < hosts->file_count; i++) {
        char *path = (char *)hosts->files[i].path;
        g_autofree char *name = g_path_get_basename(path);
        if (!g_str_has_prefix(name, prefix)) {
            continue;
        }
        ScorerExample prototype = {name, .split = SCORER_VALIDATION, .source = SOURCE_ICCAD};
        g_auto(CleanDesign) clean = {0};
        g_autoptr(Circuit) circuit = NULL;
        TRY(add_clean_design(&clean, examples, prototype, frontend,
                             (char *[]){path, clean_core, NULL}));
        TRY(read_circuit(&circuit, frontend, (char *[]){path, infected_core, NULL}));
        scorer_examples_add_infected(examples, prototype, circuit, clean.trusted);
    }
    return STATUS_OK;
}

Status scorer_collect_real_examples(GArray *examples, const ScorerSettings *settings) {
    g_autoptr(Frontend) frontend = frontend_new(&(FrontendOptions){0});
    TRY(*settings->trust_hub_directory ? add_trust_hub(examples, settings, frontend) : STATUS_OK);
    g_autofree char *directory =
        g_build_filename(settings->run.data, settings->iccad_directory, NULL);
    for (char **core = settings->iccad_cores; *settings->iccad_directory && *core; core++) {
        TRY(add_iccad_core(examples, frontend, directory, *core));
    }
    return STATUS_OK;
}
