#include "symbol/elf/dwarf.h"

#include "format/event.h"

#include <dwarf.h>

enum {
	DEEPEST_SCOPE = 256,
};

TD_DEFINE_ORDER(compare_ranges, struct td_die_range,
		td_compare(a->start, b->start) ?: td_compare(b->die.addr, a->die.addr));

/** File the addresses of @source under @die. */
static struct td_error *add_ranges(td_die_ranges *ranges, Dwarf_Die *source, const Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	// What the linker discarded is left at address 0 or 1.
	for (ptrdiff_t at = 0; (at = dwarf_ranges(source, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end)
			TD_TRY(td_vec_push(ranges, (struct td_die_range){ start, end, *die }));
	return NULL;
}

static Dwarf_Die *find_die(const td_die_ranges *ranges, uint64_t addr)
{
	size_t low = td_vec_bisect(range, ranges, range->start <= addr);
	return low && addr < ranges->at[low - 1].end ? &ranges->at[low - 1].die : NULL;
}

/** Not from .debug_aranges, which clang leaves out. */
static struct td_error *index_units(struct td_dwarf *debug)
{
	debug->indexed = true;
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(debug->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		if (die.addr)
			TD_TRY(add_ranges(&debug->units, &die, &die));
	td_vec_sort(&debug->units, compare_ranges);
	return NULL;
}

/** Functions also lie within namespaces, types and other functions. */
static struct td_error *index_functions(td_die_ranges *ranges, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die) != 0)
		return NULL;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			TD_TRY(add_ranges(ranges, &die, &die));
		TD_TRY(index_functions(ranges, &die, depth + 1));
	} while (dwarf_siblingof(&die, &die) == 0);
	return NULL;
}

/** libdw looks for what dwz -5 moved to a shared file in the referring file, and finds something else. */
static bool follow(Dwarf_Attribute *reference, Dwarf_Die *target)
{
	if (reference->form != DW_FORM_ref_sup4 && reference->form != DW_FORM_ref_sup8)
		return dwarf_formref_die(reference, target);
	Dwarf *dwarf = dwarf_cu_getdwarf(reference->cu), *shared = dwarf_getalt(dwarf);
	const char *identity = elf_getident(dwarf_getelf(dwarf), NULL);
	unsigned size = reference->form == DW_FORM_ref_sup4 ? 4 : 8;
	return shared && identity &&
	       dwarf_offdie(shared, td_load(reference->valp, size, identity[EI_DATA] == ELFDATA2MSB), target);
}

/** An attribute of @die, or of the declaration that it is an instance of. */
static const char *text_of(const Dwarf_Die *instance, unsigned name)
{
	Dwarf_Die die = *instance;
	Dwarf_Attribute attribute;
	for (unsigned step = 0; step < DEEPEST_SCOPE && !dwarf_hasattr(&die, name); step++) {
		Dwarf_Attribute *origin = dwarf_attr(&die, DW_AT_abstract_origin, &attribute)
						  ?: dwarf_attr(&die, DW_AT_specification, &attribute);
		if (!origin || !follow(origin, &die))
			return NULL;
	}
	return dwarf_formstring(dwarf_attr(&die, name, &attribute));
}

static struct td_error *find_function(struct td_dwarf *debug, Dwarf_Die *unit, uint64_t addr,
				      Dwarf_Die **function)
{
	td_die_ranges *ranges = td_map_get(&debug->functions, (uintptr_t)unit->addr);
	if (!ranges) {
		td_scoped(free) td_die_ranges *fresh = TD_NEED(calloc(1, sizeof(*fresh)));
		TD_TRY(td_map_put(&debug->functions, (uintptr_t)unit->addr, fresh));
		ranges = td_take(fresh);
		Dwarf_Die split = { 0 }; // in a .dwo file
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		if (!split.addr && !debug->missing_split)
			debug->missing_split =
				text_of(unit, DW_AT_dwo_name) ?: text_of(unit, DW_AT_GNU_dwo_name);
		TD_TRY(index_functions(ranges, split.addr ? &split : unit, 0));
		td_vec_sort(ranges, compare_ranges);
	}
	*function = find_die(ranges, addr);
	return NULL;
}

static void name_frame(struct td_source_frame *frame, Dwarf_Die *function)
{
	const char *linkage =
		text_of(function, DW_AT_linkage_name) ?: text_of(function, DW_AT_MIPS_linkage_name);
	frame->function = linkage ?: text_of(function, DW_AT_name);
	frame->is_linkage_name = linkage;
}

static void place_call(struct td_source_frame *frame, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) &&
	    dwarf_diecu(inlined, &unit, NULL, NULL) && !dwarf_getsrcfiles(&unit, &files, NULL))
		frame->file = dwarf_filesrc(files, file, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line))
		frame->line = line;
}

/** Find the outermost inlined call within @scope that holds @addr. */
static bool find_inlined(Dwarf_Die *scope, uint64_t addr, unsigned depth, Dwarf_Die *inlined)
{
	Dwarf_Die die;
	if (depth > DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
		return false;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, addr) > 0) {
			*inlined = die;
			return true;
		}
		if (tag == DW_TAG_lexical_block && find_inlined(&die, addr, depth + 1, inlined))
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

/** @innermost has the line of @addr itself. */
static struct td_error *add_frames(Dwarf_Die *scope, uint64_t addr, struct td_source_frame innermost,
				   unsigned depth, td_source_frames *frames)
{
	struct td_source_frame frame = innermost;
	Dwarf_Die inlined;
	if (find_inlined(scope, addr, depth, &inlined)) {
		TD_TRY(add_frames(&inlined, addr, innermost, depth + 1, frames));
		frame = (struct td_source_frame){ .folder = innermost.folder };
		place_call(&frame, &inlined);
	}
	name_frame(&frame, scope);
	return td_vec_push(frames, frame);
}

struct td_error *td_dwarf_frames(struct td_dwarf *debug, uint64_t addr, td_source_frames *frames)
{
	if (debug->dwarf && !debug->indexed)
		TD_TRY(index_units(debug));
	Dwarf_Die *unit = find_die(&debug->units, addr), *function = NULL;
	if (!unit)
		return NULL;
	struct td_source_frame frame = { .folder = text_of(unit, DW_AT_comp_dir) };
	Dwarf_Line *row = dwarf_getsrc_die(unit, addr);
	int line;
	if (row && !dwarf_lineno(row, &line)) {
		frame.file = dwarf_linesrc(row, NULL, NULL);
		frame.line = td_max(line, 0);
	}
	TD_TRY(find_function(debug, unit, addr, &function));
	return function ? add_frames(function, addr, frame, 0, frames) : td_vec_push(frames, frame);
}

void td_dwarf_free(struct td_dwarf *debug)
{
	td_map_each(slot, &debug->functions) {
		td_vec_free((td_die_ranges *)slot->value);
		free(slot->value);
	}
	td_map_free(&debug->functions);
	td_vec_free(&debug->units);
	dwarf_end(debug->dwarf);
	*debug = (struct td_dwarf){ 0 };
}
