#include "reporting/clusters.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

enum { RESTART_COUNT = 100, MAX_ITERATIONS = 300, JACOBI_SWEEP_COUNT = 16 };

// Returns the squared distance to the nearest centroid, and stores its index in `*index`.
static double find_nearest_centroid(int *index, const Vector3 *point, const Vector3 *centroids,
                                    int cluster_count) {
    double min_distance = INFINITY;
    for (int cluster = 0; cluster < cluster_count; cluster++) {
        double distance = 0;
        for (int d = 0; d < DIMENSION_COUNT; d++) {
            double delta = point->coordinates[d] - centroids[cluster].coordinates[d];
            distance += delta * delta;
        }
        if (distance < min_distance) {
            min_distance = distance;
            *index = cluster;
        }
    }
    return min_distance;
}

static bool initialize_centroids(Vector3 *centroids, int cluster_count, const Vector3 *points,
                                 size_t count, Random *random) {
    centroids[0] = points[random_below(random, count)];
    for (int chosen_count = 1; chosen_count < cluster_count; chosen_count++) {
        double total = 0;
        for (size_t i = 0; i < count; i++) { // reservoir sampling, weighted by squared distance
            int index = 0;
            double weight = find_nearest_centroid(&index, &points[i], centroids, chosen_count);
            total += weight;
            if (random_uniform(random, 0, 1) * total < weight) {
                centroids[chosen_count] = points[i];
            }
        }
        if (!(total > 0 && isfinite(total))) {
            return false;
        }
    }
    return true;
}

// Sets `*mean` to the mean of the points with `label`, or of all points if `labels` is NULL. Leaves
// it unchanged if there are none.
static void compute_centroid(Vector3 *mean, const Vector3 *points, size_t count, const int *labels,
                             int label) {
    Vector3 sum = {0};
    double member_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_member = !labels || labels[i] == label;
        member_count += is_member;
        for (int d = 0; is_member && d < DIMENSION_COUNT; d++) {
            sum.coordinates[d] += points[i].coordinates[d];
        }
    }
    for (int d = 0; member_count > 0 && d < DIMENSION_COUNT; d++) {
        mean->coordinates[d] = sum.coordinates[d] / member_count;
    }
}

// Lloyd's algorithm. Returns the inertia: the sum of squared distances to the centroids.
static double run_lloyd_iterations(int *labels, Vector3 *centroids, int cluster_count,
                                   const Vector3 *points, size_t count) {
    for (int iteration = 0;; iteration++) {
        double inertia = 0;
        bool has_changed = iteration == 0;
        for (size_t i = 0; i < count; i++) {
            int previous_label = labels[i];
            inertia += find_nearest_centroid(&labels[i], &points[i], centroids, cluster_count);
            has_changed |= labels[i] != previous_label;
        }
        if (!has_changed || iteration == MAX_ITERATIONS) {
            return inertia;
        }
        for (int cluster = 0; cluster < cluster_count; cluster++) {
            compute_centroid(&centroids[cluster], points, count, labels, cluster);
        }
    }
}

bool clusters_run_kmeans(int *labels, Vector3 *centroids, int cluster_count, const Vector3 *points,
                         size_t count) {
    g_autofree int *trial_labels = g_new0(int, count);
    g_autofree Vector3 *trial_centroids = g_new0(Vector3, cluster_count);
    Random random = {1};
    double min_inertia = INFINITY;
    for (int restart = 0; restart < RESTART_COUNT; restart++) {
        if (count == 0 ||
            !initialize_centroids(trial_centroids, cluster_count, points, count, &random)) {
            return false;
        }
        double inertia =
            run_lloyd_iterations(trial_labels, trial_centroids, cluster_count, points, count);
        if (inertia < min_inertia) {
            min_inertia = inertia;
            memcpy(labels, trial_labels, count * sizeof *labels);
            memcpy(centroids, trial_centroids, cluster_count * sizeof *centroids);
        }
    }
    return true;
}

static void apply_givens_rotation(double *a, double *b, double cosine, double sine) {
    double first = cosine * *a - sine * *b;
    *b = sine * *a + cosine * *b;
    *a = first;
}

// Jacobi eigenvalue algorithm: leaves the eigenvalues on the diagonal of `matrix`, and the
// eigenvectors in the rows of `vectors`.
static void diagonalize_matrix(Vector3 *matrix, Vector3 *vectors) {
    for (int step = 0; step < JACOBI_SWEEP_COUNT * DIMENSION_COUNT * DIMENSION_COUNT; step++) {
        int p = step / DIMENSION_COUNT % DIMENSION_COUNT;
        int q = step % DIMENSION_COUNT;
        if (p >= q || matrix[p].coordinates[q] == 0) {
            continue;
        }
        double theta =
            (matrix[q].coordinates[q] - matrix[p].coordinates[p]) / (2 * matrix[p].coordinates[q]);
        double tangent = copysign(1, theta) / (fabs(theta) + sqrt(theta * theta + 1));
        double cosine = 1 / sqrt(tangent * tangent + 1);
        for (int d = 0; d < DIMENSION_COUNT; d++) {
            apply_givens_rotation(&matrix[d].coordinates[p], &matrix[d].coordinates[q], cosine,
                                  tangent * cosine);
        }
        for (int d = 0; d < DIMENSION_COUNT; d++) {
            apply_givens_rotation(&matrix[p].coordinates[d], &matrix[q].coordinates[d], cosine,
                                  tangent * cosine);
            apply_givens_rotation(&vectors[p].coordinates[d], &vectors[q].coordinates[d], cosine,
                                  tangent * cosine);
        }
    }
}

static int find_abs_argmax(const Vector3 *values) {
    int argmax = 0;
    for (int d = 1; d < DIMENSION_COUNT; d++) {
        argmax = fabs(values->coordinates[d]) > fabs(values->coordinates[argmax]) ? d : argmax;
    }
    return argmax;
}

void clusters_project_pca(Vector3 *projected, Vector3 *variance_ratios, const Vector3 *points,
                          size_t count) {
    Vector3 mean = {0};
    compute_centroid(&mean, points, count, NULL, 0);
    Vector3 scatter[DIMENSION_COUNT] = {0};
    Vector3 vectors[DIMENSION_COUNT] = {0};
    double total = 0;
    for (int p = 0; p < DIMENSION_COUNT; p++) {
        vectors[p].coordinates[p] = 1;
        for (size_t i = 0; i < count * DIMENSION_COUNT; i++) {
            const double *coordinates = points[i / DIMENSION_COUNT].coordinates;
            size_t q = i % DIMENSION_COUNT;
            scatter[p].coordinates[q] +=
                (coordinates[p] - mean.coordinates[p]) * (coordinates[q] - mean.coordinates[q]);
        }
        total += scatter[p].coordinates[p];
    }
    diagonalize_matrix(scatter, vectors);
    for (int p = 0; p < DIMENSION_COUNT; p++) {
        int rank = 0;
        for (int q = 0; q < DIMENSION_COUNT; q++) {
            double difference = scatter[q].coordinates[q] - scatter[p].coordinates[p];
            rank += difference > 0 || (difference == 0 && q < p);
        }
        variance_ratios->coordinates[rank] = scatter[p].coordinates[p] / total;
        double sign = copysign(1, vectors[p].coordinates[find_abs_argmax(&vectors[p])]);
        for (size_t i = 0; i < count; i++) {
            projected[i].coordinates[rank] = 0;
            for (int d = 0; d < DIMENSION_COUNT; d++) {
                projected[i].coordinates[rank] += sign * vectors[p].coordinates[d] *
                                                  (points[i].coordinates[d] - mean.coordinates[d]);
            }
        }
    }
}

typedef struct {
    double document_frequency; // number of texts that contain the word
    double sums[2];            // TF-IDF sums: [0] outside the cluster, [1] inside
} WordStats;

// Rounded to float, so that last-bit differences between math libraries cannot change the order.
static double compute_idf(const WordStats *stats, size_t count) {
    return (float)log((1 + (double)count) / (1 + stats->document_frequency)) + 1.0;
}

static int compare_keywords(const void *left, const void *right) {
    const Keyword *a = left;
    const Keyword *b = right;
    return a->score != b->score ? (a->score < b->score ? 1 : -1) : strcmp(a->word, b->word);
}

static GHashTable *count_words(const GStrv *texts, size_t count) {
    GHashTable *word_stats = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (size_t i = 0; i < count; i++) {
        for (char **word = texts[i]; *word; word++) {
            if (!g_hash_table_contains(word_stats, *word)) {
                g_hash_table_insert(word_stats, *word, g_new0(WordStats, 1));
            }
            ((WordStats *)g_hash_table_lookup(word_stats, *word))->document_frequency++;
        }
    }
    return word_stats;
}

GArray *clusters_extract_keywords(const GStrv *texts, const int *labels, size_t count, int cluster,
                                  guint max_keywords) {
    g_autoptr(GHashTable) word_stats = count_words(texts, count);
    double sizes[2] = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_inside = labels[i] == cluster;
        sizes[is_inside]++;
        double squared_norm = 0;
        for (char **word = texts[i]; *word; word++) {
            double idf = compute_idf(g_hash_table_lookup(word_stats, *word), count);
            squared_norm += idf * idf;
        }
        for (char **word = texts[i]; *word; word++) {
            WordStats *stats = g_hash_table_lookup(word_stats, *word);
            stats->sums[is_inside] += compute_idf(stats, count) / sqrt(squared_norm);
        }
    }
    GArray *keywords = g_array_new(FALSE, FALSE, sizeof(Keyword));
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, word_stats);
    for (void *word, *stats; g_hash_table_iter_next(&entries, &word, &stats);) {
        const double *sums = ((WordStats *)stats)->sums;
        Keyword keyword = {word, sums[1] / MAX(sizes[1], 1) - sums[0] / MAX(sizes[0], 1)};
        if (keyword.score > 0) {
            g_array_append_val(keywords, keyword);
        }
    }
    g_array_sort(keywords, compare_keywords);
    return g_array_set_size(keywords, MIN(keywords->len, max_keywords));
}
