/* The blk tracer's records have no format file. Each is a struct blk_io_trace of <linux/blktrace_api.h>. */
#include "read/dat/dat.h"

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

// clang-format off
#define FIRST_FIELDS \
	FIELD("unsigned short common_type", 0, 2, 0) \
	FIELD("unsigned char common_flags", 2, 1, 0) \
	FIELD("unsigned char common_preempt_count", 3, 1, 0) \
	FIELD("int common_pid", 4, 4, 1) "\n" \
	FIELD("u64 sector", 16, 8, 0) \
	FIELD("u32 bytes", 24, 4, 0)

static const char first_layout[] = FIRST_FIELDS
	FIELD("u32 action", 28, 4, 0)
	FIELD("u32 pid", 32, 4, 0)
	FIELD("u32 device", 36, 4, 0)
	FIELD("u32 cpu", 40, 4, 0)
	FIELD("s16 error", 44, 2, 1)
	FIELD("u16 pdu_len", 46, 2, 0);

/* Since Linux 6.19. */
static const char second_layout[] = FIRST_FIELDS
	FIELD("u32 pid", 28, 4, 0)
	FIELD("u64 action", 32, 8, 0)
	FIELD("u32 device", 40, 4, 0)
	FIELD("u32 cpu", 44, 4, 0)
	FIELD("s16 error", 48, 2, 1)
	FIELD("u16 pdu_len", 50, 2, 0);
// clang-format on

static const char print_format[] =
	"\"%u,%u action=0x%llx sector=%llu bytes=%u error=%d\", REC->device >> 20, "
	"REC->device & 0xfffff, REC->action, REC->sector, REC->bytes, REC->error";

struct td_error *td_dat_describe_blk(struct td_dat *dat)
{
	// In the kernel's list of record types it lies between these two.
	unsigned before = 0, after = 0;
	td_vec_each(type, &dat->trace->info.types) {
		if (!strcmp(type->system, "ftrace") && !strcmp(type->name, "user_stack"))
			before = type->id;
		if (!strcmp(type->system, "ftrace") && !strcmp(type->name, "bputs"))
			after = type->id;
	}
	if (!before || after != before + 2 || td_catalog_describes(&dat->trace->catalog, before + 1))
		return NULL;
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_printf(&text, "name: blktrace\nID: %u\nformat:\n%s\nprint fmt: %s\n", before + 1,
		      dat->trace->catalog.abi.release >= TD_RELEASE(6, 19) ? second_layout : first_layout,
		      print_format);
	TD_TRY(td_buf_check(&text));
	return td_trace_add_format(dat->trace, "ftrace",
				   (struct td_bytes){ (const uint8_t *)text.data, text.size });
}
