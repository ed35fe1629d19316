/*
 * Counting a node bundle over the stages of a program:
 *
 *	build/samples/regions [BUNDLE [DB]]
 *
 * "fill" writes to fresh pages, and takes a fault for each; "sum" reads them again, and takes none.
 */
#include <sys/mman.h>
#include <td/record.h>
#include <unistd.h>

enum {
	BATCHES = 50,
	PAGES = 32, // in each batch
};

static void warn(void *context, const char *message)
{
	fprintf(stderr, "%s: %s\n", (const char *)context, message);
}

static void run_batch(struct td_regions *regions, unsigned fill, unsigned sum)
{
	size_t page = (size_t)getpagesize();
	volatile char *memory =
		mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return;

	td_regions_enter(regions, fill);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
	td_regions_leave(regions, PAGES);

	td_regions_enter(regions, sum);
	size_t filled = 0;
	for (size_t i = 0; i < PAGES; i++)
		filled += memory[i * page];
	td_regions_leave(regions, filled);

	munmap((void *)memory, PAGES * page);
}

static struct td_error *measure(struct td_regions *regions)
{
	unsigned fill, sum;
	struct td_error *error = td_regions_define(regions, "fill", &fill);
	if (!error)
		error = td_regions_define(regions, "sum", &sum);
	if (!error)
		error = td_regions_start(regions);
	if (error)
		return error;
	run_batch(regions, fill, sum);
	td_regions_reset(regions); // that one only warmed up
	for (int batch = 0; batch < BATCHES; batch++)
		run_batch(regions, fill, sum);
	return td_regions_stop(regions);
}

int main(int argc, char **argv)
{
	const struct td_observer observer = { .warn = warn, .context = argv[0] };
	struct td_bundles *bundles = NULL;
	struct td_regions *regions = NULL;
	struct td_table *table = NULL;
	struct td_error *error = td_bundles_load(NULL, &bundles);
	if (!error)
		error = td_regions_open(bundles, argc > 1 ? argv[1] : "page-faults", &observer, &regions);
	if (!error)
		error = measure(regions);
	if (!error)
		error = td_regions_table(regions, &table);
	if (!error)
		error = td_table_print(table, &TD_OPTIONS(td_print_options), stdout);
	if (!error && argc > 2)
		error = td_regions_save(regions, argv[2]);
	if (error)
		warn(argv[0], td_error_message(error));
	int status = error ? 1 : 0;
	td_error_free(error);
	td_table_free(table);
	td_regions_close(regions);
	td_bundles_free(bundles);
	return status;
}
