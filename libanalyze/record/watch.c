#include "record/watch.h"

#include "base/file.h"
#include "counter/number.h"
#include "record/pmu.h"

#include <dirent.h>

TD_DEFINE_DROP(folder, DIR, closedir)

struct td_error *td_watch_cpus(struct td_watch *watch)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	char online[4096];
	td_scoped(vec) td_ranges cpus = { 0 };
	if (!td_read_line(online, sizeof(online), path))
		return td_error_errno("%s", path);
	TD_TRY(td_ranges_parse(online, "CPUs", &cpus));
	td_vec_each(range, &cpus)
		for (int64_t cpu = range->first; cpu <= range->last; cpu++)
			TD_TRY(td_vec_push(&watch->places, (struct td_watched){ -1, (int)cpu }));
	return NULL;
}

/* A name may hold newlines, so it is not read as a line. */
static void read_comm(struct td_watched *place)
{
	char path[40];
	snprintf(path, sizeof(path), "/proc/%d/comm", place->pid);
	td_scoped(buf) struct td_buf comm = { 0 };
	td_scoped(error) struct td_error *gone = td_file_read(path, sizeof(place->comm), &comm);
	if (!gone && comm.size)
		snprintf(place->comm, sizeof(place->comm), "%.*s", (int)comm.size - 1, comm.data);
}

struct td_error *td_watch_thread(struct td_watch *watch, pid_t pid)
{
	struct td_watched place = { pid, -1 };
	read_comm(&place);
	return td_vec_push(&watch->places, place);
}

static struct td_error *watch_each(struct td_watch *watch, const char *path,
				   struct td_error *(*add)(struct td_watch *watch, pid_t pid))
{
	DIR *opened = opendir(path);
	if (!opened)
		return NULL;
	td_scoped(folder) DIR *folder = opened;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (td_is_digits(entry->d_name))
			TD_TRY(add(watch, (pid_t)strtol(entry->d_name, NULL, 10)));
	return NULL;
}

struct td_error *td_watch_process(struct td_watch *watch, pid_t pid)
{
	char path[40];
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return watch_each(watch, path, td_watch_thread);
}

struct td_error *td_watch_all_threads(struct td_watch *watch)
{
	watch->sparse = true;
	return watch_each(watch, "/proc", td_watch_process);
}
