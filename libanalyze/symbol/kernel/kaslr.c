/* Working out how far a running kernel was moved from the addresses that it was linked at. */
#include "symbol/kernel/kernel_files.h"

#include <string.h>

enum {
	SMALLEST_SHIFT = 4096,
	STRINGS_TO_SEARCH = 16,
	STRINGS_TO_AGREE = 3,
	PERCENT_TO_AGREE = 95,
};

static uint64_t name_hash(const struct td_ksym *symbol)
{
	return td_hash_bytes(symbol->name, strlen(symbol->name));
}

TD_DEFINE_ORDER(compare_shifts, uint64_t, td_compare(*a, *b));

struct td_error *td_kaslr_from_symbols(const struct td_kallsyms *running, const struct td_kallsyms *linked,
				       uint64_t *shift)
{
	td_scoped(map) struct td_map by_name = { 0 };
	td_vec_each(symbol, &linked->symbols)
		if (symbol->type == 'T' || symbol->type == 'W')
			TD_TRY(td_map_put(&by_name, name_hash(symbol), symbol));
	td_scoped(vec) TD_VEC(uint64_t) shifts = { 0 };
	td_vec_each(symbol, &running->symbols) {
		const struct td_ksym *twin = symbol->module ? NULL : td_map_get(&by_name, name_hash(symbol));
		if (twin)
			TD_TRY(td_vec_push(&shifts, symbol->addr - twin->addr));
	}
	// A value that nearly all agree on is the median.
	td_vec_sort(&shifts, compare_shifts);
	*shift = shifts.count ? shifts.at[shifts.count / 2] : 0;
	size_t agree = 0;
	td_vec_each(other, &shifts)
		agree += *other == *shift;
	if (!agree || agree * 100 < shifts.count * PERCENT_TO_AGREE || *shift % SMALLEST_SHIFT)
		return td_error_new(TD_E_INVALID,
				    "not the kernel that was traced, whose functions lie elsewhere");
	return NULL;
}

/** The strings of modules are in no vmlinux, so they neither agree nor disagree. */
static bool strings_agree(const struct td_elf *vmlinux, const td_kernel_strings *strings, uint64_t shift)
{
	size_t within = 0, agree = 0;
	td_vec_each(string, strings) {
		size_t size = strlen(string->text) + 1;
		const uint8_t *bytes = td_elf_bytes(vmlinux, string->addr - shift, size);
		within += bytes != NULL;
		agree += bytes && !memcmp(bytes, string->text, size);
	}
	return agree >= STRINGS_TO_AGREE && agree * 100 >= within * PERCENT_TO_AGREE;
}

static bool search_string(const struct td_elf *vmlinux, const td_kernel_strings *strings,
			  const struct td_kernel_string *string, uint64_t *shift)
{
	size_t size = strlen(string->text) + 1;
	td_vec_each(segment, &vmlinux->segments) {
		// Only one place in each page can be the string's.
		for (uint64_t into = (string->addr - segment->p_vaddr) % SMALLEST_SHIFT;
		     into < td_min(segment->p_filesz, vmlinux->size); into += SMALLEST_SHIFT) {
			const uint8_t *bytes = td_elf_bytes(vmlinux, segment->p_vaddr + into, size);
			*shift = string->addr - (segment->p_vaddr + into);
			if (bytes && !memcmp(bytes, string->text, size) &&
			    strings_agree(vmlinux, strings, *shift))
				return true;
		}
	}
	return false;
}

bool td_kaslr_from_strings(const struct td_elf *vmlinux, const td_kernel_strings *strings, uint64_t *shift)
{
	for (size_t i = 0; i < strings->count; i += strings->count / STRINGS_TO_SEARCH + 1)
		if (strings->at[i].text[0] && search_string(vmlinux, strings, &strings->at[i], shift))
			return true;
	return false;
}

bool td_kaslr_contradicts(const struct td_kallsyms *names, const td_kernel_strings *strings)
{
	const struct td_ksym *start = td_kallsyms_named(names, "_stext"),
			     *end = td_kallsyms_named(names, "_end");
	if (!start || !end || strings->count < STRINGS_TO_AGREE)
		return false;
	td_vec_each(string, strings)
		if (string->addr >= start->addr && string->addr < end->addr)
			return false;
	return true;
}
