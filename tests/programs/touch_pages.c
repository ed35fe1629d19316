/*
 * touch_pages PAGES [NAME]...: take a fault on each of so many fresh pages. With names, a thread of each
 * name does that, once the process has printed a line and read one.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MAX_THREADS = 8,
};

static size_t pages;
static pthread_barrier_t start;

static void touch(void)
{
	size_t page = (size_t)getpagesize(), size = (pages + 1) * page;
	volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		abort();
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		memory[i * page] = 1;
}

static void *touch_later(void *unused)
{
	pthread_barrier_wait(&start);
	touch();
	return unused;
}

int main(int argc, char **argv)
{
	int count = argc - 2;
	if (count < 0 || count > MAX_THREADS)
		return 2;
	pages = strtoul(argv[1], NULL, 10);
	if (!count) {
		touch();
		return 0;
	}
	pthread_t threads[MAX_THREADS];
	pthread_barrier_init(&start, NULL, count + 1);
	for (int i = 0; i < count; i++) {
		pthread_create(&threads[i], NULL, touch_later, NULL);
		pthread_setname_np(threads[i], argv[2 + i]);
	}
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&start);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
