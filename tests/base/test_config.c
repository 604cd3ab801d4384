// Config loading: the resolved settings of valid files, and the error messages of invalid ones.
#include "tests/support/support.h"

#include "base/config/config.h"
#include "base/random.h"

#include <math.h>

typedef struct {
    char *out;
    int seed, device, epochs;
    bool resume;
    double learning_rate;
    char **kinds;
} Settings;

static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
static const ConfigField fields[] = {
    {"out", CONFIG_STRING, offsetof(Settings, out), "", 0, 0, NULL},
    {"seed", CONFIG_INT, offsetof(Settings, seed), "1", 0, INFINITY, NULL},
    {"device", CONFIG_CHOICE, offsetof(Settings, device), "auto", 0, 0, devices},
    {"resume", CONFIG_BOOL, offsetof(Settings, resume), "true", 0, 0, NULL},
    {"text.lr", CONFIG_DOUBLE, offsetof(Settings, learning_rate), "2e-5", 0, 1, NULL},
    {"text.schedule.epochs", CONFIG_INT, offsetof(Settings, epochs), "5", 1, 100, NULL},
    {"kinds", CONFIG_LIST, offsetof(Settings, kinds), "[assign, always]", 0, 0, NULL},
    {0}};

// Returns the resolved YAML, or the error message.
static char *resolve_config(Status expected, const char *content, const char *override) {
    Settings settings = {0};
    Status status =
        config_load(&settings, fields, content ? write_temp_file("c.yaml", content) : NULL,
                    (char *[]){(char *) override, NULL});
    char *result =
        status == STATUS_OK ? config_to_yaml(&settings, fields) : g_strdup(error_get_message());
    config_clear(&settings, fields);
    if (status != expected) {
        support_fail(__FILE__, __LINE__, result);
    }
    return result;
}

typedef struct {
    const char *content, *override, *expected_output;
} ConfigCase;

static void check_cases(Status expected, const ConfigCase *cases) {
    for (; cases->expected_output; cases++) {
        g_autofree char *result = resolve_config(expected, cases->content, cases->override);
        assert_contains(result, cases->expected_output);
    }
}

TEST(test_config_applies_defaults) {
    Settings settings = {0};
    assert_ok(config_load(&settings, fields, NULL, NULL));
    assert_true(settings.learning_rate == 2e-5 && settings.epochs == 5 && settings.resume);
    g_autoptr(json_t) object = config_to_json(&settings, fields);
    g_autofree char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(9));
    assert_string_equal(g_strdelimit(text, "\"", '\''),
                        "{'out':'','seed':1,'device':'auto','resume':true,'text.lr':2e-5,"
                        "'text.schedule.epochs':5,'kinds':['assign','always']}");
    config_clear(&settings, fields);
}

TEST(test_config_accepts_yaml_variants) {
    const char *expected_yaml = "text.lr: 3.0e-05\ntext.schedule.epochs: 7\n";
    check_cases(
        STATUS_OK,
        (ConfigCase[]){{"text:\n  lr: 3e-5\n  schedule:\n    epochs: 7\n", NULL, expected_yaml},
                       {"text.lr: 0.00003\ntext: {schedule.epochs: 7}\n", NULL, expected_yaml},
                       {"\ufeff---\r\n# note\r\ntext.lr: '3E-5'\r\n\r\ntext.schedule: {epochs: "
                        "7.0}\r\n---\r\n",
                        NULL, expected_yaml},
                       {"", NULL, "seed: 1\n"},
                       {"text:\n  # lr: 1\n", NULL, "text.lr: 2.0e-05\n"},
                       {"seed: 10_000\ndevice: CPU\nresume: No\n", NULL,
                        "seed: 10000\ndevice: \"cpu\"\nresume: false\n"},
                       {"seed: &n 9\ntext.schedule.epochs: *n\n", NULL, "epochs: 9\n"},
                       {"out: 007\n", NULL, "out: \"007\"\n"},
                       {"out: ~\n", NULL, "out: \"\"\n"},
                       {"kinds:\n- a\n-\n- 'b, c'\n", NULL, "kinds: [\"a\", \"b, c\"]\n"},
                       {"kinds: a, b\n", NULL, "kinds: [\"a\", \"b\"]\n"},
                       {"kinds:\n", NULL, "kinds: []\n"},
                       {0}});
}

TEST(test_config_applies_overrides) {
    check_cases(STATUS_OK, (ConfigCase[]){{"seed: 2\n", "seed=3", "seed: 3\n"},
                                          {NULL, "out=a: b #c=d", "out: \"a: b #c=d\"\n"},
                                          {NULL, "out=123", "out: \"123\"\n"},
                                          {NULL, "out=null", "out: \"null\"\n"},
                                          {NULL, "out=[x]", "out: \"[x]\"\n"},
                                          {NULL, "kinds=[a,b]", "kinds: [\"a\", \"b\"]\n"},
                                          {NULL, "kinds=*.sv,b", "kinds: [\"*.sv\", \"b\"]\n"},
                                          {NULL, "kinds=", "kinds: []\n"},
                                          {0}});
}

TEST(test_config_resolves_includes) {
    write_temp_file("base/common.yaml", "seed: 4\nout: common\ndevice: cuda\n");
    write_temp_file("base/first.yaml", "include: common.yaml\nout: first\nresume: off\n");
    write_temp_file("second.yaml", "out: second\n");
    check_cases(STATUS_OK,
                (ConfigCase[]){{"seed: 5\ninclude: [base/first.yaml, second.yaml]\n", NULL,
                                "out: \"second\"\nseed: 5\ndevice: \"cuda\"\nresume: false\n"},
                               {0}});
    write_temp_file("base/loop.yaml", "include: ../c.yaml\n");
    write_temp_file("bad.yaml", "\nseed: x\n");
    check_cases(STATUS_BAD_INPUT,
                (ConfigCase[]){{"include: base/loop.yaml\n", NULL, "c.yaml includes itself"},
                               {"include: bad.yaml\n", NULL, "bad.yaml:2: seed must be an integer"},
                               {"\n\ninclude: absent.yaml\n", NULL, "c.yaml:3"},
                               {"include: {a: b}\n", NULL, "c.yaml:1: include must be"},
                               {0}});
}

TEST(test_config_reports_error_location) {
    g_autofree char *deep = g_strnfill(1000000, '[');
    g_autoptr(GString) chained = g_string_new("- &a []\n");
    g_autoptr(GString) doubling = g_string_new("- &a []\n");
    for (int i = 0; i < 100; i++) {
        g_string_append(chained, "- &a [*a]\n");
        g_string_append(doubling, "- &a [*a, *a]\n");
    }
    check_cases(
        STATUS_BAD_INPUT,
        (ConfigCase[]){
            {"\nsede: 1\n", NULL, "c.yaml:2: unknown key 'sede'; did you mean 'seed'?"},
            {"txet:\n  lr: 1\n", NULL, "c.yaml:2: unknown key 'txet.lr'; did you mean 'text.lr'?"},
            {"Seed: 1\n", NULL, "did you mean 'seed'?"},
            {NULL, "epochs=1", "did you mean 'text.schedule.epochs'?"},
            {NULL, "banana=1", "the keys are out, seed,"},
            {"text: 1\n", NULL, "'text' is a section"},
            {"seed: 1\nseed: 2\n", NULL, "c.yaml:2: 'seed' is already set on line 1"},
            {"text.lr: 1\ntext:\n  lr: 0\n", NULL, "c.yaml:3: 'text.lr' is already set on line 1"},
            {"seed: 1.5\n", NULL, "an integer, not '1.5'"},
            {"seed:\n", NULL, "an integer, not ''"},
            {"seed: 3000000000\n", NULL, "between 0 and 2147483647"},
            {"text.lr: 0,5\n", NULL, "not '0,5'"},
            {NULL, "text.lr=nan", "not 'nan'"},
            {NULL, "text.lr=-1", "override 'text.lr=-1': text.lr must be between 0 and 1"},
            {NULL, "seed", "expected key=value"},
            {NULL, "out=\xe9", "UTF-8"},
            {"device: gpu\n", NULL, "one of auto, cpu, cuda, not 'gpu'"},
            {"resume: maybe\n", NULL, "true or false"},
            {"out: [a]\n", NULL, "a scalar, not a list"},
            {"kinds: [[a]]\n", NULL, "item 1 of kinds"},
            {"kinds: [*.sv]\n", NULL, "in quotes"},
            {"out: \"a\\0b\"\n", NULL, "NUL"},
            {"seed=1\n", NULL, "c.yaml:1: expected 'key: value'"},
            {"text:\n\tlr: 1\n", NULL, "not tabs"},
            {"out: a\nseed:\u00a01\n", NULL, "U+00A0"},
            {"# note\nseed:\u00a01\nout: a\n", NULL, "U+00A0"},
            {"out: a: b\n", NULL,
             "c.yaml:1: mapping values are not allowed in this context\n  out: a: b"},
            {"seed: 1\n# caf\xe9 \n", NULL, "c.yaml:2: invalid"},
            {"seed: 1\n---\nseed: 2\n", NULL, "c.yaml:3: a second YAML document"},
            {"text: &a {schedule: *a}\n", NULL, "unknown alias"},
            {"include: /dev/zero\n", NULL, "exceeds the size limit of 4 MiB"},
            {deep, NULL, "nesting depth exceeds"},
            {chained->str, NULL, "nesting depth exceeds"},
            {doubling->str, NULL, "after alias expansion"},
            {0}});
}

static char *make_random_string(Random *random) {
    static const uint32_t limits[] = {0x7f, 0xff, 0x2100, 0xd7ff};
    GString *text = g_string_new(random_below(random, 8) ? "" : "\ufeff\uffff\u2028\U0010ffff🙂");
    for (uint32_t remaining = random_below(random, 12); remaining > 0; remaining--) {
        g_string_append_unichar(text, 1 + random_below(random, limits[random_below(random, 4)]));
    }
    return g_string_free(text, FALSE);
}

TEST(test_config_yaml_round_trips) {
    Random random = {5};
    for (int iteration = 0; iteration < 500; iteration++) {
        Settings written = {.out = make_random_string(&random),
                            .epochs = 1,
                            .kinds = g_new0(char *, 2),
                            .learning_rate = exp((double)random_uniform(&random, -40, 0))};
        written.kinds[0] = make_random_string(&random);
        g_autofree char *yaml = config_to_yaml(&written, fields);
        Settings reloaded = {0};
        assert_ok(config_load(&reloaded, fields, write_temp_file("resolved.yaml", yaml), NULL));
        assert_string_equal(reloaded.out, written.out);
        assert_true(g_strv_equal((const char **)reloaded.kinds, (const char **)written.kinds));
        assert_true(reloaded.learning_rate == written.learning_rate);
        config_clear(&written, fields);
        config_clear(&reloaded, fields);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_config_applies_defaults),
        cmocka_unit_test(test_config_accepts_yaml_variants),
        cmocka_unit_test(test_config_applies_overrides),
        cmocka_unit_test(test_config_resolves_includes),
        cmocka_unit_test(test_config_reports_error_location),
        cmocka_unit_test(test_config_yaml_round_trips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
