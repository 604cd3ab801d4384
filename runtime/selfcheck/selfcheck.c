// Builds the case list and runs it.
#include "runtime/selfcheck/op_test.h"

static void clear_case(void *spec) {
    g_free(((OpTestCase *)spec)->name);
}

GArray *op_cases_new(bool is_gpu) {
    GArray *cases = g_array_new(FALSE, FALSE, sizeof(OpTestCase));
    g_array_set_clear_func(cases, clear_case);
    if (is_gpu) {
        op_cases_add_gpu_only(cases);
    }
    op_cases_add_matrix(cases);
    op_cases_add_rowwise(cases);
    op_cases_add_batching(cases);
    op_cases_add_attention(cases);
    op_cases_add_modernbert(cases);
    op_cases_add_gatv2(cases);
    op_cases_add_classifier(cases);
    op_cases_add_ranking(cases);
    op_cases_add_optimizer(cases);
    op_cases_add_convolution(cases); // last, because a GPU without cuDNN fails here
    return cases;
}

void op_cases_add(GArray *cases, OpTestCase spec, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    spec.name = g_strconcat(name, spec.misaligned ? " misaligned" : "",
                            spec.precision == PRECISION_BF16 ? " bf16" : "", NULL);
    g_array_append_val(cases, spec);
}

static Status run_case(SelfcheckResult *result, Device *device, const OpTestCase *spec) {
    g_autoptr(OpTest) test = NULL;
    TRY(op_test_new(&test, device, spec));
    Precision saved_precision = device->precision;
    device_set_precision(device, spec->precision);
    spec->vtable->run_kernels(test);
    device_set_precision(device, saved_precision);
    op_test_run_reference(test);
    return op_test_compare_results(result, test);
}

static Status run_cases(Device *device, bool only_quick, const char *filter,
                        SelfcheckCallback *report, void *user_data) {
    g_autoptr(GArray) cases = op_cases_new(device->is_gpu);
    g_autofree char *first_failure = NULL;
    int case_count = 0;
    int failure_count = 0;
    for (guint i = 0; i < cases->len; i++) {
        const OpTestCase *spec = &g_array_index(cases, OpTestCase, i);
        bool is_deferred = device->is_gpu && g_str_has_prefix(spec->name, "convolution");
        if ((only_quick && (!spec->quick || is_deferred)) ||
            (filter && !strstr(spec->name, filter))) {
            continue;
        }
        SelfcheckResult result;
        if (run_case(&result, device, spec) != STATUS_OK) {
            return error_failed("self-check '%s': %s", spec->name, error_get_message());
        }
        case_count++;
        if (!result.passed && failure_count++ == 0) {
            first_failure =
                g_strdup_printf("'%s', where %s has a relative error of %.1e (tolerance %.1e)",
                                result.name, result.buffer_name, result.error, result.tolerance);
        }
        if (report) {
            report(&result, user_data);
        }
    }
    if (failure_count) {
        return error_failed("%d of %d self-check cases failed on %s; the first is %s",
                            failure_count, case_count, device_get_name(device), first_failure);
    }
    return case_count ? STATUS_OK : error_input("no case has '%s' in its name", filter);
}

Status selfcheck_run(Device *device, const char *filter, SelfcheckCallback *report,
                     void *user_data) {
    return run_cases(device, false, filter, report, user_data);
}

Status selfcheck_run_quick(Device *device) {
    return run_cases(device, true, NULL, NULL, NULL);
}
