#include "report/export/protobuf.h"

#include "render/escape.h"

#include <endian.h>
#include <string.h>

enum wire_type {
	VARINT = 0,
	FIXED64 = 1,
	SIZED = 2,
};

struct varint {
	uint8_t bytes[10];
	size_t size;
};

static struct varint encode(uint64_t number)
{
	struct varint varint = { .size = 0 };
	for (; number >= 0x80; number >>= 7)
		varint.bytes[varint.size++] = number | 0x80;
	varint.bytes[varint.size++] = number;
	return varint;
}

static void put_varint(struct td_buf *out, uint64_t number)
{
	struct varint varint = encode(number);
	td_buf_add(out, varint.bytes, varint.size);
}

void td_proto_integer(struct td_buf *out, unsigned field, int64_t number)
{
	put_varint(out, field << 3 | VARINT);
	put_varint(out, number);
}

void td_proto_double(struct td_buf *out, unsigned field, double real)
{
	uint64_t bits;
	memcpy(&bits, &real, sizeof(bits));
	bits = htole64(bits);
	put_varint(out, field << 3 | FIXED64);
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
	put_varint(out, field << 3 | SIZED);
	td_buf_putc(out, '\0');
	return out->size;
}

void td_proto_end(struct td_buf *out, size_t begun)
{
	size_t size = out->size - begun;
	struct varint varint = encode(size);
	if (varint.size > 1)
		td_buf_add(out, varint.bytes, varint.size - 1);
	if (out->failed)
		return;
	if (varint.size > 1)
		memmove(out->data + begun + varint.size - 1, out->data + begun, size);
	memcpy(out->data + begun - 1, varint.bytes, varint.size);
}
