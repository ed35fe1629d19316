/* Any text gives mappings that have a path and a size. */
#include "fuzz/support.h"
#include "symbol/maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	td_scoped(arena) struct td_arena arena = { 0 };
	td_scoped(vec) td_mappings maps = { 0 };
	require(succeeds(td_maps_parse((const char *)data, size, &arena, &maps)));
	td_vec_each(mapping, &maps)
		require(mapping->start < mapping->end && mapping->path[0] && !strchr(mapping->path, '\n'));
	return 0;
}
