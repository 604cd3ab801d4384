// The training loop, on a mock stage with four weights and predefined validation scores.
#include "tests/support/support.h"

#include "trainer/loop.h"

#include <math.h>

typedef struct {
    const double *scores;
    int step_count, validation_count;
    bool is_fine_tuning;
} MockStage;

static void mock_build_batches(void *, Random) {
}

static Status mock_forward(void *state, Tape *tape, int, Random) {
    ((MockStage *)state)->step_count++;
    tape_begin(tape, true);
    return STATUS_OK;
}

static Status mock_validate(double *score, void *state) {
    MockStage *mock = state;
    *score = mock->scores[mock->validation_count++];
    return STATUS_OK;
}

static Status run_mock_stage(MockStage *mock, Schedule schedule) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(Tape) tape = tape_new(device);
    g_autoptr(Parameters) parameters = parameters_new(device);
    parameters_add_matrix(parameters, "layer", "weight", 2, 2, (Initializer){.stddev = 1});
    assert_ok(parameters_allocate(parameters));
    parameters_initialize(parameters, (Random){1});
    Stage stage = {"toy", parameters,         schedule,     3,
                   mock,  mock_build_batches, mock_forward, mock_validate};
    LoopContext context = {.tape = tape,
                           .group = &(Communicator){.size = 1},
                           .checkpoint_seconds = 1e9,
                           .is_fine_tuning = mock->is_fine_tuning};
    return loop_run(&stage, &context);
}

TEST(test_loop_early_stopping_counts_from_first_tie) {
    MockStage mock = {.scores = (const double[]){0.1, 0.3, 0.3, 0.2, 0.9}};
    assert_ok(run_mock_stage(&mock, (Schedule){.epoch_count = 5, .patience = 2}));
    assert_int_equal(mock.validation_count, 4);
    assert_int_equal(mock.step_count, 12);
}

TEST(test_loop_rejects_non_finite_validation_score) {
    MockStage mock = {.scores = (const double[]){NAN, 0.5}};
    assert_int_equal(run_mock_stage(&mock, (Schedule){.epoch_count = 2}), STATUS_FAILED);
    assert_string_equal(error_get_message(),
                        "toy: the validation score is not finite after epoch 1");
}

TEST(test_loop_fine_tuning_counts_initial_weights_as_best) {
    MockStage mock = {.scores = (const double[]){0.5, 0.3, 0.4, 0.9}, .is_fine_tuning = true};
    assert_ok(run_mock_stage(&mock, (Schedule){.epoch_count = 5, .patience = 2}));
    assert_int_equal(mock.validation_count, 3);
    assert_int_equal(mock.step_count, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_loop_early_stopping_counts_from_first_tie),
        cmocka_unit_test(test_loop_rejects_non_finite_validation_score),
        cmocka_unit_test(test_loop_fine_tuning_counts_initial_weights_as_best),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
