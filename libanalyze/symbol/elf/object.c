#include "symbol/elf/object.h"

#include "base/text.h"
#include "symbol/elf/demangle.h"

#include <string.h>

void td_object_close(struct td_object *object)
{
	td_dwarf_free(&object->debug);
	dwarf_end(object->shared);
	td_elf_close(&object->shared_file);
	td_elf_close(&object->debug_file);
	td_elf_close(&object->file);
	td_kallsyms_free(&object->functions);
	td_strings_free(&object->text);
	*object = (struct td_object){ 0 };
}

/** libdw passes over a section that it cannot unpack, and then lacks whatever was in it. */
static struct td_error *check_compression(const struct td_elf *file)
{
	GElf_Chdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getchdr(section, &header) && header.ch_type != ELFCOMPRESS_ZLIB &&
		    elf_compress(section, 0, 0) < 0)
			return td_error_new(
				TD_E_UNSUPPORTED,
				"this elfutils cannot unpack the DWARF of %s (zstd needs elfutils "
				"0.189, or objcopy --decompress-debug-sections)",
				basename(file->path));
	return NULL;
}

static struct td_error *begin_dwarf(const struct td_elf *file, Dwarf **dwarf)
{
	if (!file->elf)
		return NULL;
	TD_TRY(check_compression(file));
	*dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return NULL;
}

/** A stripped file may keep .debug_frame, which libdw takes for DWARF too. */
static bool describes_source(const struct td_elf *file)
{
	return td_elf_section_named(file, ".debug_info") || td_elf_section_named(file, ".zdebug_info");
}

static struct td_error *load_dwarf(struct td_object *object, const struct td_file_search *search)
{
	const struct td_elf *holder = describes_source(&object->file) ? &object->file : &object->debug_file;
	if (holder == &object->debug_file)
		TD_TRY(td_error_wrap(td_search_debug_file(search, &object->file, &object->debug_file),
				     "no debug file"));
	TD_TRY(begin_dwarf(holder, &object->debug.dwarf));
	if (!object->debug.dwarf)
		return NULL;
	// Left to itself, libdw would take any file of the shared one's name, from whichever build.
	struct td_error *error = td_error_wrap(td_search_shared_dwarf(search, holder, object->debug.dwarf,
								      &object->shared_file),
					       "no debug file")
					 ?: begin_dwarf(&object->shared_file, &object->shared);
	if (object->shared)
		dwarf_setalt(object->debug.dwarf, object->shared);
	else if (error)
		td_dwarf_free(&object->debug);
	return error;
}

static void warn_of_split(struct td_object *object, const struct td_file_search *search)
{
	if (object->warned_of_split || !object->debug.missing_split)
		return;
	object->warned_of_split = true;
	td_warn(search->observer,
		"%s: its split DWARF %s cannot be read (a .dwp file needs elfutils 0.191); inlined functions "
		"are unknown",
		object->file.path, object->debug.missing_split);
}

static struct td_error *keep_name(struct td_object *object, const char *name, const char **kept)
{
	td_scoped(free) char *demangled = td_demangle(name);
	*kept = demangled ?: name;
	return td_text_keep(&object->text, kept);
}

static struct td_error *keep_file(struct td_object *object, const struct td_source_frame *frame,
				  const char **kept)
{
	td_scoped(buf) struct td_buf path = { 0 };
	size_t length = frame->folder ? strlen(frame->folder) : 0;
	bool in_folder = length && !strncmp(frame->file, frame->folder, length) && frame->file[length] == '/';
	if (length && frame->file[0] != '/' && !in_folder)
		td_buf_printf(&path, "%s/", frame->folder);
	td_buf_puts(&path, frame->file);
	*kept = td_buf_text(&path);
	return td_buf_check(&path) ?: td_text_keep(&object->text, kept);
}

/** *@mangled tells whether the symbol is a C++ one. */
static struct td_error *find_symbol(struct td_object *object, uint64_t elf_addr, struct td_location *location,
				    bool *mangled)
{
	if (!object->functions.text.size) {
		bool in_debug_file =
			object->debug_file.elf && td_elf_section(&object->debug_file, SHT_SYMTAB);
		TD_TRY(td_elf_symbols(in_debug_file ? &object->debug_file : &object->file, false,
				      &object->functions));
	}
	const struct td_ksym *symbol = td_kallsyms_find(&object->functions, elf_addr);
	if (!symbol)
		return NULL;
	location->offset = elf_addr - symbol->addr;
	*mangled = td_is_mangled(symbol->name);
	return keep_name(object, symbol->name, &location->symbol);
}

/** Puts @frame inside of those that *@callers lists. A NULL @function is taken from the frame. */
static struct td_error *add_frame(struct td_object *object, const struct td_source_frame *frame,
				  const char *function, const struct td_caller **callers)
{
	struct td_caller *caller = TD_NEED(td_arena_alloc(&object->text.arena, sizeof(*caller)));
	*caller = (struct td_caller){ .function = function, .line = frame->line, .next = *callers };
	*callers = caller;
	if (!function && frame->function)
		TD_TRY(keep_name(object, frame->function, &caller->function));
	return frame->file ? keep_file(object, frame, &caller->file) : NULL;
}

struct td_error *td_object_describe(struct td_object *object, const struct td_file_search *search,
				    uint64_t elf_addr, struct td_location *location)
{
	if (!object->loaded) {
		object->loaded = true;
		TD_TRY(td_warn_of_file(search->observer, load_dwarf(object, search), object->file.path,
				       "source lines are unknown"));
	}
	bool named = location->symbol, mangled = false;
	if (!named)
		TD_TRY(find_symbol(object, elf_addr, location, &mangled));
	location->function = location->symbol;
	td_scoped(vec) td_source_frames frames = { 0 };
	TD_TRY(td_dwarf_frames(&object->debug, elf_addr, &frames));
	warn_of_split(object, search);
	const struct td_caller *inner = NULL;
	for (size_t i = frames.count; i--;) {
		// For a C++ function that is not exported, only the symbol has the scope and the parameters.
		const struct td_source_frame *frame = &frames.at[i];
		bool symbol_is_better = named || !frame->function || (mangled && !frame->is_linkage_name);
		TD_TRY(add_frame(object, frame, !inner && symbol_is_better ? location->symbol : NULL,
				 &inner));
	}
	if (inner) {
		location->function = inner->function;
		location->file = inner->file;
		location->line = inner->line;
		location->inlined_by = inner->next;
	}
	return NULL;
}
