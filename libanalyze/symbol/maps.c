#include "symbol/maps.h"

#include "base/decode.h"
#include "base/text.h"
#include "format/task_state.h"
#include "symbol/hex.h"

enum {
	LARGEST_MAPS = 1 << 28,
};

#define BLANKS " \t"

static const char *skip_word(const char *at)
{
	at += strcspn(at, BLANKS);
	return at + strspn(at, BLANKS);
}

/** "start-end perms offset device inode path". The path is empty for anonymous memory. */
static bool parse_line(const char *at, struct td_mapping *mapping)
{
	at += strspn(at, BLANKS);
	if (!td_hex_read(&at, &mapping->start) || *at++ != '-' || !td_hex_read(&at, &mapping->end) ||
	    mapping->start >= mapping->end)
		return false;
	at += strspn(at, BLANKS);
	if (strspn(at, "rwxsp-") != 4)
		return false;
	at = skip_word(at);
	uint64_t offset;
	if (!td_hex_read(&at, &offset))
		return false;
	mapping->file_offset = (int64_t)offset;
	mapping->path = skip_word(skip_word(at + strspn(at, BLANKS)));
	return true;
}

struct td_error *td_maps_parse(const char *text, size_t size, struct td_arena *arena, td_mappings *maps)
{
	td_scoped(buf) struct td_buf stored = { 0 };
	td_text_store(&stored, text, size);
	TD_TRY(td_buf_check(&stored));
	for (char *rest = stored.data, *line; (line = strsep(&rest, "\r\n"));) {
		struct td_mapping mapping = { .start_ts = TD_UNKNOWN, .end_ts = TD_UNKNOWN };
		if (!parse_line(line, &mapping) || !mapping.path[0])
			continue;
		size_t length = strlen(mapping.path);
		while (strchr(BLANKS, mapping.path[length - 1]))
			length--;
		mapping.path = TD_NEED(td_arena_copy(arena, mapping.path, length));
		TD_TRY(td_vec_push(maps, mapping));
	}
	return NULL;
}

struct td_error *td_maps_read(const char *option, struct td_arena *arena, int32_t *pid, td_mappings *maps)
{
	char *path;
	long long number = strtoll(option, &path, 10);
	if (number <= 0 || number > INT32_MAX || *path++ != '=' || !*path)
		return td_error_new(TD_E_INVALID, "--maps takes PID=FILE, not \"%s\"", option);
	*pid = (int32_t)number;
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_decode_path(path, LARGEST_MAPS, &text));
	TD_TRY(td_maps_parse(td_buf_text(&text), text.size, arena, maps));
	if (!maps->count)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: no mapped files; expected a plain text copy of /proc/%d/maps", path,
				    *pid);
	return NULL;
}

TD_DEFINE_ORDER(compare_images, struct td_image,
		td_compare(a->ts, b->ts) ?: td_compare(b->new_process, a->new_process));

static bool is_mapped(const td_mappings *maps, const struct td_image *image)
{
	td_vec_each(mapping, maps)
		if (image->name && !strncmp(basename(mapping->path), basename(image->name), TD_COMM_LENGTH))
			return true;
	return false;
}

/**
 * trace-cmd keeps the last snapshot that it took, so that is of the last image whose program it maps. A
 * script or a link hides the program's name: then it is of the last image before the pid was reused.
 */
static size_t choose_image(const td_mappings *maps, const td_images *images)
{
	for (size_t i = images->count; i--;)
		if (is_mapped(maps, &images->at[i]))
			return i;
	size_t last = 0;
	while (last + 1 < images->count && !images->at[last + 1].new_process)
		last++;
	return last;
}

void td_maps_set_times(td_mappings *maps, td_images *images)
{
	if (!images->count)
		return;
	td_vec_sort(images, compare_images);
	size_t chosen = choose_image(maps, images);
	td_vec_each(mapping, maps) {
		mapping->start_ts = images->at[chosen].ts;
		mapping->end_ts = chosen + 1 < images->count ? images->at[chosen + 1].ts : TD_UNKNOWN;
	}
}

void td_mapping_cells(int64_t tgid, const struct td_mapping *mapping, struct td_value row[TD_MAPPING_COLUMNS])
{
	row[0] = td_integer(tgid);
	row[1] = td_integer_if_known(mapping->start_ts);
	row[2] = td_integer_if_known(mapping->end_ts);
	row[3] = td_integer((int64_t)mapping->start);
	row[4] = td_integer((int64_t)mapping->end);
	row[5] = td_text(mapping->path);
	row[6] = td_integer_if_known(mapping->file_offset);
}
