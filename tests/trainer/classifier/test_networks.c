// Tests FeatureNetwork training: accuracy by architecture, determinism and serialization.
#include "tests/support/support.h"
#include "trainer/classifier/metrics.h"
#include "trainer/classifier/network_fit.h"

#include <math.h>

enum { COLUMN_COUNT = 7, TEST_ROW_COUNT = 600 };

// The class is the sign of one column, or of the product of two if `is_product`. The other columns
// are noise, a constant and a column with missing values, on very different scales.
static Samples make_samples(int row_count, bool is_product, uint64_t seed) {
    Random random = {seed};
    Samples samples = samples_new(row_count, COLUMN_COUNT, 2);
    for (int i = 0; i < row_count; i++) {
        float *row = samples_get_row(&samples, i);
        for (int column = 0; column < COLUMN_COUNT; column++) {
            row[column] = random_normal(&random);
        }
        samples.classes[i] = row[1] * (is_product ? row[6] : 1) > 0;
        row[1] = 1e4f + 100 * row[1];
        row[2] = 3;
        row[3] = i % 5 ? row[3] : NAN;
    }
    return samples;
}

static FeatureNetworkConfig make_network_config(NetworkKind kind) {
    return (FeatureNetworkConfig){
        kind,          COLUMN_COUNT, 2, .hidden_size = 24, .channel_count = 8, .step_count = 3,
        .dropout = 0.1};
}

static FeatureNetwork *train_network(Tape *tape, NetworkKind kind, bool is_product) {
    g_auto(Samples) training = make_samples(500, is_product, 1);
    g_auto(Samples) validation = make_samples(100, is_product, 2);
    FeatureNetwork *network = NULL;
    assert_ok(feature_network_new(&network, tape->device, make_network_config(kind)));
    NetworkFitOptions options = {
        "network", &training, &validation,
        .schedule = {
            .epoch_count = 25, .batch_size = 32, .learning_rate = 0.02, .max_gradient_norm = 1}};
    LoopContext context = {tape, &(Communicator){.size = 1}, .random = {7},
                           .checkpoint_seconds = 1e9};
    assert_ok(network_fit(network, &options, &context));
    return network;
}

TEST(test_network_learns_representable_targets) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(Tape) tape = tape_new(device);
    for (NetworkKind kind = NETWORK_LINEAR; kind <= NETWORK_RNN; kind++) {
        for (int is_product = 0; is_product < 2; is_product++) {
            g_autoptr(FeatureNetwork) network = train_network(tape, kind, is_product);
            g_auto(Samples) test = make_samples(TEST_ROW_COUNT, is_product, 3);
            float probabilities[2 * TEST_ROW_COUNT];
            assert_ok(
                feature_network_predict(probabilities, tape, network, test.values, TEST_ROW_COUNT));
            double auc = metrics_compute_auc(predictions_from_samples(probabilities, &test));
            assert_true(kind == NETWORK_LINEAR && is_product ? auc < 0.6 : auc > 0.97);
        }
    }
}

TEST(test_network_reloaded_matches_retrained) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(Tape) tape = tape_new(device);
    g_auto(Samples) test = make_samples(TEST_ROW_COUNT, true, 3);
    for (NetworkKind kind = NETWORK_LINEAR; kind <= NETWORK_RNN; kind++) {
        g_autoptr(FeatureNetwork) first = train_network(tape, kind, true);
        g_autoptr(FeatureNetwork) second = train_network(tape, kind, true);
        g_auto(TensorList) list = tensor_list_new();
        assert_ok(feature_network_export_tensors(&list, first, "net."));
        assert_ok(safetensors_write(get_temp_path("net"), (NamedTensor *)list.tensors->data,
                                    list.tensors->len, (const char *[]){NULL}));
        g_autoptr(Safetensors) file = NULL;
        g_autoptr(FeatureNetwork) loaded = NULL;
        assert_ok(safetensors_open(&file, get_temp_path("net")));
        assert_ok(feature_network_new(&loaded, device, make_network_config(kind)));
        assert_ok(feature_network_read_tensors(loaded, file, "net."));
        float expected[2 * TEST_ROW_COUNT];
        float actual[2 * TEST_ROW_COUNT];
        assert_ok(feature_network_predict(expected, tape, second, test.values, TEST_ROW_COUNT));
        assert_ok(feature_network_predict(actual, tape, loaded, test.values, TEST_ROW_COUNT));
        assert_memory_equal(actual, expected, sizeof actual);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_network_learns_representable_targets),
        cmocka_unit_test(test_network_reloaded_matches_retrained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
