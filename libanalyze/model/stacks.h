/* The rows that flame graphs and rankings of addresses are made from. td_reading_next() gives each. */
#pragma once

#include "model/database/selection.h"
#include "model/rows.h"

/** Which kinds of stack a database has. */
struct td_stack_supply {
	bool has_calls, has_samples, has_event_stacks, has_switch_stacks;
};

struct td_error *td_model_stack_supply(struct td_model *model, struct td_stack_supply *supply);

struct td_call_row {
	int64_t utid, ts, dur, self_dur, depth, cpu;
	const char *name;
	bool is_cut;
};

/** The function_graph calls in the time and buffer of @scope, callers first. */
struct td_error *td_model_read_calls(struct td_reading *reading, struct td_model *model,
				     const struct td_scope *scope);

/** An event, a sample or a thread's state, with what it has of these. */
struct td_stacked_row {
	int64_t ts, dur, utid, pid, cpu, addr, user_stack_id, kernel_stack_id;
	const char *comm, *state;
	bool is_cut;
};

/** Every state in the buffer of @scope, by thread and then by time. */
struct td_error *td_model_read_stacked_states(struct td_reading *reading, struct td_model *model,
					      const struct td_scope *scope);

struct td_stacked_type {
	const char *name, *table_name;
	bool is_sample; // perf sampled it, and it is no tracepoint
	bool has_ip;
	bool is_rare; // it has fewer rows than event_stack
};

typedef TD_VEC(struct td_stacked_type) td_stacked_types;

/** Append every kind of event that has a table. */
struct td_error *td_model_stacked_types(struct td_model *model, td_stacked_types *types);
/** The events of @type in @scope that have a stack. Of samples, those with none too, and each with its ip. */
struct td_error *td_model_read_stacked_events(struct td_reading *reading, struct td_model *model,
					      const struct td_stacked_type *type,
					      const struct td_scope *scope);

/** Append the column of @table that holds the number @field; if it has none, append those it has to @others.
 */
struct td_error *td_model_number_column(struct td_model *model, const char *table, const char *field,
					struct td_buf *column, struct td_buf *others);
/** The addresses in @column of an event's @table, each with its time and pid. */
struct td_error *td_model_read_addresses(struct td_reading *reading, struct td_model *model,
					 const char *table, const char *column, const struct td_scope *scope);

/** The samples of time or of cycles that were taken of @utid from @from until before @to. */
struct td_error *td_model_read_thread_samples(struct td_reading *reading, struct td_model *model,
					      int64_t utid, int64_t from, int64_t to);
