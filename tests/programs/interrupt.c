/* Preloaded into a tool, it interrupts it at a point that the machine's load cannot move.  */
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static bool is_named_by(int fd, const char *variable)
{
	char link[32], path[PATH_MAX] = "";
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	const char *part = getenv(variable);
	return part && readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, part);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	static _Atomic bool has_stopped;
	if (!has_stopped && is_named_by(fd, "STOP_AT_WRITE")) {
		has_stopped = true;
		raise(SIGSTOP);
	}
	while (is_named_by(fd, "HANG_AT_WRITE"))
		pause();
	return pwritev(fd, &(struct iovec){ (void *)buf, n }, 1, offset);
}

__attribute__((constructor)) static void start_timer(void)
{
	const char *ns = getenv("TERMINATE_AFTER_CPU_NS");
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM };
	timer_t timer;
	if (ns && timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0)
		timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = strtol(ns, NULL, 10) },
			      NULL);
}
