/* What a caller can ask of the opaque traces, records, types and fields. */
#include "read/api/reader.h"

unsigned td_trace_cpu_count(const struct td_trace *trace)
{
	return trace->info.cpu_count;
}

unsigned td_trace_long_size(const struct td_trace *trace)
{
	return trace->info.long_size;
}

bool td_trace_is_big_endian(const struct td_trace *trace)
{
	return trace->info.big_endian;
}

unsigned td_trace_buffer_count(const struct td_trace *trace)
{
	return trace->info.buffers.count;
}

const char *td_trace_buffer_name(const struct td_trace *trace, unsigned buffer)
{
	return buffer < trace->info.buffers.count ? trace->info.buffers.at[buffer].name : NULL;
}

int64_t td_record_ts(const struct td_record *record)
{
	return record->ts;
}

unsigned td_record_cpu(const struct td_record *record)
{
	return record->cpu;
}

unsigned td_record_buffer(const struct td_record *record)
{
	return record->buffer;
}

int32_t td_record_pid(const struct td_record *record)
{
	return record->pid;
}

const char *td_record_comm(const struct td_record *record)
{
	return td_trace_saved_name(td_held(record)->trace, record->pid);
}

const struct td_event_type *td_record_type(const struct td_record *record)
{
	return record->type;
}

const char *td_record_name(const struct td_record *record)
{
	return record->type->name;
}

uint64_t td_record_offset(const struct td_record *record)
{
	return td_held(record)->offset;
}

int64_t td_record_lost_before(const struct td_record *record)
{
	return td_held(record)->lost_before;
}

int td_type_id(const struct td_event_type *type)
{
	return type->id;
}

const char *td_type_system(const struct td_event_type *type)
{
	return type->system;
}

const char *td_type_name(const struct td_event_type *type)
{
	return type->name;
}

size_t td_type_field_count(const struct td_event_type *type)
{
	return type->field_count;
}

size_t td_type_common_count(const struct td_event_type *type)
{
	return type->common_count;
}

const struct td_field *td_type_field_at(const struct td_event_type *type, size_t index)
{
	return index < type->field_count ? &type->fields[index] : NULL;
}

const char *td_field_name(const struct td_field *field)
{
	return field->name;
}

const char *td_field_declared_type(const struct td_field *field)
{
	return field->declared_type;
}

enum td_field_class td_field_class_of(const struct td_field *field)
{
	return field->class;
}

bool td_field_is_signed(const struct td_field *field)
{
	return field->is_signed;
}

int td_trace_event_id(const struct td_trace *trace, const char *system, const char *name)
{
	td_vec_each(type, &trace->info.types)
		if (strcmp(type->name, name) == 0 && (!system || strcmp(type->system, system) == 0))
			return type->id;
	return -1;
}
