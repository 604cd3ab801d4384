#include "inference/classify.h"

#include "models/netflow/netflow_file.h"

static Status select_columns(DataFrame *frame, void *context) {
    NetflowClassification *classification = context;
    TRY(features_select_columns(frame, classification->model->features));
    Column *id_column = data_frame_find_column(frame, "Flow ID");
    if (id_column && id_column->type == COLUMN_SKIPPED) {
        id_column->type = COLUMN_STRING;
        classification->flow_ids = id_column->categories;
    }
    return STATUS_OK;
}

// Always uses the CPU: the networks are so small that GPU initialization would take longer than
// inference.
Status netflow_classify(NetflowClassification *out, const char *run_path, const char *model_name,
                        const char *path) {
    *out = (NetflowClassification){
        .kind = NETFLOW_HYBRID}; // makes netflow_file_read load the best classifier
    TRY(model_name ? netflow_kind_parse(&out->kind, model_name) : STATUS_OK);
    TRY(device_open(&out->device, DEVICE_CPU, 0));
    TRY(netflow_file_read(&out->model, out->device, run_path, out->kind));
    const NetflowModel *model = out->model;
    out->kind = model_name ? out->kind : model->best_kind;
    out->output_count = netflow_model_get_output_count(model, out->kind);
    if (!netflow_model_has_kind(model, out->kind)) {
        return error_input("%s has no trained model '%s'", run_path, netflow_kind_names[out->kind]);
    }
    TRY(data_frame_read_csv(&out->frame, path, select_columns, out));
    features_warn_about_unseen_categories(out->frame, model->known_categories);
    g_auto(Samples) samples =
        features_extract_samples(out->frame, model->features, out->output_count);
    g_autoptr(Tape) tape = tape_new(out->device);
    if (samples.row_count == 0) {
        return STATUS_OK;
    }
    if (netflow_model_has_kind(model, NETFLOW_ANOMALY)) {
        TRY(netflow_model_predict(&out->anomaly_scores, tape, model, NETFLOW_ANOMALY, &samples));
    }
    return netflow_model_predict(&out->probabilities, tape, model, out->kind, &samples);
}

void netflow_classification_clear(NetflowClassification *classification) {
    g_clear_pointer(&classification->model, netflow_model_free);
    g_clear_pointer(&classification->frame, data_frame_free);
    g_clear_pointer(&classification->device, device_close);
    g_free(classification->probabilities);
    g_free(classification->anomaly_scores);
}
