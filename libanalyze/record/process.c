#include "record/process.h"

#include "base/scope.h"
#include "base/times.h"
#include "record/pmu.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	EXEC_FAILED = 127,
	GRACE_STEPS = 60, // between SIGTERM and SIGKILL
	STEP_NS = 10000000,
};

/* If the parent closes the gate instead, the command is never run. */
static _Noreturn void run_child(int gate, char *const *command)
{
	char go;
	if (read(gate, &go, 1) == 1) {
		execvp(command[0], command);
		int cause = errno;
		send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(EXEC_FAILED);
}

void td_process_follow(struct td_process *process, pid_t pid)
{
	process->pid = pid;
	process->handle = (int)syscall(SYS_pidfd_open, pid, 0);
}

struct td_error *td_process_fork(struct td_process *process, char *const *command)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return td_error_errno("cannot start %s", command[0]);
	process->gate = ends[0];
	td_scoped(fd) int childs_end = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return td_error_errno("cannot start %s", command[0]);
	if (pid == 0) {
		close(process->gate);
		run_child(childs_end, command);
	}
	process->is_child = true;
	td_process_follow(process, pid);
	return NULL;
}

struct td_error *td_process_release(struct td_process *process, char *const *command)
{
	int cause;
	if (send(process->gate, "", 1, MSG_NOSIGNAL) != 1)
		return td_error_errno("cannot run %s", command[0]);
	if (TEMP_FAILURE_RETRY(recv(process->gate, &cause, sizeof(cause), MSG_WAITALL)) != sizeof(cause))
		return NULL;
	errno = cause;
	return td_error_errno("cannot run %s", command[0]);
}

/* A zombie has ended too. Its state follows its name, which may hold anything. */
static bool is_gone(pid_t pid)
{
	char status[1024];
	if (!td_read_line(status, sizeof(status), "/proc/%d/stat", pid))
		return true;
	const char *name_end = strrchr(status, ')');
	return name_end && strncmp(name_end, ") Z", 3) == 0;
}

void td_process_wait(struct td_process *process, int64_t ns)
{
	struct pollfd handle = { process->handle, POLLIN };
	ns = process->pid && process->handle < 0 ? td_min(ns, STEP_NS) : ns;
	int ready =
		ppoll(&handle, 1, &(struct timespec){ ns / TD_NS_PER_SECOND, ns % TD_NS_PER_SECOND }, NULL);
	if (process->is_child)
		process->ended = waitpid(process->pid, &process->status, WNOHANG) != 0;
	else if (process->pid)
		process->ended = process->handle < 0 ? is_gone(process->pid) : ready > 0;
}

void td_process_close(struct td_process *process)
{
	td_drop_fd(&process->gate);
	if (process->is_child && !process->ended) {
		kill(process->pid, SIGTERM);
		for (int step = 0; step < GRACE_STEPS && !process->ended; step++)
			td_process_wait(process, STEP_NS);
	}
	if (process->is_child && !process->ended) {
		kill(process->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(process->pid, NULL, 0));
	}
	td_drop_fd(&process->handle);
}
