// The report's statistics against scikit-learn, SciPy and NumPy (tests/peers/golden_report.py).
#include "reporting/clusters.h"
#include "reporting/statistics.h"
#include "tests/support/support.h"

enum { MAX_SAMPLE_SIZE = 400, CLUSTER_COUNT = 4 };

static json_t *read_golden_section(const char *section) {
    g_autoptr(json_t) root = NULL;
    assert_ok(json_read_file(&root, SOURCE_DIR "/tests/golden/report.json"));
    assert_true(json_array_size(json_object_get(root, section)) > 0);
    return json_incref(json_object_get(root, section));
}

static const json_t *get_item(const json_t *sample, const char *key, size_t index) {
    return json_array_get(json_object_get(sample, key), index);
}

static void assert_near(double actual, const json_t *expected, double tolerance) {
    assert_true(json_is_number(expected));
    if (!(fabs(actual - json_number_value(expected)) <= tolerance)) {
        fail_msg("got %.12g, expected %.12g", actual, json_number_value(expected));
    }
}

static size_t read_points(Vector3 *points, const json_t *sample) {
    size_t count = json_array_size(json_object_get(sample, "points"));
    for (size_t i = 0; i < count * DIMENSION_COUNT; i++) {
        points[i / DIMENSION_COUNT].coordinates[i % DIMENSION_COUNT] = json_number_value(
            json_array_get(get_item(sample, "points", i / DIMENSION_COUNT), i % DIMENSION_COUNT));
    }
    return count;
}

TEST(test_kmeans_matches_scikit_learn) {
    g_autoptr(json_t) samples = read_golden_section("routing");
    for (size_t s = 0; s < json_array_size(samples); s++) {
        const json_t *sample = json_array_get(samples, s);
        Vector3 points[MAX_SAMPLE_SIZE];
        Vector3 centroids[CLUSTER_COUNT];
        int labels[MAX_SAMPLE_SIZE];
        size_t count = read_points(points, sample);
        assert_true(clusters_run_kmeans(labels, centroids, CLUSTER_COUNT, points, count));
        for (size_t i = 0; i < count; i++) {
            for (size_t j = 0; j < i; j++) {
                assert_int_equal(labels[i] == labels[j], json_equal(get_item(sample, "labels", i),
                                                                    get_item(sample, "labels", j)));
            }
        }
    }
}

TEST(test_kmeans_requires_distinct_points) {
    Vector3 points[] = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 1, 0}}, {{0, 0, 1}}, {{1, 0, 0}}};
    Vector3 centroids[CLUSTER_COUNT];
    int labels[G_N_ELEMENTS(points)];
    assert_false(
        clusters_run_kmeans(labels, centroids, CLUSTER_COUNT, points, G_N_ELEMENTS(points)));
    assert_false(clusters_run_kmeans(labels, centroids, CLUSTER_COUNT, points, 0));
    assert_true(clusters_run_kmeans(labels, centroids, 3, points, G_N_ELEMENTS(points)));
}

TEST(test_pca_matches_scikit_learn) {
    g_autoptr(json_t) samples = read_golden_section("routing");
    for (size_t s = 0; s < json_array_size(samples); s++) {
        const json_t *sample = json_array_get(samples, s);
        Vector3 points[MAX_SAMPLE_SIZE];
        Vector3 projected[MAX_SAMPLE_SIZE];
        Vector3 variance_ratios;
        size_t count = read_points(points, sample);
        clusters_project_pca(projected, &variance_ratios, points, count);
        for (size_t d = 0; d < 2; d++) {
            assert_near(variance_ratios.coordinates[d], get_item(sample, "shares", d), 1e-9);
            for (size_t i = 0; i < count; i++) {
                assert_near(projected[i].coordinates[d],
                            json_array_get(get_item(sample, "projected", i), d), 1e-8);
            }
        }
    }
}

TEST(test_keywords_match_scikit_learn_tf_idf) {
    g_autoptr(json_t) samples = read_golden_section("routing");
    for (size_t s = 0; s < json_array_size(samples); s++) {
        const json_t *sample = json_array_get(samples, s);
        g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
        int labels[MAX_SAMPLE_SIZE];
        for (size_t i = 0; get_item(sample, "texts", i); i++) {
            g_ptr_array_add(texts,
                            g_strsplit(json_string_value(get_item(sample, "texts", i)), " ", -1));
            labels[i] = (int)json_integer_value(get_item(sample, "labels", i));
        }
        g_autoptr(GArray) keywords = clusters_extract_keywords((const GStrv *)texts->pdata, labels,
                                                               texts->len, 0, MAX_SAMPLE_SIZE);
        assert_int_equal(keywords->len, json_array_size(json_object_get(sample, "keywords")));
        for (guint i = 0; i < keywords->len; i++) {
            const Keyword *keyword = &g_array_index(keywords, Keyword, i);
            const json_t *expected = get_item(sample, "keywords", i);
            assert_string_equal(keyword->word, json_string_value(json_array_get(expected, 0)));
            assert_near(keyword->score, json_array_get(expected, 1), 1e-6);
        }
    }
}

TEST(test_statistics_match_scipy) {
    static const double fractions[] = {0, 0.25, 0.5, 0.9, 1};
    g_autoptr(json_t) samples = read_golden_section("paired");
    for (size_t s = 0; s < json_array_size(samples); s++) {
        const json_t *sample = json_array_get(samples, s);
        double values[MAX_SAMPLE_SIZE];
        const char *groups[MAX_SAMPLE_SIZE];
        size_t count = 0;
        for (; get_item(sample, "values", count); count++) {
            values[count] = json_number_value(get_item(sample, "values", count));
            groups[count] = json_string_value(get_item(sample, "groups", count));
        }
        Estimate mean = statistics_compute_mean(values, count);
        assert_near(mean.value, json_object_get(sample, "mean"), 1e-12);
        assert_near(mean.stddev, json_object_get(sample, "spread"), 1e-12);
        for (size_t i = 0; i < G_N_ELEMENTS(fractions); i++) {
            assert_near(statistics_compute_quantile(values, count, fractions[i]),
                        get_item(sample, "quantiles", i), 1e-12);
        }
        bool is_sampled = count > 100; // both implementations then use random sign flips
        assert_near(statistics_run_sign_flip_test(values, groups, count),
                    json_object_get(sample, "p"), is_sampled ? 0.006 : 1e-12);
    }
    assert_true(
        isnan(statistics_run_sign_flip_test((double[]){1, 2}, (const char *[]){"a", "a"}, 2)));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_kmeans_matches_scikit_learn),
                                       cmocka_unit_test(test_kmeans_requires_distinct_points),
                                       cmocka_unit_test(test_pca_matches_scikit_learn),
                                       cmocka_unit_test(test_keywords_match_scikit_learn_tf_idf),
                                       cmocka_unit_test(test_statistics_match_scipy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
