// `rtlens blocks`: lists a design's blocks.
#include "cli/design_arguments.h"

static Status run_blocks_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"json", NULL};
    int format = 0;
    g_autoptr(Design) design = NULL;
    TRY(design_build_from_arguments(&design, &format, command, arguments, formats, 0));
    for (uint32_t i = 0; i < design->block_count; i++) {
        g_autoptr(json_t) line = block_to_json(&design->blocks[i]);
        json_print_line(stdout, line);
    }
    return STATUS_OK;
}

const Command command_blocks = {
    .name = "blocks",
    .arguments = "PATH...",
    .summary = "List the blocks of a design, one JSON object a line",
    .example = "rtlens blocks --kinds always_ff,instance hw/ip/uart/rtl",
    .run = run_blocks_command,
};
