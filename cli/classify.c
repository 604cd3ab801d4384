// `rtlens classify`: predicts a class and its probability for each network flow in a CSV file.
#include "inference/classify.h"
#include "base/csv.h"
#include "base/log.h"
#include "cli/command.h"
#include "trainer/classifier/metrics.h"

typedef struct {
    const char *file;
    int line;
    const char *identifier; // NULL if the file has no flow id column
    const char *label;
    const float *probabilities;
    double probability;
    const float *anomaly; // NULL without an anomaly detector
} FlowPrediction;

static void print_csv(const FlowPrediction *prediction) {
    g_autoptr(GString) text = g_string_new(NULL);
    csv_append_text(text, prediction->file);
    g_string_append_printf(text, ",%d,", prediction->line);
    if (prediction->identifier) {
        csv_append_text(text, prediction->identifier);
        g_string_append_c(text, ',');
    }
    csv_append_text(text, prediction->label);
    g_string_append_printf(text, ",%.4f", prediction->probability);
    if (prediction->anomaly) {
        g_string_append_printf(text, ",%.4f", (double)*prediction->anomaly);
    }
    puts(text->str);
}

static void print_json(const FlowPrediction *prediction,
                       const NetflowClassification *classification) {
    json_t *probabilities = json_object();
    for (int output = 0; output < classification->output_count; output++) {
        json_object_set_new(
            probabilities,
            netflow_model_get_output_name(classification->model, classification->kind, output),
            json_make_number(prediction->probabilities[output]));
    }
    g_autoptr(json_t) line = json_pack(
        "{s:o, s:i, s:s*, s:s, s:o, s:o*, s:o}", "file", json_make_string(prediction->file), "line",
        prediction->line, "flow_id", prediction->identifier, "label", prediction->label,
        "probability", json_make_number(prediction->probability), "anomaly",
        prediction->anomaly ? json_make_number(*prediction->anomaly) : NULL, "probabilities",
        probabilities);
    json_print_line(stdout, line);
}

static FlowPrediction get_prediction(const NetflowClassification *classification, size_t row,
                                     int class_index) {
    RowLocation location = g_array_index(classification->frame->row_locations, RowLocation, row);
    const float *probabilities = classification->probabilities + row * classification->output_count;
    return (FlowPrediction){
        .file = classification->frame->file_paths->pdata[location.file_index],
        .line = location.line,
        .identifier = classification->flow_ids ? classification->flow_ids->pdata[row] : NULL,
        .label =
            netflow_model_get_output_name(classification->model, classification->kind, class_index),
        .probabilities = probabilities,
        .probability = probabilities[class_index],
        .anomaly =
            classification->anomaly_scores ? &classification->anomaly_scores[2 * row + 1] : NULL};
}

static void print_predictions(const NetflowClassification *classification, bool is_json) {
    int row_count = (int)classification->frame->row_locations->len;
    g_autofree int *class_counts = g_new0(int, classification->output_count);
    if (!is_json) {
        printf("file,line,%slabel,probability%s\n", classification->flow_ids ? "flow_id," : "",
               netflow_model_has_kind(classification->model, NETFLOW_ANOMALY) ? ",anomaly" : "");
    }
    for (int row = 0; row < row_count; row++) {
        int class_index =
            predictions_get_argmax((Predictions){classification->probabilities, NULL, row_count,
                                                 classification->output_count},
                                   row);
        FlowPrediction prediction = get_prediction(classification, row, class_index);
        class_counts[class_index]++;
        if (is_json) {
            print_json(&prediction, classification);
        } else {
            print_csv(&prediction);
        }
    }
    g_autoptr(GString) summary = g_string_new(NULL);
    for (int output = 0; output < classification->output_count; output++) {
        if (class_counts[output] > 0) {
            g_string_append_printf(
                summary, "%s %d %s", summary->len ? "," : ":", class_counts[output],
                netflow_model_get_output_name(classification->model, classification->kind, output));
        }
    }
    fflush(stdout);
    log_info("%d flows, by the model '%s'%s", row_count, netflow_kind_names[classification->kind],
             summary->str);
}

static Status run_classify_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"csv", "json", NULL};
    g_autofree char *model = NULL;
    g_autofree char *format = NULL;
    const GOptionEntry options[] = {
        {"model", 0, 0, G_OPTION_ARG_FILENAME, &model,
         "One of the run's models, such as forest or hybrid (default: its best)", "NAME"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "How to print the flows (default: csv)",
         "csv|json"},
        {0}};
    g_auto(GStrv) operands = NULL;
    int is_json = 0;
    TRY(command_parse_arguments(&operands, command, arguments, options, 2, 2));
    TRY(choice_parse(&is_json, "--format", g_strcmp0(format, "text") ? format : NULL, formats));
    g_auto(NetflowClassification) classification = {0};
    const char *path = g_str_equal(operands[1], "-") ? "/dev/stdin" : operands[1];
    TRY(netflow_classify(&classification, operands[0], model, path));
    print_predictions(&classification, is_json);
    return STATUS_OK;
}

const Command command_classify = {"classify", "RUN FILE.csv|DIR|-",
                                  "Label network flows with a trained classifier",
                                  "rtlens classify runs/flows capture.csv", run_classify_command};
