/* What a database tells of addresses: the machine, kernel symbols, mappings and stacks. */
#pragma once

#include "model/model.h"

struct td_machine_row {
	int64_t long_size;
	const char *architecture, *host;
	bool is_perf; // its mappings are events, and not one snapshot for each process
	bool has_stored, kallsyms_hidden;
	int64_t recorded_at; // in ns since 1970: when the trace was last written, or its dated clock ended
	int64_t lowest_function, highest_function; // as SQL orders them
	const char *kernel_build_id, *kernel_anchor;
	int64_t kernel_anchor_addr;
};

struct td_error *td_model_machine(struct td_model *model, struct td_machine_row *machine);

struct td_kernel_function_row {
	int64_t addr, end_addr;
	const char *name, *module;
};

typedef TD_VEC(struct td_kernel_function_row) td_kernel_function_list;

/** Append the functions that overlap @first to @last, as SQL orders addresses. */
struct td_error *td_model_kernel_functions(struct td_model *model, int64_t first, int64_t last,
					   td_kernel_function_list *functions);
/** The address of the @index'th kernel symbol called @name, or TD_UNKNOWN. */
struct td_error *td_model_kernel_address(struct td_model *model, const char *name, int64_t index,
					 int64_t *addr);

struct td_address_row {
	int64_t addr;
	const char *text;
};

typedef TD_VEC(struct td_address_row) td_address_list;

/** Append the kernel's constant strings. */
struct td_error *td_model_kernel_strings(struct td_model *model, td_address_list *strings);
/** Append a stack's frames, innermost first. */
struct td_error *td_model_frames(struct td_model *model, int64_t stack_id, td_address_list *frames);
/** Append some of the addresses that the user stacks of @tgid return to between @from and @to. */
struct td_error *td_model_returns(struct td_model *model, int64_t tgid, int64_t from, int64_t to,
				  td_address_list *returns);
/** Append the ids of all user stacks, in place of addresses. */
struct td_error *td_model_user_stack_ids(struct td_model *model, td_address_list *ids);

struct td_mapping_row {
	int64_t tgid, start_addr, end_addr, file_offset, start_ts, end_ts;
	const char *path, *build_id;
};

typedef TD_VEC(struct td_mapping_row) td_mapping_list;

struct td_error *td_model_mappings(struct td_model *model, td_mapping_list *mappings);

/** An exec, or the start of a thread. */
struct td_image_row {
	int64_t ts;
	const char *name; // the program's path, or the name of a thread that had no exec
	bool new_process;
};

typedef TD_VEC(struct td_image_row) td_image_list;

struct td_error *td_model_images(struct td_model *model, int64_t pid, td_image_list *images);

struct td_lifetime_row {
	int64_t utid, parent_utid, pid, tgid; // the tgid is the pid where it is unknown
	int64_t start_ts; // or the end of the pid's previous thread
	int64_t exec_ts; // its first exec; where some may be missing, its first new name
};

typedef TD_VEC(struct td_lifetime_row) td_lifetime_list;

/** Append every thread, by utid. */
struct td_error *td_model_lifetimes(struct td_model *model, td_lifetime_list *lifetimes);
