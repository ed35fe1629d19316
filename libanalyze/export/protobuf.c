#include "export/protobuf.h"

#include "base/varint.h"
#include "render/escape.h"

#include <endian.h>
#include <string.h>

enum wire_type {
	VARINT = 0,
	FIXED64 = 1,
	SIZED = 2,
};

void td_proto_integer(struct td_buf *out, unsigned field, int64_t number)
{
	td_varint_put(out, field << 3 | VARINT);
	td_varint_put(out, number);
}

void td_proto_double(struct td_buf *out, unsigned field, double real)
{
	uint64_t bits;
	memcpy(&bits, &real, sizeof(bits));
	bits = htole64(bits);
	td_varint_put(out, field << 3 | FIXED64);
	td_buf_add(out, &bits, sizeof(bits));
}

void td_proto_text(struct td_buf *out, unsigned field, const char *text)
{
	size_t begun = td_proto_begin(out, field);
	td_escape_terminal(out, text, strlen(text));
	td_proto_end(out, begun);
}

/* Most messages need one byte for their size, so that much is set aside. */
size_t td_proto_begin(struct td_buf *out, unsigned field)
{
	td_varint_put(out, field << 3 | SIZED);
	td_buf_putc(out, '\0');
	return out->size;
}

void td_proto_end(struct td_buf *out, size_t begun)
{
	size_t size = out->size - begun;
	struct td_varint varint = td_varint_of(size);
	if (varint.size > 1)
		td_buf_add(out, varint.bytes, varint.size - 1);
	if (out->failed)
		return;
	if (varint.size > 1)
		memmove(out->data + begun + varint.size - 1, out->data + begun, size);
	memcpy(out->data + begun - 1, varint.bytes, varint.size);
}
