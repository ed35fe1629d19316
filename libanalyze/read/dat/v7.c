/*
 * Version 7: sections, which a chain of options sections points at. A buffer's CPU table comes after its
 * data, so a file that was cut has none. Sections also lie back to back, which is the other way to find them.
 */
#include "read/dat/dat.h"

#include <inttypes.h>

enum {
	FLAG_COMPRESSED = 1,
	MAX_SECTIONS = 4096,
};

struct section {
	unsigned id;
	bool is_compressed;
	uint64_t start, size; // of its content, as stated
};

/* The options sections that have been read. */
struct chain {
	TD_VEC(uint64_t) offsets;
	bool is_whole;
	uint64_t sound_until; // the last one's offset if nothing is damaged, otherwise 0
};

static struct td_error *read_section_header(const struct td_dat *dat, uint64_t offset, const char *what,
					    struct section *section)
{
	td_scoped(cursor) struct td_cursor header = td_dat_cursor(dat, offset, what);
	section->id = td_cursor_number(&header, 2);
	section->is_compressed = (td_cursor_number(&header, 2) & FLAG_COMPRESSED) && dat->codec.compression;
	td_cursor_skip(&header, 4); // its description
	section->size = td_cursor_number(&header, 8);
	section->start = header.at;
	return td_cursor_check(&header);
}

static bool is_cut(const struct td_dat *dat, struct section section)
{
	return section.size > dat->size - section.start;
}

static uint64_t end_of(const struct td_dat *dat, struct section section)
{
	return is_cut(dat, section) ? dat->size : section.start + section.size;
}

/* Replace @content, which is on a compressed block, by a cursor on its plain bytes. */
static struct td_error *unpack_section(const struct td_dat *dat, struct td_cursor *content)
{
	struct td_packed_block block = { .offset = content->at, .packed_size = td_cursor_number(content, 4) };
	block.plain_size = td_cursor_number(content, 4);
	TD_TRY(td_cursor_check(content));
	if (block.plain_size > TD_MAX_SECTION_SIZE)
		return td_error_new(TD_E_CORRUPT, "the size of %s is over the limit of %d MiB", content->what,
				    TD_MAX_SECTION_SIZE >> 20);
	td_scoped(buf) struct td_buf plain = { 0 };
	td_scoped(codec) struct td_codec codec = { dat->codec.compression };
	if (!td_buf_reserve(&plain, block.plain_size))
		return td_error_nomem();
	size_t got;
	TD_TRY(td_codec_unpack(&codec, dat->fd, block, content->end, plain.data, &got));
	if (got < block.plain_size)
		return td_error_new(TD_E_CORRUPT, "%s cannot be unpacked", content->what);
	td_cursor_free(content);
	*content = td_cursor_in_memory((struct td_bytes){ (const uint8_t *)plain.data, got }, dat->big_endian,
				       content->what);
	content->owned.data = td_take(plain.data);
	return NULL;
}

struct td_error *td_dat_find_section(const struct td_dat *dat, enum td_dat_id id, uint64_t offset,
				     struct td_cursor *content, bool *is_compressed)
{
	const char *what = td_dat_block_name(id);
	struct section section;
	TD_TRY(read_section_header(dat, offset, what, &section));
	if (section.id != id)
		return td_error_new(TD_E_CORRUPT, "byte %" PRIu64 " is not the start of %s", offset, what);
	*content = td_cursor_in_file(dat->fd, section.start, end_of(dat, section), dat->big_endian, what);
	*is_compressed = section.is_compressed;
	return NULL;
}

struct td_error *td_dat_open_section(const struct td_dat *dat, enum td_dat_id id, uint64_t offset,
				     struct td_cursor *content)
{
	bool is_compressed = false;
	TD_TRY(td_dat_find_section(dat, id, offset, content, &is_compressed));
	return is_compressed ? unpack_section(dat, content) : NULL;
}

static bool has_read(const struct chain *chain, uint64_t offset)
{
	td_vec_each(read, &chain->offsets)
		if (*read == offset)
			return true;
	return false;
}

/* Zeros where the next option should be may have begun within the one before. */
static bool continues_in_zeros(const struct td_cursor *options)
{
	static const uint8_t zeros[2 + 4];
	return td_cursor_left(options) >= sizeof(zeros) &&
	       memcmp(options->window.data + options->at, zeros, sizeof(zeros)) == 0;
}

static struct td_error *read_option_list(struct td_dat *dat, struct td_bytes list, uint64_t *next)
{
	td_scoped(cursor) struct td_cursor options =
		td_cursor_in_memory(list, dat->big_endian, td_dat_block_name(TD_DAT_OPTIONS));
	for (;;) {
		unsigned id = td_cursor_number(&options, 2);
		struct td_bytes payload = td_cursor_sized(&options, 4);
		TD_TRY(td_cursor_check(&options));
		if (id == TD_DAT_OPTIONS ? payload.size < 8 : continues_in_zeros(&options))
			return td_error_new(TD_E_CORRUPT, "a list of options has no end");
		if (id == TD_DAT_OPTIONS) {
			*next = td_load(payload.data, 8, dat->big_endian);
			return NULL;
		}
		TD_TRY(td_dat_read_option(dat, id, payload));
	}
}

static struct td_error *read_options(struct td_dat *dat, struct chain *chain, uint64_t offset, uint64_t *next)
{
	if (chain->offsets.count == MAX_SECTIONS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d options sections", MAX_SECTIONS);
	TD_TRY(td_vec_push(&chain->offsets, offset));
	td_scoped(cursor) struct td_cursor section = { 0 };
	TD_TRY(td_dat_open_section(dat, TD_DAT_OPTIONS, offset, &section));
	struct td_bytes list =
		td_cursor_take(&section, td_min(td_cursor_left(&section), TD_MAX_SECTION_SIZE));
	TD_TRY(td_cursor_check(&section) ?: td_dat_count_unpacked(dat, list.size));
	return read_option_list(dat, list, next);
}

static struct td_error *follow_chain(struct td_dat *dat, struct chain *chain, uint64_t offset)
{
	if (!offset)
		return td_error_new(TD_E_CORRUPT, "the recorder did not finish the file");
	while (offset) {
		if (offset >= dat->size)
			return td_error_new(TD_E_CORRUPT, "the file is cut short at byte %" PRIu64,
					    dat->size);
		if (has_read(chain, offset))
			return td_error_new(TD_E_CORRUPT, "the options sections form a loop");
		TD_TRY(read_options(dat, chain, offset, &offset));
	}
	chain->is_whole = true;
	return NULL;
}

/*
 * Call @visit for the sections that lie back to back from @offset. Something else than a section ends the
 * walk quietly: either the chain of options has told of the damage, or nothing is missing.
 */
static struct td_error *walk_sections(struct td_dat *dat, struct chain *chain, uint64_t offset,
				      struct td_error *(*visit)(struct td_dat *, struct chain *,
								uint64_t offset, struct section))
{
	for (unsigned count = 0; offset < dat->size && count < MAX_SECTIONS; count++) {
		struct section section;
		struct td_error *error = read_section_header(dat, offset, "its last section", &section);
		if (error)
			return td_damage_absorb(&dat->trace->damage, error);
		if (offset < chain->sound_until && (!section.size || is_cut(dat, section)))
			break;
		// A data section's size is filled in last.
		if (section.id == TD_DAT_BUFFER && !section.size)
			section.size = dat->size - section.start;
		if (section.id >= TD_DAT_ID_COUNT || !section.size)
			break;
		if (is_cut(dat, section))
			TD_TRY(td_damage_note(&dat->trace->damage, "the file is cut short at byte %" PRIu64,
					      dat->size));
		TD_TRY(visit(dat, chain, offset, section));
		offset = end_of(dat, section);
	}
	return NULL;
}

static struct td_error *find_metadata(struct td_dat *dat, struct chain *chain, uint64_t offset,
				      struct section section)
{
	uint64_t next;
	if (section.id == TD_DAT_OPTIONS && !has_read(chain, offset))
		return td_damage_absorb(&dat->trace->damage, read_options(dat, chain, offset, &next));
	if (section.id >= TD_DAT_HEADERS && !dat->blocks[section.id])
		dat->blocks[section.id] = offset;
	return NULL;
}

static struct td_error *find_data(struct td_dat *dat, struct chain *chain, uint64_t offset,
				  struct section section)
{
	if (section.id != TD_DAT_BUFFER)
		return NULL;
	td_vec_each(buffer, &dat->buffers)
		if (buffer->is_located && buffer->offset == offset)
			return NULL;
	td_vec_each(extent, &dat->extents)
		if (extent->offset >= section.start && extent->offset < end_of(dat, section))
			return NULL;
	size_t known = dat->extents.count;
	TD_TRY(td_dat_recover_section(dat, section.start, end_of(dat, section), section.is_compressed));
	chain->is_whole &= dat->extents.count == known;
	return NULL;
}

static struct td_error *read_block(struct td_dat *dat, enum td_dat_id id)
{
	td_scoped(cursor) struct td_cursor block = { 0 };
	TD_TRY(td_dat_open_section(dat, id, dat->blocks[id], &block));
	return td_dat_read_block(dat, id, &block);
}

static struct td_error *read_blocks(struct td_dat *dat)
{
	for (enum td_dat_id id = TD_DAT_HEADERS; id <= TD_DAT_CMDLINES; id++)
		if (dat->blocks[id] && id != TD_DAT_KALLSYMS)
			TD_TRY(td_damage_absorb(&dat->trace->damage, read_block(dat, id)));
	return NULL;
}

/* A buffer is compressed like the file, unless its section says that it is not. */
static void read_data_header(const struct td_dat *dat, struct td_dat_buffer *buffer)
{
	struct section section;
	td_scoped(error) struct td_error *error = read_section_header(dat, buffer->offset, "", &section);
	bool is_found = !error && section.id == TD_DAT_BUFFER;
	buffer->is_compressed = is_found ? section.is_compressed : dat->codec.compression;
	if (is_found)
		buffer->data = (struct td_dat_range){ section.start, end_of(dat, section) };
}

static struct td_error *read_compression(struct td_dat *dat, struct td_cursor *file)
{
	static const char *const names[] = {
		[TD_COMPRESSION_NONE] = "none",
		[TD_COMPRESSION_ZSTD] = "zstd",
		[TD_COMPRESSION_ZLIB] = "zlib",
	};
	const char *name = td_cursor_string(file);
	TD_TRY(td_cursor_check(file));
	for (size_t i = 0; i < td_countof(names); i++) {
		if (strcmp(name, names[i]) == 0) {
			dat->codec.compression = i;
			dat->trace->info.compression = names[i];
			td_cursor_string(file); // the compressor's version
			return NULL;
		}
	}
	return td_error_new(
		TD_E_UNSUPPORTED,
		"compression \"%.20s\" is not supported; try \"trace-cmd convert --compression zstd\"", name);
}

/* Zeros at the end explain a broken chain best. They would unpack to garbage, so they count as cut off. */
static struct td_error *note_broken_chain(struct td_dat *dat, struct td_error *fault)
{
	td_scoped(error) struct td_error *error = fault;
	uint64_t whole_size = dat->size;
	if (error && td_error_code(error) == TD_E_CORRUPT && dat->codec.compression)
		TD_TRY(td_dat_trim_zeros(dat));
	if (whole_size - dat->size < dat->trace->info.page_size)
		return td_damage_absorb(&dat->trace->damage, td_take(error));
	return td_damage_note(&dat->trace->damage, "its last %" PRIu64 " bytes are zeros",
			      whole_size - dat->size);
}

/* Only the kernel's counts tell that from the file of a trace without events. */
static bool lacks_all_data(const struct td_dat *dat)
{
	bool had_events = false;
	td_vec_each(buffer, &dat->buffers) {
		if (buffer->is_located)
			return false;
		td_vec_each(cpu, &buffer->cpus)
			had_events |= !cpu->is_empty;
	}
	return had_events;
}

static struct td_error *read_sections(struct td_dat *dat, struct chain *chain, uint64_t first_section,
				      uint64_t first_options)
{
	TD_TRY(note_broken_chain(dat, follow_chain(dat, chain, first_options)));
	// Data may follow even a whole chain, if the recorder died before it linked the next options.
	if (chain->offsets.count && !td_trace_damage(dat->trace))
		chain->sound_until = chain->offsets.at[chain->offsets.count - 1];
	uint64_t start = chain->sound_until ?: first_section;
	TD_TRY(walk_sections(dat, chain, start, find_metadata));
	if (td_dat_holds_text(dat))
		return NULL;
	td_vec_each(buffer, &dat->buffers)
		read_data_header(dat, buffer);
	TD_TRY(td_dat_recover_unlisted(dat));
	if (chain->sound_until) // a damaged option may have pointed at data
		TD_TRY(walk_sections(dat, chain, first_section, find_data));
	TD_TRY(walk_sections(dat, chain, start, find_data));
	if (lacks_all_data(dat) && !td_trace_damage(dat->trace))
		return td_error_new(TD_E_CORRUPT,
				    "the recorder stopped before it wrote the events that it counted; "
				    "\"trace-cmd restore\" can join any .cpuN files that it left");
	for (size_t i = 0; i < dat->buffers.count && !chain->is_whole; i++)
		if (!dat->buffers.at[i].is_located)
			TD_TRY(td_dat_mark_missing(dat, i, 0));
	return read_blocks(dat);
}

struct td_error *td_dat_read_v7(struct td_dat *dat, struct td_cursor *file)
{
	TD_TRY(read_compression(dat, file));
	uint64_t first_options = td_cursor_number(file, 8);
	TD_TRY(td_cursor_check(file));
	struct chain chain = { 0 };
	struct td_error *error = read_sections(dat, &chain, file->at, first_options);
	td_vec_free(&chain.offsets);
	return error;
}
