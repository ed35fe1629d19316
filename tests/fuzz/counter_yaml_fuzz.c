/* Definitions of bundles, and a file of programs. */
#include "counter/bundle/programs.h"
#include "counter/bundle/spelling.h"
#include "fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	td_scoped(programs) struct td_programs programs = { 0 };
	succeeds(td_programs_parse(&programs, "a/b.yaml", (const char *)data, size, NULL));
	td_scoped(bundles) struct td_bundles *bundles = calloc(1, sizeof(*bundles));
	if (!succeeds(td_bundles_parse(bundles, "a/b.yaml", (const char *)data, size)))
		return 0;
	td_vec_each(bundle, &bundles->bundles) {
		double factor;
		require(td_spelling_matches(bundle->events, bundle->events->spellings[0], "MiB", &factor));
	}
	return 0;
}
