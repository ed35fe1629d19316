#include "symbol/elf/placement.h"

enum {
	SMALLEST_PAGE = 4096,
	LARGEST_PAGE = 65536,
	RETURNS_TO_JUDGE = 3,
	FUNCTION_ALIGNMENT = 16,
	LONGEST_CALL = 7,
};

/** One way that a file may have been loaded. */
struct layout {
	const struct td_elf *file;
	const td_mappings *maps;
	const struct td_mapping *mapping; // the one that is asked about
	uint64_t page_size, bias;
	bool code_only; // the maps were cut down to their lines of code
};

static uint64_t page_down(const struct layout *layout, uint64_t addr)
{
	return addr & ~(layout->page_size - 1);
}

static uint64_t start_of(const struct layout *layout, const GElf_Phdr *segment)
{
	return layout->bias + page_down(layout, segment->p_vaddr);
}

static uint64_t end_of(const struct layout *layout, const GElf_Phdr *segment)
{
	return layout->bias + page_down(layout, segment->p_vaddr + segment->p_filesz + layout->page_size - 1);
}

static bool same_file(const struct td_mapping *a, const struct td_mapping *b)
{
	return a->start_ts == b->start_ts && !strcmp(a->path, b->path);
}

static const struct td_mapping *starting_at(const struct layout *layout, uint64_t addr)
{
	td_vec_each(other, layout->maps)
		if (other->start == addr && same_file(other, layout->mapping))
			return other;
	return NULL;
}

static bool ends_at(const struct layout *layout, uint64_t addr)
{
	td_vec_each(other, layout->maps)
		if (other->end == addr && same_file(other, layout->mapping))
			return true;
	return false;
}

/** Other segments may be split or merged, but code differs from its neighbours in permissions. */
static bool code_fits(const struct layout *layout)
{
	td_vec_each(segment, &layout->file->segments) {
		if (!(segment->p_flags & PF_X))
			continue;
		const struct td_mapping *first = starting_at(layout, start_of(layout, segment));
		if (!first || !ends_at(layout, end_of(layout, segment)))
			return false;
		if (first->file_offset != TD_UNKNOWN &&
		    (uint64_t)first->file_offset != page_down(layout, segment->p_offset))
			return false;
	}
	return true;
}

static bool edges_fit(const struct layout *layout)
{
	const GElf_Phdr *first = layout->file->segments.at, *last = first + layout->file->segments.count - 1;
	uint64_t start = start_of(layout, first), end = end_of(layout, last);
	const struct td_mapping *mapping = layout->mapping;
	if (mapping->start < start || mapping->end > end)
		return false;
	if (layout->code_only)
		return !ends_at(layout, mapping->start) && !starting_at(layout, mapping->end);
	bool whole = starting_at(layout, start) && ends_at(layout, end);
	return whole &&
	       (mapping->file_offset != TD_UNKNOWN || (!ends_at(layout, start) && !starting_at(layout, end)));
}

static const GElf_Phdr *first_code(const struct td_elf *file)
{
	td_vec_each(segment, &file->segments)
		if (segment->p_flags & PF_X)
			return segment;
	return NULL;
}

/** The maps tell neither the size of a page nor which of them is the code, so try each. */
static bool find_layout(struct layout *layout, const GElf_Phdr *code)
{
	bool can_move = layout->file->header.e_type == ET_DYN;
	for (layout->page_size = SMALLEST_PAGE; layout->page_size <= LARGEST_PAGE; layout->page_size *= 2) {
		td_vec_each(other, layout->maps) {
			layout->bias = other->start - page_down(layout, code->p_vaddr);
			if ((can_move || !layout->bias) && same_file(other, layout->mapping) &&
			    (!layout->code_only || other == layout->mapping) && code_fits(layout) &&
			    edges_fit(layout))
				return true;
		}
	}
	return false;
}

struct td_error *td_placement_bias(const struct td_elf *file, const td_mappings *maps,
				   const struct td_mapping *mapping, uint64_t *bias)
{
	const GElf_Phdr *code = first_code(file);
	if (!code)
		return td_error_new(TD_E_UNSUPPORTED, "it has no code (a debug file goes in --debug-dir)");
	// Try the whole file first: where segments share a page of it, each alone looks like the code.
	struct layout layout = { .file = file, .maps = maps, .mapping = mapping };
	bool found = find_layout(&layout, code);
	layout.code_only = true;
	if (!found && (mapping->file_offset == TD_UNKNOWN || !find_layout(&layout, code)))
		return td_error_new(TD_E_INVALID,
				    "not the file that was traced: its segments do not fit the mapping");
	*bias = layout.bias;
	return NULL;
}

/** The loader maps a library's first segment over the whole of its span, and then the others over that. */
static bool has_size_of(const struct layout *layout, const GElf_Phdr *segment)
{
	const struct td_mapping *mapping = layout->mapping;
	return mapping->start == start_of(layout, segment) &&
	       (mapping->end == end_of(layout, segment) ||
		(mapping->end > end_of(layout, segment) && segment == layout->file->segments.at));
}

struct td_error *td_placement_of_code(const struct td_elf *file, const struct td_mapping *mapping,
				      uint64_t *bias)
{
	uint64_t offset = mapping->file_offset, size = mapping->end - mapping->start;
	td_vec_each(segment, &file->segments) {
		if (!(segment->p_flags & PF_X) || offset >= segment->p_offset + segment->p_filesz ||
		    (segment->p_offset > offset && segment->p_offset - offset >= size))
			continue;
		*bias = mapping->start - offset + segment->p_offset - segment->p_vaddr;
		struct layout layout = { file, .mapping = mapping, .bias = *bias };
		for (layout.page_size = SMALLEST_PAGE; layout.page_size <= LARGEST_PAGE;
		     layout.page_size *= 2)
			if (mapping->build_id || has_size_of(&layout, segment))
				return NULL;
	}
	return td_error_new(TD_E_INVALID,
			    "not the file that was traced: its segments do not fit the mapping");
}

static bool ends_in_x86_call(const uint8_t *end)
{
	if (end[-5] == 0xe8)
		return true;
	for (int length = 2; length <= LONGEST_CALL; length++) // through a register or memory: ff /2
		if (end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10)
			return true;
	return false;
}

static bool ends_in_arm64_call(const uint8_t *end)
{
	bool bl = (end[-1] & 0xfc) == 0x94, blr = (end[-1] & 0xfe) == 0xd6 && end[-2] == 0x3f;
	return bl || blr;
}

static bool in_code_page(const struct td_elf *file, uint64_t addr)
{
	td_vec_each(segment, &file->segments)
		if (segment->p_flags & PF_X && addr >= segment->p_vaddr &&
		    addr <= ((segment->p_vaddr + segment->p_filesz - 1) | (SMALLEST_PAGE - 1)))
			return true;
	return false;
}

struct td_error *td_placement_check_calls(const struct td_elf *file, uint64_t bias,
					  const td_address_list *returns, bool *is_confirmed)
{
	*is_confirmed = false;
	uint16_t machine = file->header.e_machine;
	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return NULL;
	size_t calls = 0, others = 0;
	td_vec_each(each, returns) {
		uint64_t addr = each->addr - bias;
		const uint8_t *before = td_elf_bytes(file, addr - LONGEST_CALL, LONGEST_CALL);
		uint64_t flags = before ? td_elf_section_flags(file, addr - 1) : 0;
		// Unwinding through code with no frame pointer picks up pointers to data and to functions.
		if (flags ? !(flags & SHF_EXECINSTR) : !in_code_page(file, addr))
			continue;
		if (before &&
		    (machine == EM_AARCH64 ? ends_in_arm64_call : ends_in_x86_call)(before + LONGEST_CALL))
			calls++;
		else if (addr % FUNCTION_ALIGNMENT)
			others++;
	}
	*is_confirmed = calls >= RETURNS_TO_JUDGE && !others;
	if (others >= RETURNS_TO_JUDGE && others > calls)
		return td_error_new(
			TD_E_INVALID,
			"not the file that was traced: it has no calls where the trace's stacks return to");
	return NULL;
}
