#include "read/topology.h"

#include "base/decode.h"
#include "base/ranges.h"
#include "format/limits.h"

#include <assert.h>
#include <strings.h>

enum {
	MAX_BYTES = 4 << 20,
	MAX_COLUMNS = 32,
	CPU_COLUMN = TD_TOPOLOGY_LEVELS,
};

struct lscpu {
	td_topology places; // by CPU; cpu is TD_UNKNOWN for one that no line named
	int columns[TD_TOPOLOGY_LEVELS + 1]; // of a table: where each level is, and the CPU; or -1
	bool in_table;
	int64_t sockets, threads_per_core; // of a summary
};

static struct td_error *add_cpu(struct lscpu *lscpu, int64_t cpu)
{
	if (cpu >= TD_MAX_CPUS)
		return td_error_new(TD_E_LIMIT, "there may be up to %d CPUs", TD_MAX_CPUS);
	while (lscpu->places.count <= (size_t)cpu)
		TD_TRY(td_vec_push(&lscpu->places,
				   (struct td_place){ TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN }));
	lscpu->places.at[cpu].cpu = cpu;
	return NULL;
}

static char *trimmed(char *text)
{
	static const char padding[] = " \t\r\"";
	text += strspn(text, padding);
	for (char *end = text + strlen(text); end > text && strchr(padding, end[-1]);)
		*--end = '\0';
	return text;
}

/* lscpu -p has commas, or what a spreadsheet made of them, and empty cells. lscpu -e has blanks. */
static int split(char *line, char **cells)
{
	bool by_blanks = !strpbrk(line, ",;\t");
	int count = 0;
	for (char *cell; count < MAX_COLUMNS && (cell = strsep(&line, by_blanks ? " " : ",;\t"));)
		if (*cell || !by_blanks)
			cells[count++] = trimmed(cell);
	return count;
}

static int64_t number_in(const char *cell)
{
	size_t digits = strspn(cell, "0123456789");
	return digits && digits < 10 && !cell[digits] ? strtol(cell, NULL, 10) : TD_UNKNOWN;
}

static bool read_heading(struct lscpu *lscpu, char **cells, int count)
{
	int columns[] = { -1, -1, -1, -1 }, levels = 0;
	for (int i = 0; i < count; i++) {
		const char *name = cells[i] + strspn(cells[i], "# ");
		for (int level = 0; level <= CPU_COLUMN; level++) {
			if (strcasecmp(name, level == CPU_COLUMN ? "cpu" : td_topology_level_names[level]) ==
			    0) {
				columns[level] = i;
				levels += level != CPU_COLUMN;
			}
		}
	}
	if (columns[CPU_COLUMN] < 0 || !levels)
		return false;
	memcpy(lscpu->columns, columns, sizeof(columns));
	return lscpu->in_table = true;
}

static struct td_error *read_table_line(struct lscpu *lscpu, char *line)
{
	char *cells[MAX_COLUMNS];
	int count = split(line, cells);
	if (read_heading(lscpu, cells, count) || !lscpu->in_table)
		return NULL;
	int64_t values[CPU_COLUMN + 1];
	for (int i = 0; i <= CPU_COLUMN; i++) {
		int column = lscpu->columns[i];
		values[i] = column >= 0 && column < count ? number_in(cells[column]) : TD_UNKNOWN;
	}
	if (values[CPU_COLUMN] == TD_UNKNOWN)
		return NULL;
	TD_TRY(add_cpu(lscpu, values[CPU_COLUMN]));
	struct td_place *place = &lscpu->places.at[values[CPU_COLUMN]];
	*place = (struct td_place){ place->cpu, values[TD_NODE], values[TD_SOCKET], values[TD_CORE] };
	return NULL;
}

/* In every language, a node's line has "NUMA" and the node's number before its colon. */
static struct td_error *read_summary_line(struct lscpu *lscpu, const char *label, const char *value)
{
	const char *number = strpbrk(label, "0123456789");
	if (strcmp(label, "Socket(s)") == 0)
		lscpu->sockets = number_in(value);
	if (strcmp(label, "Thread(s) per core") == 0)
		lscpu->threads_per_core = number_in(value);
	if (!strstr(label, "NUMA") || !number || !*value)
		return NULL;
	td_scoped(vec) td_ranges cpus = { 0 };
	TD_TRY(td_ranges_parse(value, "CPUs", &cpus));
	td_vec_each(range, &cpus) {
		for (int64_t cpu = range->first; cpu <= range->last; cpu++) {
			TD_TRY(add_cpu(lscpu, cpu));
			assert(lscpu->places.at);
			struct td_place *place = &lscpu->places.at[cpu];
			if (place->node != TD_UNKNOWN)
				return td_error_new(TD_E_CORRUPT, "CPU %lld is listed twice", (long long)cpu);
			place->node = strtol(number, NULL, 10);
		}
	}
	return NULL;
}

static struct td_error *read_line(struct lscpu *lscpu, char *line)
{
	static const char wide_colon[] = "\xef\xbc\x9a"; // of Chinese and Japanese
	char *wide = strstr(line, wide_colon), *colon = wide ?: strchr(line, ':');
	if (!colon || lscpu->in_table || strcasestr(line, "L1d:L1i"))
		return read_table_line(lscpu, line);
	*colon = '\0';
	return read_summary_line(lscpu, trimmed(line), trimmed(colon + (wide ? strlen(wide_colon) : 1)));
}

static struct td_error *parse(char *text, struct lscpu *lscpu)
{
	for (char *line; (line = strsep(&text, "\r\n"));)
		TD_TRY(read_line(lscpu, trimmed(line)));
	size_t kept = 0;
	td_vec_each(place, &lscpu->places) {
		if (lscpu->sockets == 1)
			place->socket = 0;
		if (lscpu->threads_per_core == 1)
			place->core = place->cpu;
		if (place->cpu != TD_UNKNOWN)
			lscpu->places.at[kept++] = *place;
	}
	lscpu->places.count = kept;
	return kept ? NULL
		    : td_error_new(TD_E_UNSUPPORTED,
				   "it has neither the table of 'lscpu -p' with its heading, "
				   "nor the NUMA nodes that 'lscpu' lists");
}

struct td_error *td_topology_load(const char *path, sqlite3 *sqlite, bool temporary)
{
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_decode_path(path, MAX_BYTES, &text));
	struct lscpu lscpu = { 0 };
	struct td_error *error =
		parse(text.data, &lscpu) ?: td_topology_store(sqlite, &lscpu.places, temporary);
	td_vec_free(&lscpu.places);
	return td_error_wrap(error, "%s", path);
}
