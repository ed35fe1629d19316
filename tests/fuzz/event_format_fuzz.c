/* A format file, which is also taken for a record of its own event, and for trace_printk()'s arguments. */
#include "format/bprint.h"
#include "format/catalog.h"
#include "format/value_names.h"
#include "fuzz/support.h"

static bool name_nothing(void *context, uint64_t addr, bool with_offset, struct td_buf *out)
{
	(void)context, (void)addr, (void)with_offset, (void)out;
	return false;
}

static void read_field(const struct td_field *field, const struct td_record *record)
{
	struct td_bytes bytes = td_field_bytes(field, record);
	require(!bytes.data ||
		(bytes.data >= record->data && bytes.data + bytes.size <= record->data + record->size));
	int64_t numbers[4];
	size_t size;
	td_record_number(record, field, numbers);
	td_record_string(record, field, &size);
	td_record_array(record, field, numbers, td_countof(numbers));
	td_record_stack(record, field, (uint64_t *)numbers, td_countof(numbers));
}

static struct td_error *ignore_name(void *context, int64_t value, const char *name, bool is_flag)
{
	(void)context, (void)value, (void)name, (void)is_flag;
	return NULL;
}

static void print_record(struct td_catalog *catalog, const struct td_record *record)
{
	const struct td_wording_part *wording;
	td_scoped(buf) struct td_buf text = { 0 };
	if (!succeeds(td_wording_parse(record->type, catalog->abi, &catalog->arena, &wording)))
		return;
	td_wording_apply(wording, &(struct td_evaluation){ catalog->abi, record }, &text);
	for (size_t i = 0; i < record->type->field_count; i++) {
		struct td_value_names names;
		if (!td_value_names_find(wording, catalog->abi, &record->type->fields[i], &names))
			continue;
		td_value_name(&names, record->size, record, &text);
		succeeds(td_value_names_each(&names, NULL, ignore_name, NULL));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct td_catalog catalog = { .abi = { size & 1 ? 4 : 8, size & 2 } };
	struct td_bytes bytes = { data, size };
	const struct td_event_type *type;
	const struct td_catalog_entry *entry;
	if (succeeds(td_catalog_add(&catalog, size & 4 ? "ftrace" : "syscalls", bytes, &type)) && type &&
	    succeeds(td_catalog_get(&catalog, type->id, &entry))) {
		struct td_record record = { .type = type, .data = data, .size = size };
		for (size_t i = 0; i < type->field_count; i++)
			read_field(&type->fields[i], &record);
		print_record(&catalog, &record);
		td_scoped(buf) struct td_buf message = { 0 };
		td_bprint_format(&message, type->format, bytes, catalog.abi,
				 (struct td_function_namer){ name_nothing });
	}
	td_catalog_free(&catalog);
	return 0;
}
