/* What tdsym --store reads from a database and writes into it. */
#pragma once

#include "model/rows.h"

/** One function at an address; see td_symbol in schemas/addresses.sql. */
struct td_stored_frame_row {
	const char *function, *file, *symbol;
	int64_t line, elf_addr, offset;
};

typedef TD_VEC(struct td_stored_frame_row) td_stored_frame_list;

/** Append the functions at @addr, the outermost first. @tgid is 0 for the kernel. */
struct td_error *td_model_stored_frames(struct td_model *model, int64_t tgid, int64_t addr,
					td_stored_frame_list *frames);

/** A field of an event that holds a number or a stack. */
struct td_address_field_row {
	const char *table_name, *column_name, *name; // a NULL column stands for the stacks of event_stack
	bool is_stack;
};

typedef TD_VEC(struct td_address_field_row) td_address_field_list;

/** With @attached_stacks, each event's table is listed for its rows of event_stack too. */
struct td_error *td_model_address_fields(struct td_model *model, bool attached_stacks,
					 td_address_field_list *fields);

struct td_sighting_row {
	int64_t pid, addr, ts;
};

/**
 * Read each thread's first and last sight of each address in @field, with @base added, as td_sighting_rows.
 * A NULL @field gives those of the stacks of thread_state.
 */
struct td_error *td_model_read_sightings(struct td_reading *reading, struct td_model *model,
					 const struct td_address_field_row *field, int64_t base);

enum td_symbol_table {
	TD_TABLE_KERNEL_SYMBOL,
	TD_TABLE_MAPPING,
	TD_TABLE_SYMBOL,
	TD_TABLE_BLOCKED, // a stack's id and its blocked function, for td_symbol_writer_finish() to apply
	TD_SYMBOL_TABLES,
};

/** All its changes happen, or none: td_scoped(symbol_writer) struct td_symbol_writer writer = { 0 }; */
struct td_symbol_writer {
	sqlite3 *sqlite; // NULL once it has finished
	sqlite3_stmt *insert[TD_SYMBOL_TABLES], *forget;
};

struct td_error *td_symbol_writer_start(struct td_symbol_writer *writer, struct td_model *model);
/** Remove the kernel's symbols (for 0) or a process's maps, and what was stored by them. */
struct td_error *td_symbol_writer_clear(struct td_symbol_writer *writer, int64_t tgid);
/** Remove what was stored of one address. */
struct td_error *td_symbol_writer_forget(struct td_symbol_writer *writer, int64_t tgid, int64_t addr);
struct td_error *td_symbol_writer_add(struct td_symbol_writer *writer, enum td_symbol_table table,
				      const struct td_value *values, size_t count);
/** *@stored is how many addresses then have answers. */
struct td_error *td_symbol_writer_finish(struct td_symbol_writer *writer, int64_t *stored);
void td_drop_symbol_writer(struct td_symbol_writer *writer);

/** Read the distinct kernel stacks of thread_state as td_sighting_rows, with an id in place of the address.
 */
struct td_error *td_model_read_switch_stacks(struct td_reading *reading, struct td_model *model);
