#include "read/text/placeholders.h"

#include "format/limits.h"

#include <inttypes.h>

/* The kernel's own mark of a poisoned pointer. */
#define FIRST_ADDRESS UINT64_C(0xdead000000000000)

enum {
	FUNCTION_SIZE = 1 << 18,
	STRIDE = 1 << 20, // with room between, since a return address is looked up one byte back
	SHORTEST_ADDRESS = 8,
	LONGEST_SYMBOL = 640,
	MOST_FRAMES = 1024,
};

static bool read_address(struct td_chars text, uint64_t *addr)
{
	bool is_marked = td_chars_take(&text, "0x") || td_chars_are(text, "0");
	if (!is_marked && td_chars_size(text) < SHORTEST_ADDRESS)
		return false;
	if (!td_chars_take_hex(&text, addr))
		return false;
	return is_marked || text.at == text.end;
}

struct td_error *td_placeholder_of(struct td_placeholders *placeholders, struct td_chars text, uint64_t *addr)
{
	struct td_chars function = td_chars_take_until(&text, "+/ \t\n");
	*addr = 0;
	if (function.at == function.end || read_address(function, addr))
		return NULL;
	uint64_t offset = 0;
	if (td_chars_take(&text, "+0x"))
		td_chars_take_hex(&text, &offset);
	td_chars_take_until(&text, "[");
	struct td_chars module = td_chars_take_until(&text, "]\n");

	char symbol[LONGEST_SYMBOL];
	size_t size = td_min(td_chars_size(function), sizeof(symbol));
	memcpy(symbol, function.at, size);
	if (td_chars_take(&text, "]") && size + td_chars_size(module) + 2 < sizeof(symbol))
		size += sprintf(symbol + size, "\t%.*s]", (int)td_chars_size(module), module.at);
	const struct td_string *name = TD_NEED(td_strings_add(&placeholders->names, symbol, size));
	if (name->id >= TD_MAX_TEXT_FUNCTIONS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d function names",
				    TD_MAX_TEXT_FUNCTIONS);
	if (name->id == placeholders->in_order.count)
		TD_TRY(td_vec_push(&placeholders->in_order, name));
	*addr = FIRST_ADDRESS + (uint64_t)name->id * STRIDE + (offset < FUNCTION_SIZE ? offset : 0);
	return NULL;
}

/* A user frame is "<7f8b002f42f0>", "/lib/libc.so.6[+0x242f0]" or both. A path cannot be a kernel symbol. */
static struct td_error *read_frame(struct td_placeholders *placeholders, struct td_chars frame,
				   uint64_t *addr)
{
	*addr = 0;
	if (!td_chars_start(frame, "<") && !td_chars_start(frame, "/") && !td_chars_start(frame, "?"))
		return td_placeholder_of(placeholders, frame, addr);
	td_chars_take_until(&frame, "<");
	if (td_chars_take(&frame, "<"))
		td_chars_take_hex(&frame, addr);
	return NULL;
}

struct td_error *td_placeholders_of_stack(struct td_placeholders *placeholders, struct td_chars lines,
					  struct td_buf *frames)
{
	for (unsigned count = 0; lines.at < lines.end && count < MOST_FRAMES; td_chars_take(&lines, "\n")) {
		struct td_chars frame = td_chars_trim(td_chars_take_until(&lines, "\n"));
		td_chars_take(&frame, "=>");
		uint64_t addr;
		TD_TRY(read_frame(placeholders, td_chars_trim(frame), &addr));
		if (addr) {
			td_buf_add(frames, &addr, sizeof(addr));
			count++;
		}
	}
	return NULL;
}

struct td_error *td_placeholders_list(const struct td_placeholders *placeholders, struct td_buf *text)
{
	td_vec_each(name, &placeholders->in_order)
		td_buf_printf(text, "%" PRIx64 " %x t %s\n", FIRST_ADDRESS + (uint64_t)(*name)->id * STRIDE,
			      FUNCTION_SIZE, (*name)->text);
	return td_buf_check(text);
}

void td_placeholders_free(struct td_placeholders *placeholders)
{
	td_vec_free(&placeholders->in_order);
	td_strings_free(&placeholders->names);
}
