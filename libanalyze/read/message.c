#include "read/message.h"

#include "format/bprint.h"
#include "read/source.h"
#include "symbol/kallsyms.h"

#include <inttypes.h>

struct td_message_symbols {
	struct td_trace *trace;
	pthread_mutex_t lock;
	bool were_read;
	struct td_kallsyms table;
};

struct td_message_symbols *td_message_symbols_new(struct td_trace *trace)
{
	struct td_message_symbols *symbols = malloc(sizeof(*symbols));
	if (symbols)
		*symbols = (struct td_message_symbols){ trace, PTHREAD_MUTEX_INITIALIZER };
	return symbols;
}

void td_message_symbols_free(struct td_message_symbols *symbols)
{
	if (symbols)
		td_kallsyms_free(&symbols->table);
	free(symbols);
}

/* Without symbols, for whatever reason, a message shows the address. */
static void read_symbols(struct td_message_symbols *symbols)
{
	td_scoped(kallsyms) struct td_kallsyms table = { 0 };
	td_scoped(error) struct td_error *error =
		td_trace_kallsyms(symbols->trace, &table.text) ?: td_kallsyms_parse(&table);
	symbols->were_read = true;
	if (!error) {
		symbols->table = table;
		table = (struct td_kallsyms){ 0 };
	}
}

static bool name_function(void *context, uint64_t addr, bool with_offset, struct td_buf *out)
{
	struct td_message_symbols *symbols = context;
	pthread_mutex_lock(&symbols->lock);
	if (!symbols->were_read)
		read_symbols(symbols);
	pthread_mutex_unlock(&symbols->lock);
	const struct td_ksym *function = td_kallsyms_find(&symbols->table, addr);
	if (!function)
		return false;
	td_buf_puts(out, function->name);
	if (with_offset)
		td_buf_printf(out, "+0x%" PRIx64, addr - function->addr);
	return true;
}

bool td_trace_function(const struct td_trace *trace, uint64_t addr, struct td_buf *out)
{
	return name_function(trace->symbols, addr, false, out);
}

static int compare_addr(const void *addr, const void *format)
{
	return td_compare(*(const uint64_t *)addr, ((const struct td_printk_format *)format)->addr);
}

void td_record_message(const struct td_trace *trace, const struct td_record *record, struct td_buf *out)
{
	const struct td_field *fmt = td_type_field(record->type, "fmt");
	uint64_t addr = td_field_number(fmt ?: td_type_field(record->type, "str"), record, 0);
	const struct td_printk_format *format = NULL;
	if (trace->info.printk.count)
		format = bsearch(&addr, trace->info.printk.at, trace->info.printk.count, sizeof(*format),
				 compare_addr);

	size_t start = out->size;
	if (!format)
		td_buf_printf(out, "(the trace has no text for 0x%" PRIx64 ")", addr);
	else if (fmt)
		td_bprint_format(
			out, format->text, td_field_bytes(td_type_field(record->type, "buf"), record),
			trace->catalog.abi, (struct td_function_namer){ name_function, trace->symbols });
	else
		td_buf_puts(out, format->text);
	if (out->size > start && out->data[out->size - 1] == '\n')
		td_buf_truncate(out, out->size - 1);
}
