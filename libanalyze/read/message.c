/* The text of trace_printk() records, and the kernel's symbols that it may need. */
#include "format/bprint.h"
#include "read/source.h"

#include <inttypes.h>

/* The symbols are read on first use. Without them, for whatever reason, a message shows the address. */
static const struct td_kallsyms *symbols_of(struct td_trace *trace)
{
	pthread_mutex_lock(&trace->symbols_lock);
	if (!trace->has_read_symbols) {
		trace->has_read_symbols = true;
		td_scoped(error) struct td_error *error =
			td_trace_kallsyms(trace, &trace->symbols.text) ?: td_kallsyms_parse(&trace->symbols);
		if (error)
			td_kallsyms_free(&trace->symbols);
	}
	pthread_mutex_unlock(&trace->symbols_lock);
	return &trace->symbols;
}

bool td_trace_function(void *trace, uint64_t addr, bool with_offset, struct td_buf *out)
{
	const struct td_ksym *function = td_kallsyms_find(symbols_of(trace), addr);
	if (!function)
		return false;
	td_buf_puts(out, function->name);
	if (with_offset)
		td_buf_printf(out, "+0x%" PRIx64, addr - function->addr);
	return true;
}

void td_record_message(const struct td_trace *trace, const struct td_record *record, struct td_buf *out)
{
	const struct td_field *fmt = td_type_field(record->type, "fmt");
	uint64_t addr = td_field_number(fmt ?: td_type_field(record->type, "str"), record, 0);
	const char *format = td_printk_text(&trace->info, addr);
	size_t start = out->size;
	if (!format)
		td_buf_printf(out, "(the trace has no text for 0x%" PRIx64 ")", addr);
	else if (fmt)
		td_bprint_format(out, format, td_field_bytes(td_type_field(record->type, "buf"), record),
				 trace->catalog.abi,
				 (struct td_function_namer){ td_trace_function, (void *)trace });
	else
		td_buf_puts(out, format);
	if (out->size > start && out->data[out->size - 1] == '\n')
		td_buf_truncate(out, out->size - 1);
}
