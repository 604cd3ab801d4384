#include "inference/locate.h"

#include "base/log.h"
#include "datasets/mining/checkout.h"
#include "datasets/mining/repository.h"
#include "features/ranking.h"
#include "features/sites/block_fusion.h"
#include "inference/design_inputs.h"
#include "inference/diff_sites.h"
#include "inference/embedding_index.h"
#include "inference/explain.h"
#include "inference/selection.h"
#include "inference/site_explain.h"
#include "inference/site_sources.h"
#include "models/common/model_file.h"
#include "models/locator/site_model_file.h"
#include "rtl/frontend.h"

#include <math.h>

// The confidence model trusts a small design's top k, which hold all the softmax mass, even for
// an unrelated request.
static constexpr double MAX_UNMATCHED_CONFIDENCE = 0.2;

enum { EDITS_PER_TRIM = 8 };

struct Search {
    Device *device;
    Tape *tape;
    Locator *locator;
    SiteRanker *site_ranker;
    bool adds_site_terms;  // to the blocks' scores; a user's own block model keeps its ranking
    SiteIndex *site_index; // from the last query, like the next two
    CacheKey site_index_key;
    GHashTable *template_paths;
    RequestParser *request_parser;
    Frontend *frontend;
    CacheDirectory cache_directory;
    DiskCache *disk_cache;           // parse results and index segments
    EmbeddingIndex *embedding_index; // NULL unless the model is RTLocating
    Design *design;                  // from the last query
    DesignInputs design_inputs;      // of `design`
    InvertedIndex *inverted_index;   // of `design`; built lazily
    GHashTable *design_keys; // the paths of each query on disk since the last trim, to its CacheKey
    int edit_count;          // since the last trim
    BlockKindMask listed_kinds;
    GStrv include_directories;
    GStrv exclude;
    Unread list_gaps, unread;
    bool has_logged_exclusions, has_logged_unread; // so that a batch logs each only once
    char *repository_path;
    Repository *repository; // opened lazily, by the first query with a revision
};

// `model` replaces either the built-in site ranker or the default block model.
static Status read_models(Search *search, const char *model) {
    bool is_site_model = site_model_exists(model);
    const char *block_model = is_site_model ? MODEL_DEFAULT : model;
    g_autoptr(GBytes) builtin = builtin_model_get_bytes(block_model);
    search->adds_site_terms = builtin != NULL;
    TRY(model_file_read(&search->locator, search->tape, block_model, &search->cache_directory));
    return site_model_read(&search->site_ranker, search->device,
                           is_site_model ? model : MODEL_SITES);
}

Status search_open(Search **out, const SearchOptions *options) {
    g_autoptr(Search) search = g_new0(Search, 1);
    // Starting CUDA takes longer than a query on the CPU.
    DeviceChoice device = options->device == DEVICE_AUTO ? DEVICE_CPU : options->device;
    TRY(device_open(&search->device, device, 0));
    search->tape = tape_new(search->device);
    TRY(cache_directory_open(&search->cache_directory, !options->no_cache));
    TRY(read_models(search, options->model));
    search->disk_cache = disk_cache_open(&search->cache_directory, disk_cache_get_build_id());
    if (!search->locator->cascade) {
        search->embedding_index =
            embedding_index_new(search->locator, search->tape, &search->cache_directory);
    }
    search->design_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    search->template_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    search->request_parser = request_parser_new();
    search->repository_path = g_strdup(options->repository ? options->repository : ".");
    search->include_directories = g_strdupv((char **)options->include_directories);
    search->exclude = g_strdupv((char **)options->exclude);
    if (options->list_gaps) {
        unread_add_all(&search->list_gaps, options->list_gaps);
    }
    search->listed_kinds = options->kinds ? options->kinds : search->locator->kinds;
    // The paper's block kinds stay in the graph even if they are not listed: every model is trained
    // with at least those.
    BlockKindMask kinds = (search->locator->kinds & BLOCK_KINDS_PAPER) | search->listed_kinds;
    search->frontend = frontend_new(&(FrontendOptions){
        .kinds = kinds, .defines = options->defines, .disk_cache = search->disk_cache});
    *out = g_steal_pointer(&search);
    return STATUS_OK;
}

void search_close(Search *search) {
    g_clear_pointer(&search->repository, repository_close);
    g_clear_pointer(&search->frontend, frontend_free);
    g_clear_pointer(&search->request_parser, request_parser_free);
    g_clear_pointer(&search->embedding_index, embedding_index_free);
    g_clear_pointer(&search->inverted_index, inverted_index_free);
    g_clear_pointer(&search->design, design_free);
    design_inputs_clear(&search->design_inputs);
    g_clear_pointer(&search->disk_cache, disk_cache_close);
    g_clear_pointer(&search->locator, locator_free);
    g_clear_pointer(&search->site_ranker, site_ranker_free);
    g_clear_pointer(&search->site_index, site_index_free);
    g_clear_pointer(&search->template_paths, g_hash_table_unref);
    cache_directory_clear(&search->cache_directory);
    g_clear_pointer(&search->tape, tape_free);
    g_clear_pointer(&search->device, device_close);
    g_strfreev(search->include_directories);
    g_clear_pointer(&search->design_keys, g_hash_table_unref);
    g_strfreev(search->exclude);
    unread_clear(&search->list_gaps);
    unread_clear(&search->unread);
    g_free(search->repository_path);
    g_free(search);
}

const InvertedIndex *hits_get_inverted_index(Hits *hits) {
    Search *search = hits->search;
    if (!search->inverted_index) {
        search->inverted_index = inverted_index_new_cached(search->design, search->disk_cache);
        disk_cache_flush(search->disk_cache);
    }
    return search->inverted_index;
}

void hits_clear(Hits *hits) {
    g_clear_pointer(&hits->scores, g_free);
    g_clear_pointer(&hits->order, g_free);
    g_clear_pointer(&hits->score_terms, g_free);
    g_clear_pointer(&hits->citation_bonuses, g_free);
    g_clear_pointer(&hits->site_terms, g_free);
    site_prediction_clear(&hits->prediction);
    parsed_request_clear(&hits->request);
}

static Status open_tree(SourceTree **out, Search *search, const char *revision,
                        char *const *paths) {
    if (!revision) {
        return checkout_open_sources(out, paths, search->include_directories);
    }
    if (!search->repository) {
        TRY(repository_open(&search->repository, search->repository_path));
    }
    return repository_open_sources(out, search->repository, revision, paths);
}

// An edit supersedes a file version, which the caches would otherwise keep until they are full.
static void trim_after_edits(Search *search, char *const *paths, CacheKey design_key) {
    char *joined_paths = g_strjoinv("\n", (char **)paths);
    const CacheKey *previous_key = g_hash_table_lookup(search->design_keys, joined_paths);
    search->edit_count += previous_key && !cache_key_equal(previous_key, &design_key);
    g_hash_table_insert(search->design_keys, joined_paths,
                        g_memdup2(&design_key, sizeof design_key));
    if (search->edit_count == EDITS_PER_TRIM) {
        frontend_trim_caches(search->frontend);
        g_hash_table_remove_all(search->design_keys);
        search->edit_count = 0;
    }
}

static Status update_site_index(Search *search, SourceTree *tree) {
    g_hash_table_remove_all(search->template_paths);
    for (const SourceFile *file = tree->files; file < tree->files + tree->file_count; file++) {
        if (file->template_path) {
            g_hash_table_insert(search->template_paths, g_strdup(file->path),
                                g_strdup(file->template_path));
        }
    }
    CacheKey key = site_sources_compute_key(tree);
    if (search->site_index && cache_key_equal(&key, &search->site_index_key)) {
        return STATUS_OK;
    }
    g_clear_pointer(&search->site_index, site_index_free);
    search->site_index_key = key;
    return site_sources_load(&search->site_index, tree, &search->unread, search->disk_cache);
}

static Status read_design(Search *search, Query query, const ParsedRequest *request) {
    static char *const current_directory[] = {".", NULL};
    char *const *paths = *query.paths ? query.paths : current_directory;
    g_autoptr(SourceTree) tree = NULL;
    g_autoptr(Selection) selection = NULL;
    TRY(open_tree(&tree, search, query.revision, paths));
    unread_add_all(&tree->unread, &search->list_gaps);
    TRY(selection_filter_tree(&selection, tree,
                              &(SelectionOptions){paths, search->exclude, request->file_names,
                                                  .cache = search->disk_cache}));
    search->design_inputs.has_mentioned_files = selection_has_mentioned_files(selection);
    g_autofree char *exclusions = selection_format_exclusions(selection);
    if (exclusions && !search->has_logged_exclusions) {
        log_info("files excluded: %s; pass a file or its directory explicitly to rank it",
                 exclusions);
        search->has_logged_exclusions = true;
    }
    DesignParts parts = search->locator->cascade ? DESIGN_TEXTS | DESIGN_DTG : DESIGN_ALL_PARTS;
    g_autoptr(Design) design = NULL;
    TRY(frontend_build_design(&design, search->frontend, tree, parts | DESIGN_MODULE_GAPS));
    unread_clear(&search->unread);
    selection_explain_gaps(&search->unread, selection, &design->unread);
    search->has_logged_unread = search->has_logged_unread || unread_log_summary(&search->unread);
    TRY(update_site_index(search, tree));
    disk_cache_flush(search->disk_cache);
    if (!query.revision) {
        trim_after_edits(search, paths, design->key);
    }
    if (!search->design || !cache_key_equal(&design->key, &search->design->key)) {
        g_clear_pointer(&search->inverted_index, inverted_index_free);
        g_clear_pointer(&search->design, design_free);
        search->design = g_steal_pointer(&design);
    }
    if (search->design->block_count == 0) {
        return error_input("no block to rank in the %zu selected design files", tree->file_count);
    }
    return STATUS_OK;
}

static Status update_design(Search *search, Query query, const ParsedRequest *request) {
    DesignInputs *inputs = &search->design_inputs;
    if (!query.revision &&
        design_inputs_are_current(inputs, search->design, query.paths, request)) {
        return STATUS_OK;
    }
    design_inputs_start(inputs, query.paths, request);
    Status status = read_design(search, query, request);
    file_snapshot_stop();
    if (status != STATUS_OK || query.revision) {
        design_inputs_clear(inputs);
    }
    return status;
}

static Status score_by_views(Hits *hits, Search *search, const char *request) {
    const Locator *locator = search->locator;
    const BlockVectors *blocks = NULL;
    TRY(embedding_index_update(&blocks, search->embedding_index, hits->design));
    g_autofree float *request_embedding = g_new(float, locator->config.text.hidden_size);
    g_autofree float *evidence = g_new(float, (size_t)VIEW_COUNT * blocks->count);
    TRY(text_encoder_embed_as(request_embedding, search->tape, locator->text, TEXT_QUERY, &request,
                              1));
    TRY(locator_compute_evidence(evidence, search->tape, locator, blocks, request_embedding));
    hits->has_view_weights = locator_config_has_component(&locator->config, COMPONENT_ROUTER);
    if (hits->has_view_weights) {
        TRY(locator_compute_view_weights(hits->view_weights, search->tape, locator,
                                         request_embedding));
    }
    return locator_fuse_scores(hits->scores, search->tape, locator, evidence, blocks->count,
                               request_embedding);
}

static Status score_by_cascade(Hits *hits, Search *search) {
    const Cascade *cascade = search->locator->cascade;
    uint32_t block_count = hits->design->block_count;
    hits->score_terms = cascade->reranker ? g_new(ScoreTerms, block_count) : NULL;
    hits->has_semantic_score = cascade->text != NULL;
    TRY(cascade_score_blocks((CascadeOutput){hits->scores, hits->score_terms, &hits->confidence},
                             search->tape, cascade, hits_get_inverted_index(hits),
                             hits->request.text));
    g_autofree float *site_terms = g_new(float, block_count);
    block_fusion_apply(site_terms, hits->prediction.items, hits->prediction.count,
                       search->site_index, hits->design, hits->scores);
    hits->site_terms = search->adds_site_terms ? g_steal_pointer(&site_terms) : NULL;
    hits->citation_bonuses = request_compute_citation_bonuses(&hits->request, hits->design);
    for (uint32_t i = 0; i < block_count; i++) {
        hits->scores[i] += (hits->site_terms ? hits->site_terms[i] : 0) +
                           (hits->citation_bonuses ? hits->citation_bonuses[i] : 0);
    }
    return STATUS_OK;
}

static bool matches_any_word(const Hits *hits) {
    for (uint32_t i = 0; i < MIN(hits->count, CONFIDENCE_TOP_K); i++) {
        if (block_matches_request(&hits->design->blocks[hits->order[i]], hits->request.text)) {
            return true;
        }
    }
    return false;
}

static Status estimate_site_confidence(Hits *hits, Search *search) {
    const SitePrediction *prediction = &hits->prediction;
    g_autoptr(GArray) sites =
        sites_select(search->site_index, prediction->items, prediction->count, CONFIDENCE_TOP_K);
    ConfidenceSample sample = site_prediction_sample_sites(prediction, sites);
    TRY(site_ranker_predict_confidence(&hits->site_confidence, search->tape, search->site_ranker,
                                       CONFIDENCE_OF_SITES, &sample));
    WordMask words = 0;
    for (guint i = 0; i < sites->len; i++) {
        words |= site_find_matched_words(&g_array_index(sites, Site, i), prediction->evidence);
    }
    hits->site_confidence = MIN(hits->site_confidence, words ? 1 : MAX_UNMATCHED_CONFIDENCE);
    return STATUS_OK;
}

Status search_locate(Hits *hits, Search *search, Query query) {
    TRY(request_parse(&hits->request, search->request_parser, query.request));
    TRY(update_design(search, query, &hits->request));
    const Design *design = hits->design = search->design;
    hits->search = search;
    hits->unread = &search->unread;
    hits->scores = g_new(float, design->block_count);
    hits->order = g_new(uint32_t, design->block_count);
    hits->template_paths = search->template_paths;
    hits->confidence = hits->site_confidence = NAN;
    g_autoptr(GArray) cited_items = request_find_cited_items(&hits->request, search->site_index);
    TRY(site_prediction_compute(&hits->prediction, search->tape, search->site_ranker,
                                search->site_index, hits->request.text, cited_items));
    TRY(search->locator->cascade ? score_by_cascade(hits, search)
                                 : score_by_views(hits, search, hits->request.text));
    ranking_sort_indices(hits->order, hits->scores, design->block_count);
    TRY(cited_items->len == 0 ? estimate_site_confidence(hits, search) : STATUS_OK);
    if (hits->site_terms) {
        ConfidenceSample sample = site_prediction_sample_blocks(&hits->prediction, hits->scores,
                                                                hits->order, design->block_count);
        TRY(site_ranker_predict_confidence(&hits->confidence, search->tape, search->site_ranker,
                                           CONFIDENCE_OF_BLOCKS, &sample));
    }
    hits->count = 0;
    for (uint32_t i = 0; i < design->block_count; i++) {
        if (search->listed_kinds >> design->blocks[hits->order[i]].kind & 1U) {
            hits->order[hits->count++] = hits->order[i];
        }
    }
    if (hits->count < design->block_count || hits->citation_bonuses) {
        hits->confidence = NAN;
    }
    if (hits->confidence > MAX_UNMATCHED_CONFIDENCE && !matches_any_word(hits)) {
        hits->confidence = MAX_UNMATCHED_CONFIDENCE;
    }
    return STATUS_OK;
}

Status search_locate_diff(json_t *result, Search *search, Query query, int top_k) {
    g_auto(Diff) diff = {0};
    TRY(diff_parse(&diff, query.request));
    g_autofree char *file_names = diff_sites_list_files(&diff);
    g_auto(ParsedRequest) request = {0};
    TRY(request_parse(&request, search->request_parser, file_names));
    TRY(update_design(search, query, &request));
    return diff_sites_add_json(result, &diff, search->site_index, search->template_paths,
                               &search->unread, top_k);
}
