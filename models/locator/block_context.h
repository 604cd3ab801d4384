// The text that the text encoder reads for a block under `text.context`.
#pragma once

// Returns the module name, the comment and the statement, in that order. The caller frees it.
char *block_context_format(const char *module, const char *comment, const char *text);
