#include "trainer/trojan/controls.h"

#include "trainer/classifier/forest_fit.h"
#include "trainer/classifier/network_fit.h"

static const Schedule size_schedule = {
    .epoch_count = 200, .batch_size = 16384, .learning_rate = 0.1};
static const ForestSettings forest_settings = {
    .tree_count = 200, .min_leaf_rows = 1, .use_bootstrap = true};

// Returns each design's token counts by kind, or its total if `column_count` is 1.
static Samples count_tokens(const GPtrArray *designs, int column_count) {
    Samples rows = samples_new((int)designs->len, column_count, CLASS_COUNT);
    for (int i = 0; i < rows.row_count; i++) {
        const LabeledDesign *design = designs->pdata[i];
        rows.classes[i] = design->is_infected;
        for (int kind = 0; kind < MAX_TOKEN_KINDS; kind++) {
            samples_get_row(&rows, i)[kind % column_count] += design->analysis->token_counts[kind];
        }
    }
    return rows;
}

static void store_probabilities(GArray *predictions, int column, const float *probabilities) {
    for (guint i = 0; i < predictions->len; i++) {
        g_array_index(predictions, DesignPrediction, i).probabilities[column] =
            probabilities[i * CLASS_COUNT + CLASS_TROJAN];
    }
}

Status controls_predict_designs(GArray *predictions, const GPtrArray *training_designs,
                                const LoopContext *context) {
    g_autoptr(GPtrArray) test_designs = g_ptr_array_new();
    for (guint i = 0; i < predictions->len; i++) {
        g_ptr_array_add(test_designs,
                        (LabeledDesign *)g_array_index(predictions, DesignPrediction, i).design);
    }
    g_autofree float *probabilities = g_new(float, CLASS_COUNT * test_designs->len);

    g_auto(Samples) counts = count_tokens(training_designs, MAX_TOKEN_KINDS);
    g_auto(Samples) test_counts = count_tokens(test_designs, MAX_TOKEN_KINDS);
    g_autoptr(Forest) forest = forest_fit(NULL, &counts, &forest_settings, context->random);
    forest_predict(probabilities, forest, &test_counts);
    store_probabilities(predictions, CONTROL_TOKENS, probabilities);

    g_auto(Samples) sizes = count_tokens(training_designs, 1);
    g_auto(Samples) test_sizes = count_tokens(test_designs, 1);
    g_autoptr(FeatureNetwork) network = NULL;
    TRY(feature_network_new(&network, context->tape->device,
                            (FeatureNetworkConfig){NETWORK_LINEAR, .input_size = 1,
                                                   .class_count = CLASS_COUNT,
                                                   .use_signed_log = true}));
    TRY(network_fit(network, &(NetworkFitOptions){"size", &sizes, .schedule = size_schedule},
                    context));
    TRY(feature_network_predict(probabilities, context->tape, network, test_sizes.values,
                                test_sizes.row_count));
    store_probabilities(predictions, CONTROL_SIZE, probabilities);
    return STATUS_OK;
}
