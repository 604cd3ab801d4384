// Graceful shutdown: a signal stops training at a point from which it can resume.
#pragma once

#include "runtime/distributed/communicator.h"

// Makes SIGUSR1 and SIGUSR2 request a stop. Call it when the program starts.
void stop_install_requeue_handlers(void);

// Makes SIGINT and SIGTERM request a stop too. A second SIGINT terminates the process immediately.
void stop_install_handlers(void);

#define STOP_MESSAGE_PREFIX "stopped by SIG"

// Collective. Returns an error once any rank has received a stop signal.
Status stop_check(Communicator *group);

// Returns the signal that stop_check reported to all ranks, or 0.
int stop_get_signal(void);

// Returns whether the ranks stopped on SIGUSR1 or SIGUSR2 and this rank has received no SIGINT or
// SIGTERM since, as it would if the user canceled the job while it was saving a checkpoint.
bool stop_should_requeue(void);
