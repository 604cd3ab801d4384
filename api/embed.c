// rtlens_embed.
#include "api/context.h"
#include "api/options.h"
#include "api/result.h"
#include "base/choice.h"

static Status embed_texts(rtlens_result **out, rtlens_context *context,
                          const rtlens_embed_options *caller_options) {
    rtlens_embed_options options = RTLENS_EMBED_OPTIONS_INIT;
    int role = 0;
    TRY(options_read(&options, caller_options));
    TRY(choice_parse(&role, "--role", options.role, text_role_names));
    if (!context->embedder || context->embedder_max_tokens != options.max_tokens) {
        g_clear_pointer(&context->embedder, embedder_close);
        TRY(embedder_open(&context->embedder, context->model, context->device, options.max_tokens));
        context->embedder_max_tokens = options.max_tokens;
    }
    g_autoptr(rtlens_result) result = result_new_text(g_strdup(""));
    result->row_count = options.texts ? g_strv_length((char **)options.texts) : 0;
    result->column_count = context->embedder->encoder->config.hidden_size;
    result->vectors = g_new(float, result->row_count * result->column_count);
    TRY(embedder_embed_texts(result->vectors, context->embedder,
                             (EmbedPrompt){role, options.prompt}, options.texts,
                             result->row_count));
    *out = g_steal_pointer(&result);
    return STATUS_OK;
}

rtlens_status rtlens_embed(rtlens_result **result, rtlens_context *context,
                           const rtlens_embed_options *options) {
    return (rtlens_status)embed_texts(result, context, options);
}

const float *rtlens_result_get_vectors(const rtlens_result *result, size_t *row_count,
                                       size_t *column_count) {
    *row_count = result->row_count;
    *column_count = result->column_count;
    return result->vectors;
}
