#include "features/sites/site_input.h"

#include "features/ranker/ranker_input.h"
#include "features/sites/item_groups.h"
#include "features/sites/kind_cues.h"

#include <math.h>

enum { NEAR_RADIUS = 2, WIDE_RADIUS = 12, MAX_SIBLING_DISTANCE = 64 };
enum { CHANNEL_VIEW_COUNT = 9, FILE_FEATURE_COUNT = 3 * FILE_SCORE_COUNT };

// What the rows of one file share.
typedef struct {
    const SiteEvidence *evidence;
    const IndexedSource *source;
    const FileEvidence *file;
    const Channels *channels;
    const KindCues *cues;
    const ItemGroups *groups;
    float max_priority; // over the design
    uint8_t features[FILE_FEATURE_COUNT];
} FileContext;

static uint16_t get_stem_bucket(uint64_t hash) {
    return 1 + hash % (SITE_STEM_BUCKETS - 1);
}

static uint8_t *write_values(uint8_t *features, const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        features[i] = quantize_feature(values[i]);
    }
    return features + count;
}

// Encodes each score as its logarithm, its ratio to the maximum and its rank.
static FileContext make_file_context(const SiteEvidence *evidence, uint32_t file) {
    const SiteIndex *index = evidence->index;
    FileContext context = {evidence, &index->files[file], &evidence->files[file],
                           .channels = evidence->channels + index->files[file].first_item};
    const float *scores = context.file->scores;
    float maxima[FILE_SCORE_COUNT] = {0};
    float ranks[FILE_SCORE_COUNT] = {0};
    for (const FileEvidence *other = evidence->files; other < evidence->files + index->file_count;
         other++) {
        for (int i = 0; i < FILE_SCORE_COUNT; i++) {
            maxima[i] = MAX(maxima[i], other->scores[i]);
            ranks[i] += (float)((other->scores[i] > scores[i]) + (other->scores[i] >= scores[i]));
        }
    }
    for (size_t i = 0; i < FILE_SCORE_COUNT; i++) {
        if (scores[i] > 0) {
            float values[] = {log1pf(scores[i]) / 3, 2 * scores[i] / maxima[i],
                              2 / sqrtf((ranks[i] + 1) / 2)};
            write_values(context.features + 3 * i, values, 3);
        }
    }
    return context;
}

static void add_scaled(float *restrict sum, const Channels *restrict channels, float factor) {
    for (int i = 0; i < CHANNEL_COUNT; i++) {
        sum[i] += factor * channels->values[i];
    }
}

// Writes each channel at the item, around it, at the items that enclose it, and in its file.
static uint8_t *write_channels(uint8_t *features, const FileContext *context, uint32_t item) {
    enum { OWN, RELATIVE, PREVIOUS, NEXT, NEAR_MAX, BEFORE, AFTER, ENCLOSING, FILE_MAX };
    const SiteFile *content = &context->source->content;
    const Channels *channels = context->channels;
    float views[CHANNEL_VIEW_COUNT][CHANNEL_COUNT] = {0};
    add_scaled(views[OWN], &channels[item], 2);
    add_scaled(views[FILE_MAX], &context->file->maxima, 2);
    for (int i = 0; i < CHANNEL_COUNT; i++) {
        views[RELATIVE][i] = 2 * views[OWN][i] / (views[FILE_MAX][i] + 0.01f);
    }
    float factor = 0.6f;
    for (uint32_t distance = 1; distance <= WIDE_RADIUS; distance++) {
        factor *= 0.85f;
        for (int is_after = 0; is_after < 2; is_after++) {
            uint32_t other = is_after ? item + distance : item - distance;
            if (other >= content->sizes.item_count) {
                continue;
            }
            add_scaled(views[BEFORE + is_after], &channels[other], factor);
            if (distance == 1) {
                add_scaled(views[PREVIOUS + is_after], &channels[other], 2);
            }
            for (int i = 0; distance <= 2 * NEAR_RADIUS && i < CHANNEL_COUNT; i++) {
                views[NEAR_MAX][i] = MAX(views[NEAR_MAX][i], 2 * channels[other].values[i]);
            }
        }
    }
    factor = 2;
    for (uint32_t parent = content->items[item].parent; parent != ITEM_NO_PARENT && factor > 0.4f;
         parent = content->items[parent].parent) {
        add_scaled(views[ENCLOSING], &channels[parent], factor);
        factor *= 0.6f;
    }
    for (int view = 0; view < CHANNEL_VIEW_COUNT; view++) {
        features = write_values(features, views[view], CHANNEL_COUNT);
    }
    return features;
}

// Counts the consecutive items of the same kind on one side (`step` is 1 or -1) of `item`.
static float count_run(const SiteFile *content, uint32_t item, int step) {
    const Item *items = content->items;
    uint32_t count = 0;
    for (uint32_t other = item + step;
         other < content->sizes.item_count && count < MAX_SIBLING_DISTANCE &&
         items[other].kind == items[item].kind;
         other += step) {
        count++;
    }
    return (float)count;
}

// A 64-bit Bloom filter of an item's stems.
static uint64_t get_stem_signature(const SiteFile *content, uint32_t item) {
    uint64_t signature = 0;
    if (item >= content->sizes.item_count) {
        return 0;
    }
    const ItemTerms *terms = &content->item_terms[item];
    for (uint32_t i = terms->first_mention; i < terms[1].first_mention; i++) {
        const FileName *name = &content->names[content->mentions[i].name];
        for (uint32_t j = name->first_stem; j < name[1].first_stem; j++) {
            signature |= (uint64_t)1 << content->stems[content->name_stems[j]].hash % 64;
        }
    }
    return signature;
}

static float compute_similarity(uint64_t first, uint64_t second) {
    return 2.0f * (float)__builtin_popcountll(first & second) /
           (float)MAX(__builtin_popcountll(first | second), 1);
}

static float scale_count(uint32_t count) {
    return log1pf((float)count) / 2;
}

static uint8_t *write_name_features(uint8_t *features, const FileContext *context, uint32_t item) {
    const SiteFile *content = &context->source->content;
    const ItemTerms *terms = &content->item_terms[item];
    uint32_t mention_count = terms[1].first_mention - terms->first_mention;
    uint32_t min_count = mention_count ? UINT32_MAX : 0;
    uint32_t defined_count = 0;
    uint32_t defined_file_count = 0;
    uint32_t quoted_count = 0;
    for (uint32_t i = terms->first_mention; i < terms[1].first_mention; i++) {
        Mention mention = content->mentions[i];
        uint32_t id = context->source->name_ids[mention.name];
        const DesignTerm *name = site_index_get_term(context->evidence->index->names, id);
        min_count = MIN(min_count, name->item_count);
        quoted_count += context->evidence->query->names[id].quoted > 0;
        if (mention.is_defined) {
            defined_count = MAX(defined_count, content->names[mention.name].item_count);
            defined_file_count = MAX(defined_file_count, name->file_count);
        }
    }
    uint64_t signature = get_stem_signature(content, item);
    float values[] = {scale_count(mention_count),
                      scale_count(min_count),
                      scale_count(defined_count),
                      scale_count(defined_file_count),
                      2 * (float)quoted_count / (float)MAX(mention_count, 1),
                      scale_count(terms[1].first_comment_stem - terms->first_comment_stem),
                      compute_similarity(signature, get_stem_signature(content, item - 1)),
                      compute_similarity(signature, get_stem_signature(content, item + 1))};
    return write_values(features, values, G_N_ELEMENTS(values));
}

static uint8_t *write_layout_features(uint8_t *features, const FileContext *context,
                                      uint32_t index) {
    const SiteFile *content = &context->source->content;
    const Item *item = &content->items[index];
    bool is_last = index + 1 == content->sizes.item_count;
    float values[] = {
        scale_count(item->last_line - item->first_line) * 2,
        scale_count(item->depth),
        scale_count(item->comment_line_count),
        is_last ? 0 : scale_count(item[1].comment_line_count),
        scale_count(item->parent == ITEM_NO_PARENT ? 0 : index - item->parent),
        2 * (float)index / (float)content->sizes.item_count,
        2 / (1 + count_run(content, index, -1)),
        2 / (1 + count_run(content, index, 1)),
        log1pf(count_run(content, index, -1) + count_run(content, index, 1)) / 2,
        !is_last && item[1].flags & ITEM_STARTS_PARAGRAPH,
        !is_last && item[1].parent == item->parent,
        2 * context->evidence->priorities[context->source->first_item + index],
        g_str_has_suffix(context->source->path, "h"), // .vh and .svh
    };
    features = write_values(features, values, G_N_ELEMENTS(values));
    for (ItemShape shape = 0; shape < SHAPE_COUNT; shape++) {
        *features++ = quantize_feature(scale_count(content->item_terms[index].shape[shape]));
    }
    return features;
}

static uint8_t *write_cues(uint8_t *features, const FileContext *context, uint32_t index) {
    const SiteFile *content = &context->source->content;
    const Item *item = &content->items[index];
    const KindCues *cues = context->cues;
    float values[] = {
        cues->kinds[item->kind],
        index + 1 < content->sizes.item_count ? cues->kinds[item[1].kind] : 0,
        item->parent == ITEM_NO_PARENT ? 0 : cues->kinds[content->items[item->parent].kind],
        item->flags & ITEM_IN_RESET_BRANCH ? cues->flags[CUE_RESET] : 0,
        item->flags & ITEM_IN_CLOCKED_PROCESS ? cues->flags[CUE_CLOCKED] : 0,
        item->flags & ITEM_IN_CONDITIONAL ? cues->flags[CUE_CONDITIONAL] : 0,
        item->flags & ITEM_IN_VERIFICATION ? cues->flags[CUE_VERIFICATION] : 0,
        2 * context->evidence->priorities[context->source->first_item + index] /
            context->max_priority};
    return write_values(features, values, G_N_ELEMENTS(values));
}

static uint8_t *write_groups(uint8_t *features, const FileContext *context, uint32_t item) {
    for (GroupKind kind = 0; kind < GROUP_KIND_COUNT; kind++) {
        float values[GROUP_FEATURE_COUNT];
        item_groups_get_features(values, context->groups, kind, item);
        features = write_values(features, values, GROUP_FEATURE_COUNT);
    }
    return features;
}

static void write_categories(uint8_t *categories, const SiteFile *content, uint32_t index) {
    enum { KIND_SLOTS = 32, FLAG_SLOTS = 16 };
    static_assert((int)ITEM_KIND_COUNT < KIND_SLOTS);
    const Item *item = &content->items[index];
    uint32_t grandparent =
        item->parent == ITEM_NO_PARENT ? ITEM_NO_PARENT : content->items[item->parent].parent;
    uint32_t related[] = {index, index - 1, index + 1, index + 2, item->parent, grandparent};
    size_t slot = 0;
    for (; slot < G_N_ELEMENTS(related); slot++) {
        bool exists = related[slot] < content->sizes.item_count;
        categories[slot] =
            slot * KIND_SLOTS + (exists ? content->items[related[slot]].kind : ITEM_KIND_COUNT);
    }
    categories[slot] = slot * KIND_SLOTS + item->flags % FLAG_SLOTS;
    categories[slot + 1] = (slot + 1) * KIND_SLOTS + item->flags / FLAG_SLOTS;
}

static void write_row(SiteRow *row, const FileContext *context) {
    const SiteFile *content = &context->source->content;
    uint32_t item = row->item - context->source->first_item;
    const ItemWords *words = &context->evidence->item_words[row->item];
    WordMask nearby = 0;
    for (uint32_t other = item - MIN(item, NEAR_RADIUS);
         other <= item + NEAR_RADIUS && other < content->sizes.item_count; other++) {
        const ItemWords *neighbor = words + ((ptrdiff_t)other - item);
        nearby |= neighbor->code | neighbor->comment;
    }
    WordMask matches[] = {words->code,
                          words->defined,
                          words->comment,
                          words->fuzzy,
                          words->enclosing,
                          nearby,
                          context->file->name_words,
                          context->file->concentrated_words};
    memcpy(row->matches, matches, sizeof row->matches);
    uint8_t *features = write_channels(row->features, context, item);
    features = mempcpy(features, context->features, sizeof context->features);
    features = write_name_features(features, context, item);
    features = write_layout_features(features, context, item);
    features = write_cues(features, context, item);
    features = write_groups(features, context, item);
    g_assert(features == row->features + SITE_FEATURE_COUNT);
    write_categories(row->categories, content, item);
}

static void write_word_features(uint8_t *features, const SiteEvidence *evidence, uint32_t index) {
    const SiteIndex *site_index = evidence->index;
    const QueryWord *word = &evidence->query->words[index];
    DesignTerm term = word->id == SITE_INDEX_NOT_FOUND
                          ? (DesignTerm){0}
                          : *site_index_get_term(site_index->stems, word->id);
    uint32_t named_file_count = 0;
    for (uint32_t file = 0; file < site_index->file_count; file++) {
        named_file_count += evidence->files[file].name_words >> index & 1;
    }
    float values[SITE_WORD_FEATURE_COUNT] = {
        [WORD_FLAG_COUNT] = term.idf / 5,
        scale_count(term.item_count),
        scale_count(term.file_count),
        2 * (float)term.file_count / (float)site_index->file_count,
        named_file_count ? 2 / sqrtf((float)named_file_count) : 0,
        scale_count(word->position),
        scale_count(word->frequency),
        (float)word->stem.length / 8,
        scale_count(evidence->query->token_count)};
    for (int flag = 0; flag < WORD_FLAG_COUNT; flag++) {
        values[flag] = (float)(word->flags >> flag & 1U);
    }
    write_values(features, values, SITE_WORD_FEATURE_COUNT);
}

static void write_request(SiteInput *input, const SiteEvidence *evidence, const KindCues *cues) {
    const SiteQuery *query = evidence->query;
    uint32_t known_count = 0;
    input->word_count = query->word_count;
    for (uint32_t i = 0; i < query->word_count; i++) {
        input->word_stems[i] = get_stem_bucket(query->words[i].stem.hash);
        write_word_features(input->word_features[i], evidence, i);
        known_count += query->words[i].id != SITE_INDEX_NOT_FOUND;
    }
    for (guint i = 0; i < MIN(query->all_words->len, SITE_REQUEST_STEM_SLOTS); i++) {
        input->stems[i] = get_stem_bucket(g_array_index(query->all_words, QueryWord, i).stem.hash);
    }
    // Sizes are clamped near those of the largest training projects.
    float values[SITE_REQUEST_FEATURE_COUNT] = {
        [CHANNEL_COUNT] = scale_count(query->token_count),
        scale_count(query->identifier_count),
        scale_count(query->new_identifier_count),
        2 * (float)known_count / (float)MAX(query->word_count, 1),
        scale_count(MIN(evidence->index->item_count, 50000)) / 3,
        scale_count(MIN(evidence->index->file_count, 400)) / 2,
        scale_count(__builtin_popcountll(query->subject)),
        query->tag != 0};
    memcpy(values + SITE_REQUEST_FEATURE_COUNT - INTENT_COUNT, cues->intents, sizeof cues->intents);
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        values[channel] = log1pf(evidence->maxima.values[channel]) / 2;
    }
    write_values(input->features, values, SITE_REQUEST_FEATURE_COUNT);
}

SiteInput *site_input_new(const SiteEvidence *evidence, const uint32_t *items, uint32_t count) {
    SiteInput *input = g_malloc0(sizeof *input + count * sizeof(SiteRow));
    input->row_count = count;
    KindCues cues = kind_cues_find(evidence->query);
    write_request(input, evidence, &cues);
    float max_priority = 0;
    for (uint32_t item = 0; item < evidence->index->item_count; item++) {
        max_priority = MAX(max_priority, evidence->priorities[item]);
    }
    for (uint32_t i = 0; i < count;) {
        uint32_t file = site_index_find_item_file(evidence->index, items[i]);
        g_autoptr(ItemGroups) groups = item_groups_new(evidence, file);
        FileContext context = make_file_context(evidence, file);
        context.groups = groups;
        context.cues = &cues;
        context.max_priority = max_priority;
        uint32_t end = context.source->first_item + context.source->content.sizes.item_count;
        for (; i < count && items[i] < end; i++) {
            input->rows[i].item = items[i];
            write_row(&input->rows[i], &context);
        }
    }
    return input;
}
