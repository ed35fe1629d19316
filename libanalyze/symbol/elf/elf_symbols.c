/* An ELF symbol table, written as nm would, so that one parser settles aliases and extents for all. */
#include "symbol/elf/elf_file.h"

#include <inttypes.h>
#include <string.h>

struct listing {
	const struct td_elf *file;
	GElf_Shdr header; // of the symbol table
	bool everything;
	struct td_buf *text;
};

static char letter_of(const GElf_Sym *symbol, const GElf_Shdr *section)
{
	bool code = section->sh_flags & SHF_EXECINSTR && GELF_ST_TYPE(symbol->st_info) != STT_OBJECT;
	const char *letters = code ? "tTW" : section->sh_flags & SHF_WRITE ? "dDV" : "rRV";
	unsigned binding = GELF_ST_BIND(symbol->st_info);
	return letters[binding == STB_LOCAL ? 0 : binding == STB_WEAK ? 2 : 1];
}

static void list_symbol(const struct listing *listing, const GElf_Sym *symbol)
{
	Elf *elf = listing->file->elf;
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	if (!function && !(listing->everything && (type == STT_OBJECT || type == STT_NOTYPE)))
		return;
	const char *name = elf_strptr(elf, listing->header.sh_link, symbol->st_name);
	GElf_Shdr section;
	if (!name || strchr(name, '\n') || symbol->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) || !section.sh_addr)
		return;
	bool thumb_bit = function && listing->file->header.e_machine == EM_ARM;
	uint64_t addr = symbol->st_value & ~(uint64_t)thumb_bit, size = symbol->st_size;
	// A symbol with no size reaches to the next, but the next may be missing from a stripped file.
	if (!size && listing->header.sh_type != SHT_SYMTAB)
		return;
	if (!size && addr - section.sh_addr < section.sh_size)
		size = section.sh_addr + section.sh_size - addr;
	td_buf_printf(listing->text, "%" PRIx64 " %02" PRIx64 " %c %.*s\n", addr, size,
		      letter_of(symbol, &section), (int)strcspn(name, "@"), name);
}

struct td_error *td_elf_symbols(const struct td_elf *file, bool everything, struct td_kallsyms *table)
{
	struct listing listing = { .file = file, .everything = everything, .text = &table->text };
	Elf_Scn *section = td_elf_section(file, SHT_SYMTAB) ?: td_elf_section(file, SHT_DYNSYM);
	if (!section || !gelf_getshdr(section, &listing.header))
		return NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	// The first name of an address is the one that is shown.
	static const unsigned bindings[] = { STB_GLOBAL, STB_WEAK, STB_LOCAL };
	for (size_t pass = 0; data && pass < td_countof(bindings); pass++) {
		GElf_Sym symbol;
		for (int i = 1; gelf_getsym(data, i, &symbol); i++)
			if (GELF_ST_BIND(symbol.st_info) == bindings[pass])
				list_symbol(&listing, &symbol);
	}
	return td_kallsyms_parse(table);
}
