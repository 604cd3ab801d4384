#include "bench/native/locator.h"

#include "models/text/pretrained.h"
#include "trainer/checkpoint.h"
#include "trainer/locator/model_init.h"

#include <glib/gstdio.h>

static const Schedule schedule = {
    .learning_rate = 2e-5, .weight_decay = 0.01, .max_gradient_norm = 1};

Status model_bench_open(ModelBench *bench, Workload *workload, bool load_text_model) {
    *bench = (ModelBench){
        workload, {.size = 1}, NULL, g_ptr_array_new_with_free_func((GDestroyNotify)design_free)};
    if (!workload->settings.data_directory) {
        return error_input("this benchmark samples its batches from a dataset: add --data DIR");
    }
    TRY(experiment_open(&bench->experiment, &bench->single_rank_comm, workload->device,
                        workload->settings.data_directory));
    char *model = workload->settings.model ? workload->settings.model : PRETRAINED_DEFAULT_NAME;
    TrainSettings settings = {.text_model = load_text_model ? model : TEXT_MODEL_RANDOM};
    TRY(locator_config_parse(&settings.model_config,
                             load_text_model ? "" : "text.layers=1\ntext.vocabulary=256"));
    return model_init_locator(&bench->experiment->locator, bench->experiment, &settings);
}

void model_bench_clear(ModelBench *bench) {
    g_clear_pointer(&bench->designs, g_ptr_array_unref);
    g_clear_pointer(&bench->experiment, experiment_close);
}

Status model_bench_sample_request(BenchSample *sample, ModelBench *bench, DesignParts parts) {
    const DatasetSummary *summary = bench->experiment->summary;
    Random *random = &bench->workload->random;
    g_auto(RequestSet) training = request_set_from_splits(summary, 1U << SPLIT_TRAIN);
    if (training.count == 0) {
        return error_input("%s has no training requests", bench->workload->settings.data_directory);
    }
    const Request *request =
        &summary->requests[training.requests[random_below(random, training.count)]];
    Design *design = NULL;
    TRY(dataset_read_snapshot(&design, bench->experiment->dataset, request->snapshot, parts));
    g_ptr_array_add(bench->designs, design);
    uint32_t block_index = request->relevant_blocks[random_below(random, request->relevant_count)];
    *sample = (BenchSample){request, design, &design->blocks[block_index]};
    return STATUS_OK;
}

void model_bench_add_pair_loss(Tape *tape, Tensor *requests, Tensor *blocks, double temperature) {
    int count = requests->row_count;
    uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, count *count);
    for (int i = 0; i < count * count; i++) {
        labels[i] = i / count == i % count ? LABEL_POSITIVE : LABEL_NEGATIVE;
    }
    op_loss(tape, op_linear(tape, requests, blocks, NULL),
            (RankingLoss){LOSS_CONTRASTIVE, temperature, labels, count});
}

typedef struct {
    TrainingBench training;
    Tape *tape;
    Optimizer *optimizer;
    int step_count;
    uint32_t keys[MODEL_BENCH_KEY_COUNT];
    float *squared_norm;
} TrainingJob;

// With one rank a step can fail only on its device, which stores the error for bench_run_one.
static void run_training_steps(Device *, const void *argument) {
    const TrainingJob *job = argument;
    for (int i = 0; i < job->step_count; i++) {
        tape_begin(job->tape, true);
        job->training.forward(job->training.batches, job->tape, i, job->keys);
        (void)optimizer_step(job->optimizer, job->tape, i, job->squared_norm);
    }
}

static void record_first_step(Workload *workload, const TrainingJob *job) {
    Tape *tape = job->tape;
    *job->training.dropout = 0;
    device_set_precision(tape->device, PRECISION_FP32);
    Tensor *loss = tape_make_constant(workload->inputs, (float[]){0}, 1, 1);
    tape_begin(tape, true);
    tape->loss = loss->values;
    job->training.forward(job->training.batches, tape, 0, job->keys);
    tape->loss = NULL;
    tape_backward(tape);
    bench_record_add_tensor(workload->record, "loss", tape, loss);
    bench_record_add_parameters(workload->record, job->training.parameters);
}

Status model_bench_time_training(ModelBench *bench, TrainingBench training) {
    Workload *workload = bench->workload;
    g_autoptr(Optimizer) optimizer = NULL;
    TRY(optimizer_new(&optimizer, training.parameters, &bench->single_rank_comm, schedule,
                      INT32_MAX));
    TrainingJob job = {training, bench->experiment->tape, optimizer, workload->settings.step_count,
                       .squared_norm = tape_alloc_floats(workload->inputs, 1)};
    for (uint32_t i = 0; i < MODEL_BENCH_KEY_COUNT; i++) {
        job.keys[i] = i;
    }
    json_t *result = workload_time_function(workload, training.name, run_training_steps, &job,
                                            (OpCost){3 * training.flop_count, 0});
    json_object_set_new(result, "steps", json_integer(job.step_count));
    if (workload->record) {
        bench_record_set_metadata(workload->record, "dropout", json_real(*training.dropout));
        record_first_step(workload, &job);
    }
    return STATUS_OK;
}

typedef struct {
    const char *path;
    const Optimizer *optimizer;
    StageState state;
    Status *status;
} CheckpointJob;

static void write_checkpoint(Device *, const void *argument) {
    const CheckpointJob *job = argument;
    if (*job->status == STATUS_OK) {
        *job->status =
            checkpoint_write(job->path, job->optimizer->parameters, job->optimizer, &job->state);
    }
}

// Times writing a checkpoint of the text encoder, with AdamW's moments.
static Status bench_checkpoint(Workload *workload) {
    g_auto(ModelBench) bench = {0};
    g_autoptr(Optimizer) optimizer = NULL;
    TRY(model_bench_open(&bench, workload, true));
    Parameters *parameters = bench.experiment->locator->text->parameters;
    TRY(optimizer_new(&optimizer, parameters, &bench.single_rank_comm, schedule, 1));
    g_autoptr(GError) error = NULL;
    g_autofree char *directory = g_dir_make_tmp("rtlens-XXXXXX", &error);
    if (!directory) {
        return error_failed("%s", error->message);
    }
    g_autofree char *path = g_build_filename(directory, "checkpoint.safetensors", NULL);
    g_autoptr(GString) history = g_string_new(NULL);
    Status status = STATUS_OK;
    workload_time_function(workload, "checkpoint", write_checkpoint,
                           &(CheckpointJob){path, optimizer, {.history = history}, &status},
                           (OpCost){.float_count = 3.0 * (double)parameters->element_count});
    g_unlink(path);
    g_rmdir(directory);
    return status;
}

const char *const model_bench_names[] = {"text_step",   "embed",      "request", "local_steps",
                                         "glide_steps", "checkpoint", NULL};
Benchmark *const model_benches[] = {bench_text_step,   bench_embed,       bench_request,
                                    bench_local_steps, bench_glide_steps, bench_checkpoint};
