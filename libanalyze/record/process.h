/* The process whose end ends a recording: a command that is started here, or one that runs already. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct td_process {
	pid_t pid; // 0 for none
	bool is_child;
	int gate; // a socket to a child that has not yet called exec
	int handle; // becomes readable when it ends; -1 before Linux 5.3
	bool ended;
	int status; // as waitpid() gives it
};

#define TD_PROCESS_INIT ((struct td_process){ .gate = -1, .handle = -1 })

/** Make a child that waits, so that counters can be opened on it. */
struct td_error *td_process_fork(struct td_process *process, char *const *command);
/** Let it exec, and wait until it has. */
struct td_error *td_process_release(struct td_process *process, char *const *command);
void td_process_follow(struct td_process *process, pid_t pid);
/** Sleep for up to @ns, less if the process ends or a signal comes; then update process->ended. */
void td_process_wait(struct td_process *process, int64_t ns);
/** End a child that still runs, and reap it. */
void td_process_close(struct td_process *process);
