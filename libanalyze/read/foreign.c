/* Files that people take for traces: what each is, and how to get from it to one that we read. */
#include "read/formats.h"

#include <fcntl.h>

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const char perfetto[] = "a Perfetto trace, which tdtools does not read; convert it with "
			       "\"traceconv systrace FILE trace.txt\"";
static const char ctf[] =
	"a CTF trace (LTTng), which tdtools does not read; \"babeltrace2 FOLDER\" prints it, "
	"but nothing converts it to ftrace's formats";
static const char crash_dump[] =
	"a kernel crash dump; in crash, \"extend trace.so\" and \"trace dump -t trace.dat\" "
	"extract its trace";

static const struct {
	const char *magic;
	size_t size;
	const char *description;
} kinds[] = {
	{ MAGIC("\xc1\x1f\xfc\xc1"), ctf },
	{ MAGIC("\xc1\xfc\x1f\xc1"), ctf },
	{ MAGIC("\x57\x1d\xd1\x75"), ctf },
	{ MAGIC("\x75\xd1\x1d\x57"), ctf },
	{ MAGIC("/* CTF 1."), ctf },
	{ MAGIC("KDUMP   "), crash_dump },
	{ MAGIC("makedumpfile"), crash_dump },
	{ MAGIC("7z\xbc\xaf\x27\x1c"), "a 7z archive; extract the trace with \"7z x FILE\"" },
};

/* Take a protobuf varint off the front of @bytes. */
static bool take_varint(struct td_bytes *bytes, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; bytes->size && shift < 64; shift += 7) {
		uint8_t byte = *bytes->data++;
		bytes->size--;
		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static bool has_binary_bytes(struct td_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (bytes.data[i] < ' ' && (!bytes.data[i] || !strchr("\t\n\r\a\f\33", bytes.data[i])))
			return true;
	return false;
}

/* It has no magic number, but is a row of packets, each tagged with the byte that is also a newline. */
static bool is_perfetto(struct td_bytes head)
{
	struct td_bytes rest = head;
	for (unsigned packets = 0; rest.size && packets < 8; packets++) {
		uint64_t tag, size;
		if (!take_varint(&rest, &tag) || tag != '\n')
			return false;
		if (!take_varint(&rest, &size) || size > rest.size)
			break;
		rest = (struct td_bytes){ rest.data + size, rest.size - size };
	}
	return has_binary_bytes((struct td_bytes){ head.data, td_min(head.size, 256) });
}

struct td_error *td_refuse_foreign(struct td_bytes head)
{
	for (size_t i = 0; i < td_countof(kinds); i++)
		if (kinds[i].size <= head.size && !memcmp(head.data, kinds[i].magic, kinds[i].size))
			return td_error_new(TD_E_UNSUPPORTED, "this is %s", kinds[i].description);
	if (is_perfetto(head))
		return td_error_new(TD_E_UNSUPPORTED, "this is %s", perfetto);
	return NULL;
}

struct td_error *td_refuse_folder(int fd)
{
	if (faccessat(fd, "metadata", F_OK, 0) == 0 || faccessat(fd, "kernel/metadata", F_OK, 0) == 0)
		return td_error_new(TD_E_UNSUPPORTED, "this is %s", ctf);
	if (faccessat(fd, "data", F_OK, 0) == 0 &&
	    (faccessat(fd, "data.0", F_OK, 0) == 0 || faccessat(fd, "kcore_dir", F_OK, 0) == 0))
		return td_error_new(
			TD_E_UNSUPPORTED,
			"this is a perf.data folder; join it with \"perf inject -i FOLDER -o - >joined.data\"");
	return td_error_new(TD_E_UNSUPPORTED,
			    "this is a folder, not a trace; tdbatch reads a folder of traces");
}
