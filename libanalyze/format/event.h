/* What an event's fields mean, and reading them from a record with every length checked. */
#pragma once

#include "base/scope.h"
#include "base/value.h"

#include <td/trace.h>

#define TD_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* The bits of common_flags. */
enum {
	TD_FLAG_IRQS_OFF = 0x01,
	TD_FLAG_LAZY = 0x02,
	TD_FLAG_NEED_RESCHED = 0x04,
	TD_FLAG_HARDIRQ = 0x08,
	TD_FLAG_SOFTIRQ = 0x10,
	TD_FLAG_PREEMPT_RESCHED = 0x20,
	TD_FLAG_NMI = 0x40,
	TD_FLAG_BH_OFF = 0x80,
};

enum td_field_place {
	TD_PLACE_FIXED,
	TD_PLACE_TAIL, // from its offset to the end of the record
	TD_PLACE_DATA_LOC,
	TD_PLACE_REL_LOC,
};

struct td_field {
	const char *name;
	const char *declared_type;
	uint32_t offset, size; // in the record; for a dynamic field, of its locator
	enum td_field_class class;
	enum td_field_place place;
	uint8_t element_size; // 1, 2, 4 or 8: of a number, or of each one in an array, mask or stack
	uint8_t value_size; // the low bytes that count: below element_size for a narrowed syscall argument
	bool is_signed;
	bool big_endian;
	bool is_optional; // a text's lines may lack it: then the byte before it is 0
	// Most numbers are the top of 64 little-endian bits within the record. For the others, end is 0.
	struct {
		uint8_t shift;
		uint32_t end;
		uint64_t mask;
	} word;
};

/** Lives as long as its trace, and does not change once a record points at it. */
struct td_event_type {
	uint16_t id;
	const char *system, *name;
	const char *format; // NULL if the file has none for it
	const struct td_field *fields; // the common ones first
	size_t field_count, common_count;
	const struct td_field *flags, *preempt_count; // the common fields of these names, or NULL
	bool is_unknown; // an id that the file does not describe
	bool has_message; // bprint and bputs
	bool is_sample; // of a counter or a timer, which can fire within a switch and so name either thread
	bool lacks_cpu; // its records were made on unknown CPUs, and all say 0
};

enum td_gap_kind {
	TD_GAP_DROPPED,
	TD_GAP_OVERWRITTEN,
	TD_GAP_DAMAGED,
};

/** Events that one CPU's stream lacks. */
struct td_gap {
	enum td_gap_kind kind;
	int64_t start_ts, end_ts; // the records on either side; TD_UNKNOWN where there is none
	int64_t count; // or TD_UNKNOWN
};

struct td_string;

/** A record's stacks: arrays of uint64_t, innermost first, or NULL. Equal stacks have the same id. */
struct td_call_chain {
	const struct td_string *kernel, *user;
};

/** An event, or a gap: then type is NULL and data points at a struct td_gap. */
struct td_record {
	int64_t ts;
	const struct td_event_type *type;
	const uint8_t *data;
	uint32_t size;
	int32_t pid;
	uint32_t cpu; // below the trace's cpu_count
	uint32_t buffer; // below the trace's buffer count
	const struct td_call_chain *chain; // or NULL; lasts as long as the trace
};

/** An unsigned number of 1, 2, 4 or 8 bytes. */
static inline uint64_t td_load(const uint8_t *at, unsigned size, bool big_endian)
{
	bool swap = big_endian != TD_HOST_IS_BIG_ENDIAN;
	if (size == 8) {
		uint64_t number;
		memcpy(&number, at, sizeof(number));
		return swap ? __builtin_bswap64(number) : number;
	}
	if (size == 4) {
		uint32_t number;
		memcpy(&number, at, sizeof(number));
		return swap ? __builtin_bswap32(number) : number;
	}
	if (size == 2) {
		uint16_t number;
		memcpy(&number, at, sizeof(number));
		return swap ? __builtin_bswap16(number) : number;
	}
	return *at;
}

/** The number of @field's width and sign at @at, which the caller has checked. */
static inline int64_t td_field_element(const struct td_field *field, const uint8_t *at)
{
	unsigned unused = 64 - 8 * field->value_size;
	uint64_t high = td_load(at, field->element_size, field->big_endian) << unused;
	return field->is_signed ? (int64_t)high >> unused : (int64_t)(high >> unused);
}

/** Whether @record has a value for the number field @field. */
static inline bool td_field_has_number(const struct td_field *field, const struct td_record *record)
{
	return (uint64_t)field->offset + field->element_size <= record->size &&
	       (!field->is_optional || record->data[field->offset - 1]);
}

/** What td_field_number() does for any field. */
int64_t td_field_any_number(const struct td_field *field, const struct td_record *record, int64_t otherwise);

/** A number field's value, or @otherwise if @field is NULL or no number, or the record lacks it. */
static inline int64_t td_field_number(const struct td_field *field, const struct td_record *record,
				      int64_t otherwise)
{
	if (!field)
		return otherwise;
	if (td_unlikely(field->word.end - 1 >= record->size))
		return td_field_any_number(field, record, otherwise);
	int64_t word = (int64_t)td_load(record->data + field->word.end - 8, 8, false);
	return (int64_t)((uint64_t)(word >> field->word.shift) & field->word.mask);
}

struct td_bytes {
	const uint8_t *data; // NULL if the field is NULL, or does not lie within the record
	size_t size;
};

/** What td_field_bytes() does for any field. */
struct td_bytes td_field_any_bytes(const struct td_field *field, const struct td_record *record);

/** All the bytes of any field, following a locator. */
static inline struct td_bytes td_field_bytes(const struct td_field *field, const struct td_record *record)
{
	if (td_likely(field && field->place == TD_PLACE_FIXED &&
		      (uint64_t)field->offset + field->size <= record->size))
		return (struct td_bytes){ record->data + field->offset, field->size };
	return td_field_any_bytes(field, record);
}

/** A string's raw bytes, up to its NUL. */
static inline struct td_bytes td_field_string(const struct td_field *field, const struct td_record *record)
{
	struct td_bytes bytes = td_field_bytes(field, record);
	if (bytes.data)
		bytes.size = strnlen((const char *)bytes.data, bytes.size);
	return bytes;
}

/** A stack's frames, of element_size bytes each, without padding. */
struct td_bytes td_field_stack(const struct td_field *field, const struct td_record *record);
