#include "models/locator/site_ranker.h"

#include "features/ranker/ranker_input.h"
#include "models/locator/confidence.h"

#include <math.h>

enum { STEM_SIZE = 16, CATEGORY_SIZE = 32, REQUEST_SIZE = 32, GATE_HIDDEN_SIZE = 32 };
enum { GATE_COUNT = 8 };
enum {
    INPUT_SIZE = SITE_FEATURE_COUNT + SITE_MATCH_COUNT * GATE_COUNT + CATEGORY_SIZE + REQUEST_SIZE
};

static Linear add_linear(Parameters *parameters, int member, const char *name, int input_size,
                         int output_size) {
    g_autofree char *prefix = g_strdup_printf("members.%d.%s", member, name);
    return linear_new_with_initializer(parameters, prefix, input_size, output_size,
                                       (Initializer){.stddev = 0.5f / sqrtf((float)input_size)});
}

static SiteMember member_new(Parameters *parameters, int index, int hidden_size) {
    g_autofree char *prefix = g_strdup_printf("members.%d", index);
    Initializer small = {.stddev = 0.02f};
    SiteMember member;
    member.category_embeddings =
        parameters_add_matrix(parameters, prefix, "categories", SITE_CATEGORY_COUNT, CATEGORY_SIZE,
                              (Initializer){.stddev = 0.2f});
    member.word_embeddings =
        parameters_add_matrix(parameters, prefix, "words", SITE_STEM_BUCKETS, STEM_SIZE, small);
    member.request_embeddings = parameters_add_matrix(parameters, prefix, "request_stems",
                                                      SITE_STEM_BUCKETS, STEM_SIZE, small);
    member.gate_hidden = add_linear(parameters, index, "gate_hidden",
                                    SITE_WORD_FEATURE_COUNT + STEM_SIZE, GATE_HIDDEN_SIZE);
    member.gate_output = add_linear(parameters, index, "gate_output", GATE_HIDDEN_SIZE, GATE_COUNT);
    member.request = add_linear(parameters, index, "request",
                                SITE_REQUEST_FEATURE_COUNT + STEM_SIZE, REQUEST_SIZE);
    member.input = add_linear(parameters, index, "input", INPUT_SIZE, hidden_size);
    member.hidden = add_linear(parameters, index, "hidden", hidden_size, hidden_size / 2);
    member.output = add_linear(parameters, index, "output", hidden_size / 2, TOUCH_COUNT);
    return member;
}

Status site_ranker_new(SiteRanker **out, Device *device, SiteRankerConfig config) {
    static const char *const list_names[CONFIDENCE_LIST_COUNT] = {"sites", "blocks"};
    g_autoptr(SiteRanker) ranker = g_new0(SiteRanker, 1);
    ranker->config = config;
    ranker->parameters = parameters_new(device);
    for (int i = 0; i < config.ensemble_size; i++) {
        ranker->members[i] = member_new(ranker->parameters, i, config.hidden_size);
    }
    for (ConfidenceList list = 0; list < CONFIDENCE_LIST_COUNT; list++) {
        ranker->confidence_weights[list] =
            parameters_add_vector(ranker->parameters, "confidence", list_names[list],
                                  CONFIDENCE_INPUT_COUNT, (Initializer){0});
    }
    TRY(parameters_allocate(ranker->parameters));
    *out = g_steal_pointer(&ranker);
    return STATUS_OK;
}

void site_ranker_free(SiteRanker *ranker) {
    parameters_free(ranker->parameters);
    g_free(ranker);
}

// Row i of the result is the `column_count` fixed-point values at `first` + i * `stride`.
static Tensor *upload_features(Tape *tape, const uint8_t *first, size_t stride, int row_count,
                               int column_count) {
    g_autofree float *values = g_new(float, (size_t)row_count *column_count);
    for (size_t row = 0; row < (size_t)row_count; row++) {
        float *restrict target = values + row * column_count;
        const uint8_t *restrict source = first + row * stride;
        for (int i = 0; i < column_count; i++) {
            target[i] = (float)source[i] * (1.0f / FEATURE_SCALE);
        }
    }
    return tape_make_constant(tape, values, row_count, column_count);
}

// Group i is the scaled sum of the used ones of the `slot_count` stems at `first` + i * `stride`.
static RowGroups group_stems(Tape *tape, const void *first, size_t stride, int count,
                             int slot_count) {
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, count + 1);
    int32_t *sources = TAPE_ALLOC_HOST(tape, int32_t, count *slot_count);
    float *weights = TAPE_ALLOC_HOST(tape, float, count *slot_count);
    for (int group = 0; group < count; group++) {
        const uint16_t *stems = (const uint16_t *)((const char *)first + group * stride);
        int used_count = 1; // an empty group gets bucket 0
        while (used_count < slot_count && stems[used_count]) {
            used_count++;
        }
        for (int i = 0; i < used_count; i++) {
            sources[offsets[group] + i] = stems[i];
            weights[offsets[group] + i] = 1 / sqrtf((float)used_count);
        }
        offsets[group + 1] = offsets[group] + used_count;
    }
    return (RowGroups){offsets, sources, weights, count};
}

static RowGroups group_matches(Tape *tape, const SiteInput *input) {
    int count = (int)input->row_count * SITE_MATCH_COUNT;
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, count + 1);
    for (int group = 0; group < count; group++) {
        WordMask mask = input->rows[group / SITE_MATCH_COUNT].matches[group % SITE_MATCH_COUNT];
        offsets[group + 1] = offsets[group] + __builtin_popcountll(mask);
    }
    int32_t *words = TAPE_ALLOC_HOST(tape, int32_t, offsets[count] + 1);
    for (int group = 0, next = 0; group < count; group++) {
        FOR_EACH_WORD(word,
                      input->rows[group / SITE_MATCH_COUNT].matches[group % SITE_MATCH_COUNT]) {
            words[next++] = (int32_t)word;
        }
    }
    return (RowGroups){offsets, words, NULL, count};
}

static RowGroups group_categories(Tape *tape, const SiteInput *input) {
    int count = (int)input->row_count;
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, count + 1);
    int32_t *sources = TAPE_ALLOC_HOST(tape, int32_t, count *SITE_CATEGORY_SLOTS);
    for (int row = 0; row < count; row++) {
        offsets[row + 1] = offsets[row] + SITE_CATEGORY_SLOTS;
        for (int i = 0; i < SITE_CATEGORY_SLOTS; i++) {
            sources[offsets[row] + i] = input->rows[row].categories[i];
        }
    }
    return (RowGroups){offsets, sources, NULL, count};
}

SiteBatch site_batch_new(Tape *tape, const SiteInput *input) {
    int row_count = (int)input->row_count;
    int word_count = (int)MAX(input->word_count, 1);
    const SiteRow *rows = input->rows;
    return (SiteBatch){
        upload_features(tape, rows->features, sizeof *rows, row_count, SITE_FEATURE_COUNT),
        upload_features(tape, (const uint8_t *)input->word_features, SITE_WORD_FEATURE_COUNT,
                        word_count, SITE_WORD_FEATURE_COUNT),
        upload_features(tape, input->features, 0, 1, SITE_REQUEST_FEATURE_COUNT),
        group_matches(tape, input),
        group_categories(tape, input),
        group_stems(tape, input->word_stems, sizeof *input->word_stems, word_count, 1),
        group_stems(tape, input->stems, 0, 1, SITE_REQUEST_STEM_SLOTS),
        {.sources = TAPE_ALLOC_HOST(tape, int32_t, row_count), .count = row_count}};
}

static Tensor *activate(Tape *tape, Tensor *x, Activation activation, double dropout_rate,
                        uint32_t dropout_key) {
    if (activation == ACTIVATION_IDENTITY && !tape->training) {
        return x;
    }
    Dropout dropout =
        tape_make_dropout(tape, dropout_rate, &dropout_key, (int32_t[]){0, x->row_count}, 1);
    return op_activate(tape, x, activation, dropout);
}

Tensor *site_ranker_forward(Tape *tape, const SiteRanker *ranker, int member_index,
                            const SiteBatch *batch, uint32_t dropout_key) {
    const SiteMember *member = &ranker->members[member_index];
    SiteRankerConfig config = ranker->config;
    Tensor *embedded[] = {op_gather(tape, member->word_embeddings, batch->words),
                          op_gather(tape, member->request_embeddings, batch->request_stems)};
    for (size_t i = 0; i < G_N_ELEMENTS(embedded); i++) {
        embedded[i] =
            activate(tape, embedded[i], ACTIVATION_IDENTITY, config.stem_dropout, dropout_key);
    }
    // Each word of the request gets GATE_COUNT weights, which are summed wherever it matches.
    Tensor *gates = op_concat(tape, (Tensor *[]){batch->word_features, embedded[0], NULL});
    gates = activate(tape, linear_apply(tape, member->gate_hidden, gates), ACTIVATION_GELU, 0, 0);
    gates = linear_apply(tape, member->gate_output, gates); // [words, GATE_COUNT]
    Tensor *matches = op_reshape(tape, op_gather(tape, gates, batch->matches),
                                 batch->features->row_count, SITE_MATCH_COUNT * GATE_COUNT);

    Tensor *request = op_concat(tape, (Tensor *[]){batch->request_features, embedded[1], NULL});
    request = linear_apply(tape, member->request, request); // [1, REQUEST_SIZE]

    Tensor *h = op_concat(
        tape, (Tensor *[]){batch->features, matches,
                           op_gather(tape, member->category_embeddings, batch->categories),
                           op_gather(tape, request, batch->request_copies), NULL});
    h = activate(tape, linear_apply(tape, member->input, h), ACTIVATION_GELU, config.dropout,
                 dropout_key);
    h = activate(tape, linear_apply(tape, member->hidden, h), ACTIVATION_GELU, 0, 0);
    return linear_apply(tape, member->output, h);
}

Status site_ranker_score(float *logits, Tape *tape, const SiteRanker *ranker,
                         const SiteInput *input) {
    tape_begin(tape, false);
    SiteBatch batch = site_batch_new(tape, input);
    Tensor *sum = site_ranker_forward(tape, ranker, 0, &batch, 0);
    ArenaMark mark = tape->arena.position;
    for (int member = 1; member < ranker->config.ensemble_size; member++) {
        Tensor *member_logits = site_ranker_forward(tape, ranker, member, &batch, 0);
        sum = tape_reuse_buffer(tape, mark, sum, op_add(tape, sum, member_logits));
    }
    return tape_read(logits, tape, op_scale(tape, sum, 1.0f / (float)ranker->config.ensemble_size));
}
