#include "import/quick_rows.h"

#include "import/event_table.h"
#include "store/bulk/row_writer.h"

/* One column. A number is ((bits >> shift & mask) ^ sign) - sign, whatever its width and sign. */
struct step {
	uint64_t mask, sign;
	uint32_t offset, shift;
	const struct td_field *string; // NULL for a number
};

enum {
	THREAD_COLUMNS = 5, // buffer_id to common_comm
	THREAD_BYTES = 32,
	REMEMBERED_CPUS = 8,
};

/* Those columns as they were last encoded for one CPU, where the next event is mostly by the same thread. */
struct thread_columns {
	const struct td_string *comm; // NULL if there are none
	uint32_t buffer, utid, cpu;
	int32_t pid;
	uint8_t types[THREAD_COLUMNS], size, bytes[THREAD_BYTES];
};

struct td_quick_plan {
	struct thread_columns remembered[REMEMBERED_CPUS];
	bool big_endian;
	uint64_t least_size; // of a record that holds every number
	size_t step_count;
	struct step steps[];
};

static bool add_step(struct td_quick_plan *plan, const struct td_field *field,
		     enum td_column_encoding encoding)
{
	struct step *step = &plan->steps[plan->step_count++];
	if (!field || encoding != TD_ENCODING_NUMBER || field->class != TD_CLASS_NUMBER ||
	    field->is_optional) {
		*step = (struct step){ .string = field };
		return encoding == TD_ENCODING_STRING;
	}
	uint64_t top_bit = UINT64_C(1) << (8 * field->value_size - 1);
	*step = (struct step){
		.mask = top_bit | (top_bit - 1),
		.sign = field->is_signed ? top_bit : 0,
		.offset = field->offset,
		.shift = field->big_endian ? 64 - 8 * field->element_size : 0,
	};
	plan->big_endian = field->big_endian;
	plan->least_size = td_max(plan->least_size, (uint64_t)field->offset + field->element_size);
	return true;
}

struct td_error *td_quick_plan_new(const struct td_event_table *table, struct td_quick_plan **plan)
{
	td_scoped(free) struct td_quick_plan *made =
		calloc(1, sizeof(*made) + (2 + table->columns.count) * sizeof(struct step));
	if (!made)
		return td_error_nomem();
	bool suits = !table->type->lacks_cpu &&
		     TD_LEADING_COLUMNS + table->columns.count <= TD_SHORT_ROW_VALUES &&
		     add_step(made, table->type->flags, TD_ENCODING_NUMBER) &&
		     add_step(made, table->type->preempt_count, TD_ENCODING_NUMBER);
	td_vec_each(column, &table->columns)
		suits = suits && add_step(made, &column->field, column->encoding);
	*plan = suits ? td_take(made) : NULL;
	return NULL;
}

static bool put_string(struct td_row_writer *row, const struct td_field *field,
		       const struct td_record *record)
{
	struct td_bytes string = td_field_string(field, record);
	if (!string.data || string.size > TD_SHORT_BYTES)
		return false;
	bool plain = true;
	for (size_t i = 0; i < string.size; i++)
		plain &= string.data[i] < 0x80 && string.data[i] != '\\';
	td_row_put_bytes(row, TD_SERIAL_TEXT, string.data, string.size);
	return plain;
}

/* Inlined for each byte order, so that the loop does not ask. */
__attribute__((always_inline)) static inline bool put_fields(struct td_row_writer *row,
							     const struct td_quick_plan *plan,
							     const struct td_record *record, bool big_endian)
{
	const uint8_t *data = record->data;
	for (const struct step *step = plan->steps, *end = step + plan->step_count; step < end; step++) {
		if (td_unlikely(step->string)) {
			struct td_row_writer moved = *row; // keeps *row in registers
			if (!put_string(&moved, step->string, record))
				return false;
			*row = moved;
			continue;
		}
		uint64_t bits = td_load(data + step->offset, sizeof(bits), big_endian) >>
				(big_endian ? step->shift : 0);
		td_row_put_integer(row, (int64_t)(((bits & step->mask) ^ step->sign) - step->sign));
	}
	return true;
}

static __attribute__((noinline)) struct td_row_writer
encode_thread(struct td_row_writer row, const struct td_event *event, struct thread_columns *known)
{
	const struct td_record *record = &event->record;
	const struct td_row_writer start = row;
	td_row_put_integer(&row, record->buffer);
	td_row_put_integer(&row, event->utid);
	td_row_put_integer(&row, record->cpu);
	td_row_put_integer(&row, record->pid);
	td_row_put_bytes(&row, TD_SERIAL_TEXT, event->comm->text, event->comm->size);
	if (row.body - start.body > THREAD_BYTES)
		return row;
	*known = (struct thread_columns){ event->comm, record->buffer,
					  event->utid, record->cpu,
					  record->pid, .size = (uint8_t)(row.body - start.body) };
	memcpy(known->types, start.type, THREAD_COLUMNS);
	memcpy(known->bytes, start.body, THREAD_BYTES);
	return row;
}

static inline void put_thread(struct td_row_writer *row, struct td_quick_plan *plan,
			      const struct td_event *event)
{
	const struct td_record *record = &event->record;
	struct thread_columns *known = &plan->remembered[record->cpu % REMEMBERED_CPUS];
	if (known->comm != event->comm || known->utid != event->utid || known->cpu != record->cpu ||
	    known->pid != record->pid || known->buffer != record->buffer) {
		*row = encode_thread(*row, event, known);
		return;
	}
	row->type = mempcpy(row->type, known->types, THREAD_COLUMNS);
	memcpy(row->body, known->bytes, THREAD_BYTES);
	row->body += known->size;
}

struct td_row td_quick_row(struct td_quick_plan *plan, const struct td_event *event, uint8_t *space)
{
	const struct td_record *record = &event->record;
	if (td_unlikely(record->size < plan->least_size || !event->comm ||
			event->comm->size > TD_SHORT_BYTES))
		return (struct td_row){ 0 };
	struct td_row_writer row = td_row_start(space, TD_LEADING_COLUMNS - 2 + plan->step_count);
	td_row_put_integer(&row, record->ts);
	td_row_put_integer(&row, event->eid);
	put_thread(&row, plan, event);
	bool whole = plan->big_endian ? put_fields(&row, plan, record, true)
				      : put_fields(&row, plan, record, false);
	return (struct td_row){ whole ? space : NULL, row.body - space };
}
