#include "models/locator/router.h"

#include <math.h>
#include <string.h>

// The output layer is zero-initialized, so the views start with equal weights.
Status router_new(Router *router, Device *device, RouterConfig config, int text_size) {
    *router = (Router){.config = config, .parameters = parameters_new(device)};
    router->hidden =
        linear_new_with_initializer(router->parameters, "hidden", text_size, config.hidden_size,
                                    (Initializer){.stddev = 0.25f});
    router->output = linear_new_with_initializer(router->parameters, "output", config.hidden_size,
                                                 VIEW_COUNT, (Initializer){0});
    return parameters_allocate(router->parameters);
}

static void standardize_scores(float *scores, int count) {
    double sum = 0;
    double sum_of_squares = 0;
    for (int i = 0; i < count; i++) {
        sum += scores[i];
        sum_of_squares += (double)scores[i] * scores[i];
    }
    double mean = sum / count;
    double stddev = sqrt(fmax(sum_of_squares / count - mean * mean, 0) + 1e-8);
    for (int i = 0; i < count; i++) {
        scores[i] = (float)((scores[i] - mean) / stddev);
    }
}

void router_prepare_evidence(float *cosines, const Router *router, int block_count) {
    for (int view = 0; router->config.standardize && view < VIEW_COUNT; view++) {
        standardize_scores(cosines + (size_t)view * block_count, block_count);
    }
    if (router->config
            .excluded_view) { // its weight then only scales the scores, which preserves their order
        memset(cosines + (size_t)(router->config.excluded_view - 1) * block_count, 0,
               block_count * sizeof(float));
    }
}

Tensor *router_forward(Tape *tape, const Router *router, Tensor *requests, const Tensor *evidence,
                       const uint32_t *dropout_keys) {
    Dropout dropout =
        tape_make_dropout(tape, router->config.dropout, dropout_keys, NULL, requests->row_count);
    Tensor *input = router->config.adaptive ? requests : op_scale(tape, requests, 0);
    Tensor *h = linear_apply(tape, router->hidden, input);
    h = op_activate(tape, h, ACTIVATION_RELU, dropout);
    // Equation 7: alpha = softmax(MLP(q)), and the score is alpha . v.
    return op_mixture(tape, linear_apply(tape, router->output, h), evidence);
}
