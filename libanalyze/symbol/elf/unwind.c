/*
 * libdw reads a file's call frame information, and gives the rules for an address. They are applied here, and
 * not by libdwfl, which would open every library again for each process.
 */
#include "symbol/elf/unwind.h"

#include "base/text.h"
#include "base/times.h"
#include "symbol/elf/frame_rules.h"
#include "symbol/elf/mapped_file.h"
#include "symbol/elf/placement.h"

#include <sys/stat.h>

enum {
	DEEPEST_STACK = 1024,
	FILES_TO_NAME = 5,
};

static const struct td_anomaly missing_file = {
	"perf_unwind_files_missing",
	"Programs and libraries that were needed to unwind user stacks, and were missing or not the same",
};

/** A machine's registers: perf's number for each of DWARF's. */
struct machine {
	const char *prefix; // of uname -m
	bool is_narrow;
	uint8_t count, stack_pointer; // by DWARF's numbers
	uint8_t perf_pc;
	const uint8_t *perf_numbers; // NULL where they are the same
	uint64_t code_mask; // without a signature, or the mark of Thumb code
};

static const uint8_t x86_64_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
static const uint8_t i386_numbers[] = { 0, 2, 3, 1, 7, 6, 4, 5, 8 };

static const struct machine machines[] = {
	{ "x86_64", false, 17, 7, 8, x86_64_numbers, UINT64_MAX },
	{ "x86_64", true, 9, 4, 8, i386_numbers, UINT32_MAX },
	{ "i", true, 9, 4, 8, i386_numbers, UINT32_MAX },
	{ "aarch64", false, 32, 31, 32, NULL, (UINT64_C(1) << 48) - 1 },
	{ "aarch64", true, 15, 13, 32, NULL, UINT32_MAX - 1 },
	{ "arm", true, 16, 13, 15, NULL, UINT32_MAX - 1 },
	{ "riscv64", false, 32, 2, 0, NULL, UINT64_MAX },
};

struct file {
	struct td_elf elf, debug_file;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame;
	bool is_refused, sought_debug_frame;
	struct td_map rules; // a Dwarf_Frame by address
};

struct td_unwinder {
	struct td_symbol_options options;
	struct td_file_search search;
	const char *architecture;
	int64_t recorded_at;
	struct td_stats *stats;
	struct td_strings keys;
	struct td_map files; // by the id of the key
	unsigned warnings;
};

struct td_error *td_unwinder_new(const char *architecture, const char *sysroot, int trace_fd,
				 const struct td_observer *observer, struct td_stats *stats,
				 struct td_unwinder **unwinder)
{
	struct td_unwinder *made = TD_NEED(*unwinder = calloc(1, sizeof(*made)));
	struct stat status;
	*made = (struct td_unwinder){
		.options = { sizeof(made->options), sysroot },
		.search = { &made->options, observer },
		.architecture = architecture,
		.stats = stats,
		.recorded_at = fstat(trace_fd, &status) ? TD_UNKNOWN : td_timespec_ns(status.st_mtim),
	};
	return NULL;
}

void td_unwinder_free(struct td_unwinder *unwinder)
{
	if (!unwinder)
		return;
	td_map_each(slot, &unwinder->files) {
		struct file *file = slot->value;
		td_map_each(rule, &file->rules)
			free(rule->value);
		td_map_free(&file->rules);
		dwarf_cfi_end(file->eh_frame);
		dwarf_end(file->dwarf);
		td_elf_close(&file->debug_file);
		td_elf_close(&file->elf);
	}
	td_map_free(&unwinder->files);
	td_strings_free(&unwinder->keys);
	free(unwinder);
}

static struct td_error *give_up(struct td_unwinder *unwinder, struct file *file, const char *path,
				struct td_error *error)
{
	file->is_refused = true;
	td_stats_add(unwinder->stats, &missing_file, 1);
	if (++unwinder->warnings == FILES_TO_NAME + 1)
		td_warn(unwinder->search.observer, "user stacks end in more files that cannot be used");
	return td_warn_of_file(unwinder->warnings <= FILES_TO_NAME ? unwinder->search.observer : NULL, error,
			       path, "user stacks end there (see tdimport --sysroot)");
}

static struct td_error *get_file(struct td_unwinder *unwinder, const struct td_code *code, struct file **file)
{
	const char *identity[] = { code->path, code->build_id };
	const struct td_string *key = TD_NEED(td_strings_add(&unwinder->keys, identity, sizeof(identity)));
	bool is_known = td_map_get(&unwinder->files, key->id);
	*file = TD_NEED(td_arena_item(&unwinder->keys.arena, &unwinder->files, key->id, sizeof(**file)));
	if (is_known)
		return NULL;
	td_scoped(buf) struct td_buf stored = { 0 }, local = { 0 };
	td_text_store(&stored, code->path, strlen(code->path));
	TD_TRY(td_buf_check(&stored));
	const struct td_wanted_file wanted = { td_buf_text(&stored), code->build_id, unwinder->architecture,
					       unwinder->recorded_at };
	struct td_error *error = td_mapped_file_open(&unwinder->search, &wanted, &local, &(*file)->elf);
	if (!error) {
		(*file)->eh_frame = dwarf_getcfi_elf((*file)->elf.elf);
		return NULL;
	}
	return give_up(unwinder, *file, td_buf_text(&local), error);
}

/** Code that was built without unwind tables has its rules in .debug_frame. */
static Dwarf_CFI *debug_frame(struct td_unwinder *unwinder, struct file *file)
{
	if (!file->sought_debug_frame) {
		file->sought_debug_frame = true;
		if (!td_elf_section_named(&file->elf, ".debug_frame"))
			td_error_free(td_search_debug_file(&unwinder->search, &file->elf, &file->debug_file));
		const struct td_elf *holder = file->debug_file.elf ? &file->debug_file : &file->elf;
		if (td_elf_section_named(holder, ".debug_frame"))
			file->dwarf = dwarf_begin_elf(holder->elf, DWARF_C_READ, NULL);
	}
	return dwarf_getcfi(file->dwarf);
}

/** *@rules is NULL if nothing tells how to leave the function at @addr. */
static struct td_error *find_rules(struct td_unwinder *unwinder, const struct td_code *code, uint64_t addr,
				   Dwarf_Frame **rules)
{
	*rules = NULL;
	struct file *file = NULL;
	if (td_mapping_has_file(code->path, code->build_id))
		TD_TRY(get_file(unwinder, code, &file));
	if (!file || file->is_refused)
		return NULL;
	uint64_t bias;
	const struct td_mapping mapping = { code->start, code->end, (int64_t)code->file_offset,
					    .build_id = code->build_id };
	struct td_error *error = td_placement_of_code(&file->elf, &mapping, &bias);
	if (error)
		return give_up(unwinder, file, file->elf.path, error);
	*rules = td_map_get(&file->rules, addr - bias);
	if (*rules || (dwarf_cfi_addrframe(file->eh_frame, addr - bias, rules) &&
		       dwarf_cfi_addrframe(debug_frame(unwinder, file), addr - bias, rules)))
		return NULL;
	error = td_map_put(&file->rules, addr - bias, *rules);
	if (error)
		free(*rules);
	return error;
}

static const struct machine *find_machine(const char *architecture, const struct td_user_state *state)
{
	const uint64_t x86_64_mask = 0xff0fff; // tells the machine where a cut file does not
	const char *name = architecture ?: state->register_mask == x86_64_mask ? "x86_64" : "";
	for (const struct machine *machine = machines; machine < machines + td_countof(machines); machine++)
		if (machine->is_narrow == state->is_narrow && td_starts_with(name, machine->prefix))
			return machine;
	return NULL;
}

static bool read_register(const struct td_user_state *state, unsigned number, uint64_t *value)
{
	size_t at = 8 * (size_t)__builtin_popcountll(state->register_mask & ((UINT64_C(1) << number) - 1));
	if (!(state->register_mask >> number & 1) || at + 8 > state->registers.size)
		return false;
	*value = td_load(state->registers.data + at, 8, state->big_endian);
	return true;
}

struct td_error *td_unwind(struct td_unwinder *unwinder, const struct td_user_state *state,
			   td_addresses *frames)
{
	const struct machine *machine = find_machine(unwinder->architecture, state);
	if (!machine && !unwinder->warnings++)
		td_warn(unwinder->search.observer,
			"the saved stacks of this architecture cannot be unwound; record "
			"with --call-graph fp");
	struct td_frame_state frame = { .memory = state->stack,
					.word_size = state->is_narrow ? 4 : 8,
					.big_endian = state->big_endian };
	if (!machine || !read_register(state, machine->perf_pc, &frame.pc))
		return NULL;
	for (unsigned i = 0; i < machine->count; i++)
		if (read_register(state, machine->perf_numbers ? machine->perf_numbers[i] : i,
				  &frame.registers[i]))
			frame.known |= UINT64_C(1) << i;
	frame.memory_at = frame.registers[machine->stack_pointer];

	for (bool is_return = false; frame.pc && frames->count < DEEPEST_STACK;) {
		TD_TRY(td_vec_push(frames, frame.pc));
		struct td_code code;
		Dwarf_Frame *rules = NULL;
		if (state->find_code(state->context, frame.pc - is_return, &code))
			TD_TRY(find_rules(unwinder, &code, frame.pc - is_return, &rules));
		bool was_signal;
		if (!rules ||
		    !td_frame_step_out(&frame, rules, machine->count, machine->stack_pointer, &was_signal))
			break;
		frame.pc &= machine->code_mask;
		is_return = !was_signal;
	}
	return NULL;
}
