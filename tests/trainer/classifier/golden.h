// scikit-learn's reference results on seeded data, written by tests/peers/golden_classifier.py.
#pragma once

#include "base/file.h"
#include "datasets/tabular/samples.h"
#include "tests/support/support.h"

static json_t *read_golden_cases(void) {
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, SOURCE_DIR "/tests/golden/classifier.jsonl"));
    json_t *cases = parse_json_lines(text);
    assert_int_equal(json_array_size(cases), 4);
    return cases;
}

// Uses the case's probabilities as the feature values.
static Samples make_golden_samples(const json_t *golden) {
    const json_t *rows = json_object_get(golden, "probabilities");
    int class_count = (int)json_array_size(json_array_get(rows, 0));
    Samples samples = samples_new((int)json_array_size(rows), class_count, class_count);
    for (int row = 0; row < samples.row_count; row++) {
        samples.classes[row] =
            (int)json_integer_value(json_array_get(json_object_get(golden, "classes"), row));
        for (int column = 0; column < class_count; column++) {
            samples_get_row(&samples, row)[column] =
                (float)json_number_value(json_array_get(json_array_get(rows, row), column));
        }
    }
    return samples;
}
