/*
 * Reading a trace record by record, without a database. samples/read_trace.c is an example.
 *
 * A trace, and all that comes from it, is for one thread at a time. Strings are the trace's own bytes, which
 * need not be UTF-8 or safe for a terminal. Types, fields and names last until the trace is closed.
 */
#ifndef TD_TRACE_H
#define TD_TRACE_H

#include <stdio.h>
#include <td/base.h>

struct td_trace;
struct td_record;
struct td_event_type;
struct td_field;

struct td_trace_options {
	size_t size;
	bool strict; // damage is an error; otherwise it is skipped, and td_trace_damage() tells
	uint64_t clock_hz; // turn the ticks of a clock such as x86-tsc into nanoseconds at this rate
};

/** @path may be compressed, and "-" is standard input. @options may be NULL. */
TD_API struct td_error *td_trace_open(const char *path, const struct td_trace_options *options,
				      struct td_trace **trace);
/** NULL is fine. */
TD_API void td_trace_close(struct td_trace *trace);

TD_API unsigned td_trace_cpu_count(const struct td_trace *trace);
/** The size of the traced kernel's long: 4 or 8, or 0 for a text trace, which does not tell. */
TD_API unsigned td_trace_long_size(const struct td_trace *trace);
TD_API bool td_trace_is_big_endian(const struct td_trace *trace);
/** Buffer 0 is the top one, and the others are instances. */
TD_API unsigned td_trace_buffer_count(const struct td_trace *trace);
/** Empty for the top buffer; NULL if there is no such buffer. */
TD_API const char *td_trace_buffer_name(const struct td_trace *trace, unsigned buffer);
/** What is wrong with the file as far as it has been read; NULL if nothing is. Ask after the last record. */
TD_API const char *td_trace_damage(const struct td_trace *trace);

/*
 * Reading. Each function gives NULL for a record at the end. The four have their own positions, but for read
 * and peek, which share one for each CPU. A record lasts until the same function is called for the same CPU
 * again, or the trace is rewound.
 */

/**
 * The next record of all buffers and CPUs in time order. Ties go to the lower buffer, then the lower CPU; in
 * a text trace, to the earlier line.
 */
TD_API struct td_error *td_trace_next(struct td_trace *trace, const struct td_record **record);
/** The next record of one CPU. */
TD_API struct td_error *td_trace_read_cpu(struct td_trace *trace, unsigned buffer, unsigned cpu,
					  const struct td_record **record);
/** The record that td_trace_read_cpu() will give next. */
TD_API struct td_error *td_trace_peek_cpu(struct td_trace *trace, unsigned buffer, unsigned cpu,
					  const struct td_record **record);
/** The record whose td_record_offset() is @offset, or TD_E_NOT_FOUND. */
TD_API struct td_error *td_trace_read_at(struct td_trace *trace, uint64_t offset,
					 const struct td_record **record);
/** Put every position back at the start. */
TD_API void td_trace_rewind(struct td_trace *trace);

/** A record that lasts until td_record_free(), and can be read for as long as its trace is open. */
TD_API struct td_error *td_record_copy(const struct td_record *record, struct td_record **copy);
/** NULL is fine, and so is a closed trace. */
TD_API void td_record_free(struct td_record *copy);

/** Nanoseconds as trace-cmd report -t prints them, or the ticks of a clock that does not count time. */
TD_API int64_t td_record_ts(const struct td_record *record);
TD_API unsigned td_record_cpu(const struct td_record *record);
TD_API unsigned td_record_buffer(const struct td_record *record);
TD_API int32_t td_record_pid(const struct td_record *record);
/** The one name that the file saved for the record's pid; "<idle>" for pid 0, and "<...>" if it has none. */
TD_API const char *td_record_comm(const struct td_record *record);
TD_API const struct td_event_type *td_record_type(const struct td_record *record);
/** The name of the record's type, such as "sched_switch". */
TD_API const char *td_record_name(const struct td_record *record);
/** Names the record whenever this file is open. It counts unpacked bytes, so it is not a place in the file.
 */
TD_API uint64_t td_record_offset(const struct td_record *record);
/** How many events of this CPU are missing just before the record: 0, a count, or -1 if it is not known. */
TD_API int64_t td_record_lost_before(const struct td_record *record);

/* Types of event, and their fields. */

/** The id of an event, or -1. @system may be NULL, for the first event of that name in any system. */
TD_API int td_trace_event_id(const struct td_trace *trace, const char *system, const char *name);
/** An id that the file does not describe has a type too, with the one field "data". */
TD_API struct td_error *td_trace_type(struct td_trace *trace, uint16_t id, const struct td_event_type **type);

TD_API int td_type_id(const struct td_event_type *type);
TD_API const char *td_type_system(const struct td_event_type *type);
TD_API const char *td_type_name(const struct td_event_type *type);
/** How many fields the type has, the common ones included. */
TD_API size_t td_type_field_count(const struct td_event_type *type);
/** How many of the first fields are those of every event, such as common_pid. */
TD_API size_t td_type_common_count(const struct td_event_type *type);
/** NULL beyond the last. */
TD_API const struct td_field *td_type_field_at(const struct td_event_type *type, size_t index);
/** The first field called @name, or NULL. */
TD_API const struct td_field *td_type_field(const struct td_event_type *type, const char *name);

enum td_field_class {
	TD_CLASS_NUMBER,
	TD_CLASS_STRING,
	TD_CLASS_BYTES,
	TD_CLASS_ARRAY, // of numbers
	TD_CLASS_CPUMASK, // bits in kernel longs
	TD_CLASS_STACK, // addresses, innermost first
};

TD_API const char *td_field_name(const struct td_field *field);
/** Its C type, such as "char[16]". */
TD_API const char *td_field_declared_type(const struct td_field *field);
TD_API enum td_field_class td_field_class_of(const struct td_field *field);
TD_API bool td_field_is_signed(const struct td_field *field);

/*
 * Values. @field is one of the record's type. If it is NULL, is of another class or does not lie within the
 * record, these give false, NULL or 0. What they point at lasts as long as the record.
 */

/** Sign-extended if the field is signed; an unsigned one keeps its bits. */
TD_API bool td_record_number(const struct td_record *record, const struct td_field *field, int64_t *number);
/** The *@size bytes of a string, which need not be followed by a NUL. */
TD_API const char *td_record_string(const struct td_record *record, const struct td_field *field,
				    size_t *size);
/** The bytes of a field of any class, in the trace's byte order. */
TD_API const void *td_record_bytes(const struct td_record *record, const struct td_field *field,
				   size_t *size);
/** Store the first @room numbers of an array, or CPUs of a mask. Gives how many there are in all. */
TD_API size_t td_record_array(const struct td_record *record, const struct td_field *field, int64_t *numbers,
			      size_t room);
/** Store the first @room addresses of a stack, innermost first. Gives how many there are in all. */
TD_API size_t td_record_stack(const struct td_record *record, const struct td_field *field, uint64_t *frames,
			      size_t room);

/**
 * The message that trace_printk() recorded as a format and its arguments, in a bprint or bputs event. *@text
 * is the caller's to free(), and NULL for any other event.
 */
TD_API struct td_error *td_record_printk(const struct td_record *record, char **text);

/* Handlers. Either function of one may be NULL. */

struct td_handler {
	size_t size;
	/** Called by td_trace_dispatch(). Return false to stop there. */
	bool (*visit)(void *context, const struct td_record *record);
	/** Called by td_record_print(), in place of the usual text. */
	void (*print)(void *context, const struct td_record *record, FILE *out);
	void *context;
};

/**
 * Register a copy of @handler for the event that td_trace_event_id() finds, or fail with TD_E_NOT_FOUND. All
 * of an event's handlers visit it, in the order of registration, and the last that has a print function
 * prints it.
 */
TD_API struct td_error *td_trace_add_handler(struct td_trace *trace, const char *system, const char *name,
					     const struct td_handler *handler);
/** Take records from td_trace_next() to their handlers, until the end or until one stops it. */
TD_API struct td_error *td_trace_dispatch(struct td_trace *trace);
/**
 * Write a record's own fields as "name=value name=value", or trace_printk()'s message, without a newline.
 * Control characters, and bytes that are not UTF-8, are written as \xNN.
 */
TD_API struct td_error *td_record_print(const struct td_record *record, FILE *out);

#endif
