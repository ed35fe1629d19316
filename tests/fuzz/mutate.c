/* mutate-NAME ROUNDS FILE...: run a fuzz target on each file, and on ROUNDS seeded mutations of it. */
#include "base/file.h"
#include "fuzz/support.h"

#include <string.h>

enum {
	MAX_INPUT = 16 << 20,
};

/* The copy has no spare byte, so that a sanitizer sees any read past its end. */
static void run(const struct td_buf *seed, unsigned round)
{
	unsigned short state[3] = { round, seed->size, 1 };
	size_t size = round % 4 == 1 ? nrand48(state) % seed->size : seed->size;
	td_scoped(free) uint8_t *input = malloc(size ?: 1);
	require(input);
	memcpy(input, seed->data, size);
	for (unsigned changes = size && round % 4 != 1 ? round % 8 : 0; changes; changes--) {
		static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff, '\n' };
		size_t at = nrand48(state) % size;
		input[at] = changes % 2 ? nrand48(state) : edges[nrand48(state) % sizeof(edges)];
	}
	LLVMFuzzerTestOneInput(input, size);
}

int main(int argc, char **argv)
{
	require(argc > 2);
	unsigned rounds = strtoul(argv[1], NULL, 10);
	for (int i = 2; i < argc; i++) {
		td_scoped(buf) struct td_buf seed = { 0 };
		require(succeeds(td_file_read(argv[i], MAX_INPUT, &seed)));
		for (unsigned round = 0; seed.size && round <= rounds; round++)
			run(&seed, round);
	}
	return 0;
}
