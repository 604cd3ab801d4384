#include "features/sites/site_evidence.h"

#include "datasets/tabular/radix_sort.h"
#include "features/sites/file_scores.h"

#include <math.h>

enum { SEED_COUNT = 48, MAX_CONTEXT_DEPTH = 3 };

uint32_t *select_top_indices(const float *values, uint32_t value_count, uint32_t count) {
    enum { BUCKET_SHIFT = 20, BUCKET_COUNT = 1 << (32 - BUCKET_SHIFT) };
    uint32_t histogram[BUCKET_COUNT] = {0};
    for (uint32_t i = 0; i < value_count; i++) {
        histogram[~radix_encode_float(values[i]) >> BUCKET_SHIFT]++;
    }
    uint32_t end_bucket = 0;
    size_t kept_count = 0;
    while (kept_count < count) {
        kept_count += histogram[end_bucket++];
    }
    // A key is a value, complemented for descending order, above its index.
    g_autofree uint64_t *keys = g_new(uint64_t, 2 * kept_count + 1);
    for (uint32_t i = 0, next = 0; i < value_count; i++) {
        uint32_t code = ~radix_encode_float(values[i]);
        keys[next] = (uint64_t)code << 32 | i;
        next += code >> BUCKET_SHIFT < end_bucket;
    }
    const uint64_t *sorted = radix_sort(keys, keys + kept_count, (int)kept_count, 32, 31);
    uint32_t *indices = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        indices[i] = (uint32_t)sorted[i];
    }
    return indices;
}

static void match_mentions(float *channels, ItemWords *words, const SiteQuery *query,
                           const IndexedSource *source, const ItemTerms *terms) {
    for (uint32_t i = terms->first_mention; i < terms[1].first_mention; i++) {
        Mention mention = source->content.mentions[i];
        const NameMatch *name = &query->names[source->name_ids[mention.name]];
        if (!(name->exact | name->fuzzy)) {
            continue;
        }
        words->code |= name->exact;
        words->fuzzy |= name->fuzzy;
        channels[CHANNEL_COVERAGE] = MAX(channels[CHANNEL_COVERAGE], name->coverage);
        channels[CHANNEL_BIGRAMS] = MAX(channels[CHANNEL_BIGRAMS], name->bigrams);
        channels[CHANNEL_SIBLING] = MAX(channels[CHANNEL_SIBLING], name->sibling);
        channels[CHANNEL_QUOTED] += name->quoted;
        if (mention.is_defined) {
            words->defined |= name->exact;
            channels[CHANNEL_DEFINED_COVERAGE] =
                MAX(channels[CHANNEL_DEFINED_COVERAGE], name->coverage + name->quoted);
        }
    }
}

static void match_comment(float *channels, ItemWords *words, const SiteQuery *query,
                          const IndexedSource *source, const ItemTerms *terms) {
    WordMask previous = 0;
    WordMask paired = 0;
    for (uint32_t i = terms->first_comment_stem; i < terms[1].first_comment_stem; i++) {
        WordMask current = query->exact[source->stem_ids[source->content.comment_stems[i]]];
        FOR_EACH_WORD(word, current) {
            paired |= query->words[word].neighbors & previous ? current : 0;
        }
        words->comment |= current;
        previous = current;
    }
    channels[CHANNEL_BIGRAMS] += site_query_sum_weights(query, paired);
    float length = (float)(terms[1].first_comment_stem - terms->first_comment_stem);
    channels[CHANNEL_COMMENT] = site_query_sum_weights(query, words->comment) / (1 + length / 40);
}

static void match_items(SiteEvidence *evidence, uint32_t file) {
    const SiteQuery *query = evidence->query;
    const IndexedSource *source = &evidence->index->files[file];
    const SiteFile *content = &source->content;
    float local_weights[MAX_QUERY_WORDS] = {0};
    for (uint32_t i = 0; i < content->sizes.stem_count; i++) {
        FOR_EACH_WORD(word, query->exact[source->stem_ids[i]]) {
            local_weights[word] =
                query->words[word].weight / sqrtf((float)content->stems[i].item_count);
        }
    }
    ItemWords *all_words = evidence->item_words + source->first_item;
    for (uint32_t i = 0; i < content->sizes.item_count; i++) {
        float *channels = evidence->channels[source->first_item + i].values;
        ItemWords *words = &all_words[i];
        match_mentions(channels, words, query, source, &content->item_terms[i]);
        match_comment(channels, words, query, source, &content->item_terms[i]);
        uint32_t parent = content->items[i].parent;
        for (int depth = 0; depth < MAX_CONTEXT_DEPTH && parent != ITEM_NO_PARENT; depth++) {
            words->enclosing |= all_words[parent].code | all_words[parent].comment;
            parent = content->items[parent].parent;
        }
        WordMask own = words->code | words->comment;
        words->fuzzy &= ~words->code;
        channels[CHANNEL_CODE] = site_query_sum_weights(query, words->code);
        channels[CHANNEL_SUBJECT] = site_query_sum_weights(query, own & query->subject);
        channels[CHANNEL_DEFINED] = site_query_sum_weights(query, words->defined);
        channels[CHANNEL_FUZZY] = site_query_sum_weights(query, words->fuzzy);
        channels[CHANNEL_CONTEXT] = site_query_sum_weights(
            query, own | words->enclosing | evidence->files[file].name_words);
        FOR_EACH_WORD(word, own) {
            channels[CHANNEL_LOCAL] += local_weights[word];
        }
    }
}

static void take_maxima(Channels *maxima, const Channels *channels) {
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        maxima->values[channel] = MAX(maxima->values[channel], channels->values[channel]);
    }
}

// Divides the channels [first, end) by their maxima over the design, and updates the files' maxima.
static void normalize_channels(SiteEvidence *evidence, Channel first, Channel end) {
    const SiteIndex *index = evidence->index;
    Channels maxima = {0};
    Channels factors;
    for (uint32_t item = 0; item < index->item_count; item++) {
        take_maxima(&maxima, &evidence->channels[item]);
    }
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        bool is_new = channel >= first && channel < end && maxima.values[channel] > 0;
        factors.values[channel] = is_new ? 1 / maxima.values[channel] : 1;
        evidence->maxima.values[channel] += is_new ? maxima.values[channel] : 0;
    }
    for (uint32_t file = 0; file < index->file_count; file++) {
        Channels *channels = evidence->channels + index->files[file].first_item;
        Channels file_maxima = {0};
        for (uint32_t i = 0; i < index->files[file].content.sizes.item_count; i++) {
            for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
                channels[i].values[channel] *= factors.values[channel];
            }
            take_maxima(&file_maxima, &channels[i]);
        }
        evidence->files[file].maxima = file_maxima;
    }
}

// An item's priority is its own score, that of the items near it, and its file's.
static void compute_priorities(SiteEvidence *evidence) {
    static const Channels weights = {{0.2f, 0.2f, 0.05f, 0.1f, 0.05f, 0.2f, 0.1f, 0.15f, 0.2f, 0.1f,
                                      0.15f, 0.25f, 0.2f, 0.1f, 0.15f, 0.05f}};
    constexpr float decay = 0.8f;
    const SiteIndex *index = evidence->index;
    for (uint32_t file = 0; file < index->file_count; file++) {
        uint32_t first = index->files[file].first_item;
        uint32_t end = first + index->files[file].content.sizes.item_count;
        float file_score = evidence->files[file].scores[FILE_SCORE_TOTAL];
        float *priorities = evidence->priorities;
        float nearby = 0;
        for (uint32_t item = first; item < end; item++) {
            float score = 0;
            for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
                score += weights.values[channel] * evidence->channels[item].values[channel];
            }
            priorities[item] = nearby = MAX(score, nearby * decay) + 1e-9f;
        }
        nearby = 0;
        for (uint32_t item = end; item-- > first;) {
            nearby = MAX(priorities[item], nearby * decay);
            priorities[item] = (nearby + 0.15f) * (file_score + 0.15f);
        }
    }
}

// The score that flows through a name from the seeds that mention it.
typedef struct {
    float best, best_elsewhere; // the latter from a file other than `file`
    uint32_t file;              // of the best seed
    float fan_in[2];            // from the seeds that read it, directly and through one item
} NameFlow;

static void add_seed(NameFlow *flows, const SiteIndex *index, uint32_t item, float score) {
    uint32_t file = site_index_find_item_file(index, item);
    const IndexedSource *source = &index->files[file];
    const ItemTerms *terms = &source->content.item_terms[item - source->first_item];
    for (uint32_t i = terms->first_mention; i < terms[1].first_mention; i++) {
        Mention mention = source->content.mentions[i];
        uint32_t name = source->name_ids[mention.name];
        float share = score / sqrtf((float)site_index_get_term(index->names, name)->item_count + 4);
        NameFlow *flow = &flows[name];
        if (flow->best == 0) { // seeds arrive in descending order
            *flow = (NameFlow){share, 0, file, {0}};
        } else if (flow->file != file) {
            flow->best_elsewhere = MAX(flow->best_elsewhere, share);
        }
        flow->fan_in[0] = MAX(flow->fan_in[0], mention.is_read ? share : 0);
    }
}

// The first hop also fills the flows of the second.
static void receive_flows(SiteEvidence *evidence, NameFlow *flows, uint32_t file, int hop) {
    const IndexedSource *source = &evidence->index->files[file];
    const Mention *mentions = source->content.mentions;
    for (uint32_t i = 0; i < source->content.sizes.item_count; i++) {
        float *channels = evidence->channels[source->first_item + i].values;
        float *fan_in = &channels[CHANNEL_FAN_IN + hop];
        const ItemTerms *terms = &source->content.item_terms[i];
        for (uint32_t j = terms->first_mention; j < terms[1].first_mention; j++) {
            const NameFlow *flow = &flows[source->name_ids[mentions[j].name]];
            *fan_in = MAX(*fan_in, mentions[j].is_defined ? flow->fan_in[hop] : 0);
            if (hop == 0 && flow->best > 0) {
                bool is_local = flow->file == file;
                channels[CHANNEL_SAME_FILE] += is_local ? flow->best : 0;
                channels[CHANNEL_OTHER_FILE] += is_local ? flow->best_elsewhere : flow->best;
            }
        }
        for (uint32_t j = terms->first_mention;
             hop == 0 && *fan_in > 0 && j < terms[1].first_mention; j++) {
            uint32_t name = source->name_ids[mentions[j].name];
            float idf = site_index_get_term(evidence->index->names, name)->idf;
            flows[name].fan_in[1] =
                MAX(flows[name].fan_in[1], mentions[j].is_read ? *fan_in * idf : 0);
        }
    }
}

static void propagate_scores(SiteEvidence *evidence) {
    const SiteIndex *index = evidence->index;
    uint32_t seed_count = MIN(SEED_COUNT, index->item_count);
    g_autofree uint32_t *seeds =
        select_top_indices(evidence->priorities, index->item_count, seed_count);
    g_autofree NameFlow *flows = g_new0(NameFlow, index->names->len);
    for (uint32_t i = 0; i < seed_count; i++) {
        add_seed(flows, index, seeds[i], powf(evidence->priorities[seeds[i]], 2));
    }
    for (int hop = 0; hop < 2; hop++) {
        for (uint32_t file = 0; file < index->file_count; file++) {
            receive_flows(evidence, flows, file, hop);
        }
    }
}

SiteEvidence *site_evidence_new(const SiteIndex *index, const char *request) {
    SiteEvidence *evidence = g_new(SiteEvidence, 1);
    *evidence = (SiteEvidence){index,
                               site_query_new(index, request),
                               .channels = g_new0(Channels, index->item_count),
                               .item_words = g_new0(ItemWords, index->item_count),
                               .priorities = g_new(float, index->item_count),
                               .files = g_new0(FileEvidence, index->file_count)};
    for (uint32_t file = 0; file < index->file_count; file++) {
        file_scores_match(&evidence->files[file], index, evidence->query, &index->files[file]);
        match_items(evidence, file);
    }
    normalize_channels(evidence, 0, CHANNEL_SAME_FILE);
    file_scores_combine(evidence->files, index);
    compute_priorities(evidence);
    propagate_scores(evidence);
    normalize_channels(evidence, CHANNEL_SAME_FILE, CHANNEL_COUNT);
    compute_priorities(evidence);
    return evidence;
}

void site_evidence_free(SiteEvidence *evidence) {
    site_query_free(evidence->query);
    g_free(evidence->channels);
    g_free(evidence->item_words);
    g_free(evidence->priorities);
    g_free(evidence->files);
    g_free(evidence);
}
