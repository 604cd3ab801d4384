// Fatal signal handling: prints a message and removes partially written files.
#pragma once

// Handles SIGINT, SIGTERM and SIGPIPE unless they are ignored. The handler re-raises the signal, so
// that a calling shell exits its loop. Ignores SIGXFSZ, so that exceeding RLIMIT_FSIZE is a write
// error.
void interrupt_install_handlers(void);

// While `path` is registered, a fatal signal unlinks it. Unregister `path` before freeing it.
void interrupt_register_cleanup(const char *path);
void interrupt_unregister_cleanup(const char *path);
