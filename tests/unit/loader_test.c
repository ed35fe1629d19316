/* The bulk writer against SQLite itself: the same rows go through both writers. */
#include "base/file.h"
#include "model/database/quick_sink.h"
#include "support/check.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

enum {
	MOST_COLUMNS = 300,
	MOST_BYTES = 70000,
};

/* One database from each writer. */
struct twins {
	char paths[2][256];
	struct td_loader *loaders[2];
	uint64_t seed;
};

struct twin_table {
	struct td_sink *sinks[2];
	size_t columns;
};

static void make_file(char *path, size_t size)
{
	snprintf(path, size, "%s/loader-test-XXXXXX", td_temporary_folder());
	td_scoped(fd) int fd = mkstemp(path);
	cr_assert_geq(fd, 0);
}

static void start(struct twins *twins, uint64_t seed, unsigned page_size)
{
	twins->seed = seed;
	for (int i = 0; i < 2; i++) {
		make_file(twins->paths[i], sizeof(twins->paths[i]));
		const struct td_loader_options options = { twins->paths[i], i == 1, page_size, 2 };
		assert_ok(td_loader_new(&options, &twins->loaders[i]));
	}
}

static struct twin_table add_table(struct twins *twins, const char *name, size_t columns)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_printf(&sql, "CREATE TABLE %s (ts INTEGER, eid INTEGER", name);
	for (size_t i = 2; i < columns; i++)
		td_buf_printf(&sql, ", c%zu", i);
	td_buf_puts(&sql, ", PRIMARY KEY (ts, eid)) WITHOUT ROWID");
	struct twin_table table = { .columns = columns };
	for (int i = 0; i < 2; i++)
		assert_ok(td_loader_add_table(twins->loaders[i], name, sql.data, &table.sinks[i]));
	return table;
}

static struct twin_table fixed_table(struct twins *twins, const char *name)
{
	struct twin_table table = { 0 };
	for (int i = 0; i < 2; i++)
		assert_ok(td_loader_sink(twins->loaders[i], name, &table.sinks[i]));
	return table;
}

static void append(const struct twin_table *table, const struct td_value *values, size_t count)
{
	for (int i = 0; i < 2; i++)
		assert_ok(td_sink_append(table->sinks[i], values, count));
}

static void assert_answer(sqlite3 *sqlite, const char *sql, const char *expected)
{
	td_scoped(buf) struct td_buf answer = { 0 };
	assert_ok(td_sql_text(sqlite, &answer, "%s", sql));
	cr_assert_str_eq(td_buf_text(&answer), expected, "%s gave %s", sql, td_buf_text(&answer));
}

static bool same_value(struct td_value a, struct td_value b)
{
	if (a.type != b.type || a.size != b.size)
		return false;
	return a.type == TD_TEXT || a.type == TD_BLOB ? !a.size || memcmp(a.blob, b.blob, a.size) == 0
						      : a.integer == b.integer;
}

static void assert_same_rows(sqlite3 *bulk, const char *table)
{
	td_scoped(stmt) sqlite3_stmt *got = NULL;
	td_scoped(stmt) sqlite3_stmt *expected = NULL;
	assert_ok(td_sql_prepare(bulk, &got, "SELECT * FROM main.%s", table));
	assert_ok(td_sql_prepare(bulk, &expected, "SELECT * FROM plain.%s", table));
	struct td_error *error = NULL;
	bool same = true;
	while (same && td_sql_next(expected, &error)) {
		same = td_sql_next(got, &error);
		for (int i = 0; same && i < sqlite3_column_count(got); i++)
			same = same_value(td_sql_value(got, i), td_sql_value(expected, i));
	}
	cr_assert(same && !td_sql_next(got, &error), "%s differs", table);
	assert_ok(error);
}

/* There are no views here, which can hide leaked pages from SQLite's check. */
static void finish_and_compare(struct twins *twins, const char *further_writes)
{
	for (int i = 0; i < 2; i++) {
		sqlite3 *sqlite;
		assert_ok(td_loader_finish(twins->loaders[i], &sqlite));
		assert_ok(td_loader_close(twins->loaders[i]));
		td_loader_free(twins->loaders[i]);
	}
	td_scoped(sqlite) sqlite3 *bulk = NULL;
	assert_ok(td_sql_open(twins->paths[0], SQLITE_OPEN_READWRITE, NULL, &bulk));
	assert_ok(td_sql_exec(bulk, "PRAGMA synchronous = OFF; ATTACH %Q AS plain", twins->paths[1]));
	assert_answer(bulk, "PRAGMA main.integrity_check", "ok");
	td_scoped(stmt) sqlite3_stmt *tables = NULL;
	assert_ok(td_sql_prepare(bulk, &tables, "SELECT name FROM plain.sqlite_master WHERE type = 'table'"));
	while (sqlite3_step(tables) == SQLITE_ROW)
		assert_same_rows(bulk, td_sql_column_text(tables, 0));
	assert_ok(td_sql_exec(bulk, "%s", further_writes));
	assert_answer(bulk, "PRAGMA main.integrity_check", "ok");
	unlink(twins->paths[0]);
	unlink(twins->paths[1]);
}

static const char *filler(void)
{
	static char bytes[2 * MOST_BYTES];
	for (size_t i = 0; !bytes[sizeof(bytes) - 1]; i++)
		bytes[i] = (char)('a' + i % 23);
	return bytes;
}

static struct td_value random_value(uint64_t *seed, size_t most_bytes)
{
	uint64_t choice = next_random(seed), bits = next_random(seed);
	int64_t edge = (int64_t)((UINT64_C(1) << bits % 64) - (bits >> 8) % 2);
	switch (choice % 8) {
	case 0:
		return td_null();
	case 1:
		return td_real((double)(int64_t)bits / 7);
	case 2:
		return td_sized_text(filler() + choice % 1000, bits % (most_bytes + 1));
	case 3:
		return td_blob(filler() + choice % 1000, bits % (most_bytes + 1));
	case 4:
		return td_integer(edge);
	case 5:
		return td_integer(~edge);
	default:
		return td_integer((int64_t)bits >> (choice >> 8) % 64);
	}
}

static void fill_randomly(struct twins *twins, const struct twin_table *table, size_t rows, size_t most_bytes)
{
	struct td_value values[MOST_COLUMNS];
	int64_t ts = -1000;
	for (size_t row = 0; row < rows; row++) {
		uint64_t step = next_random(&twins->seed);
		ts += (int64_t)(step % 300);
		values[0] = td_integer(step % 97 ? ts : ts - 5000); // a CPU's time can step back
		values[1] = td_integer((int64_t)row);
		for (size_t i = 2; i < table->columns; i++)
			values[i] = random_value(&twins->seed, most_bytes);
		append(table, values, table->columns);
	}
}

Test(loader, random_tables_match_sqlite)
{
	static const struct {
		size_t columns, rows, most_bytes;
	} shapes[] = {
		{ 2, 3000, 0 },	 { 3, 0, 10 },	   { 3, 1, 10 },
		{ 8, 2500, 20 }, { 4, 400, 1200 }, { 3, 40, MOST_BYTES },
		{ 126, 30, 60 }, { 127, 30, 60 },  { MOST_COLUMNS, 30, 4 },
	};
	static const unsigned page_sizes[] = { 512, 4096, 16384 }; // 512 makes four levels of these rows
	for (size_t round = 0; round < td_countof(page_sizes); round++) {
		struct twins twins;
		start(&twins, round, page_sizes[round]);
		for (size_t i = 0; i < td_countof(shapes); i++) {
			char name[16];
			snprintf(name, sizeof(name), "t%zu", i);
			struct twin_table table = add_table(&twins, name, shapes[i].columns);
			fill_randomly(&twins, &table, shapes[i].rows, shapes[i].most_bytes);
		}
		finish_and_compare(&twins,
				   "CREATE INDEX mine ON t3 (c2); DELETE FROM t4 WHERE eid % 2;"
				   "INSERT INTO t3 (ts, eid) SELECT ts, -1 - eid FROM t3; DELETE FROM t0");
	}
}

Test(loader, every_row_count_and_size_around_a_page)
{
	struct twins twins;
	start(&twins, 1, 512);
	struct twin_table sizes = add_table(&twins, "sizes", 3);
	for (int size = 0; size < 1200; size++)
		append(&sizes, TD_ROW(td_integer(size), td_integer(0), td_blob(filler(), size)));
	for (int rows = 0; rows < 120; rows++) { // which also makes a schema of many pages
		char name[16];
		snprintf(name, sizeof(name), "t%d", rows);
		struct twin_table table = add_table(&twins, name, 3);
		for (int row = 0; row < rows; row++)
			append(&table, TD_ROW(td_integer(row), td_integer(0), td_blob(filler(), 90)));
	}
	finish_and_compare(&twins, "DROP TABLE sizes");
}

static void append_span(const struct twin_table *spans, const char *kind, int64_t ts, int64_t id,
			size_t name_size)
{
	struct td_value none = td_null();
	append(spans, TD_ROW(td_text(kind), td_integer(ts), td_integer(id), none, none,
			     td_sized_text(filler(), name_size), none, none, none, none, none, none));
}

Test(loader, intervals_may_end_in_any_order)
{
	static const char *const kinds[] = { "syscall", "irq", "irqsoff",
					     "a kind whose name is too long for a lane" };
	struct twins twins;
	start(&twins, 2, 512);
	struct twin_table spans = fixed_table(&twins, "span");
	for (int64_t id = 0; id < 150000; id++) { // more than are held back, so that some come too late
		uint64_t choice = next_random(&twins.seed);
		int64_t lasted = (int64_t)(choice >> 32) % (choice % 50 ? 10 : id + 1);
		append_span(&spans, kinds[choice % 101 > 3 ? 0 : choice % 101], id - lasted, id,
			    choice % 997 ? 4 : 600);
	}
	append_span(&spans, "alone", 0, 0, 1);
	append_span(&spans, "zz overflows", 0, 0, 600);
	finish_and_compare(&twins, "DELETE FROM span WHERE kind = 'irq'");
}

Test(loader, unordered_rows_are_sorted_on_disk)
{
	struct twins twins;
	start(&twins, 3, 4096);
	struct twin_table names = fixed_table(&twins, "thread_name");
	for (int64_t row = 0; row < 30000; row++) { // three times what is sorted in memory
		uint64_t choice = next_random(&twins.seed);
		int64_t utid = ((int64_t)(choice % 200) - 100) * (choice % 3 ? 1 : INT64_C(1) << 40);
		append(&names, TD_ROW(td_integer(utid), td_integer(choice % 7 ? row : -row),
				      td_sized_text(filler(), 400)));
	}
	finish_and_compare(&twins, "");
}

/* The bulk writer gets the row through @quick. It starts with @lane or else the key, and has one text. */
static void append_quickly(const struct twin_table *table, struct td_quick_sink *quick, const char *lane,
			   struct td_key key, size_t key_parts, struct td_value text)
{
	struct td_value values[MOST_COLUMNS] = { td_text(lane) };
	size_t text_column = lane ? 1 : 0;
	for (size_t part = 0; part < key_parts; part++)
		values[text_column++] = td_integer(key.part[part]);
	struct td_row_writer row = td_quick_sink_start(quick, values[0]);
	for (size_t i = 1; i < quick->column_count; i++) {
		if (i >= text_column)
			values[i] = i == text_column ? text : td_text("x");
		if (i == text_column)
			td_quick_sink_put_text(quick, &row, text);
		else
			td_row_put(&row, values[i]);
	}
	assert_ok(td_quick_sink_end(quick, row, key));
	assert_ok(td_sink_append(table->sinks[1], values, quick->column_count));
}

Test(loader, a_quick_sink_gives_the_same_rows_for_every_kind_of_arrival)
{
	static const unsigned page_sizes[] = { 512, 8192 };
	for (size_t round = 0; round < td_countof(page_sizes); round++) {
		struct twins twins;
		start(&twins, round, page_sizes[round]);
		const struct twin_table tables[] = { add_table(&twins, "ordered", 4),
						     fixed_table(&twins, "sched_wait"),
						     fixed_table(&twins, "span"),
						     fixed_table(&twins, "thread_state") };
		struct td_quick_sink quick[td_countof(tables)];
		for (size_t i = 0; i < td_countof(tables); i++)
			td_quick_sink_init(&quick[i], tables[i].sinks[0]);
		for (int64_t id = 0; id < 20000; id++) {
			uint64_t draw = next_random(&twins.seed);
			int64_t ts = draw % 97 ? id : id - 500,
				utid = (int64_t)(draw >> 20) % (draw % 5 ? 7 : 900);
			struct td_value text =
				td_sized_text(filler(), (draw >> 8) % (draw % 101 ? 70 : 3000));
			const struct td_key key = { { ts, id } };
			append_quickly(&tables[0], &quick[0], NULL, key, 2, text);
			append_quickly(&tables[1], &quick[1], NULL, key, 2, text);
			append_quickly(&tables[2], &quick[2], draw % 11 ? "syscall" : "irq", key, 2, text);
			append_quickly(&tables[3], &quick[3], NULL, (struct td_key){ { utid, ts, id } }, 3,
				       text);
		}
		finish_and_compare(&twins, "");
	}
}

/* A sparse file stands in for a large one: the tree begins a few pages before @offset. */
static void check_tree_across(uint64_t offset)
{
	const unsigned page_size = 4096, rows = 2000;
	char path[256];
	make_file(path, sizeof(path));
	td_scoped(fd) int fd = open(path, O_RDWR);
	struct td_pager pager = { fd, page_size, offset / page_size - 3 };
	struct td_scratch scratch;
	td_scratch_init(&scratch, td_temporary_folder());
	td_scoped(chain) struct td_chain leaves = { 0 };
	td_scoped(buf) struct td_buf space = { 0 };
	assert_ok(td_chain_init(&leaves, &pager, &scratch));
	for (unsigned row = 0; row < rows; row++)
		assert_ok(td_chain_append(
			&leaves, td_row_encode(&space, TD_ROW(td_integer(row), td_blob(filler(), 50)))));
	uint32_t root;
	assert_ok(td_btree_build((struct td_chain *[]){ &leaves }, 1, NULL, &root));
	assert_ok(td_pager_finish(&pager));
	td_scratch_free(&scratch);

	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	assert_ok(td_sql_open(path, SQLITE_OPEN_READWRITE, NULL, &sqlite));
	assert_ok(td_sql_exec(sqlite,
			      "PRAGMA synchronous = OFF; PRAGMA writable_schema = ON;"
			      "INSERT INTO sqlite_master VALUES ('table', 't', 't', %u,"
			      " 'CREATE TABLE t (k INTEGER PRIMARY KEY, v) WITHOUT ROWID');"
			      "PRAGMA writable_schema = RESET",
			      root));
	assert_answer(sqlite, "SELECT count(*) || ' ' || sum(k) FROM t", "2000 1999000");
	assert_answer(sqlite, "PRAGMA integrity_check(t)", "ok");
	uint8_t lock_page_type = 1;
	cr_assert(pread(fd, &lock_page_type, 1, 1 << 30) == 1 && !lock_page_type);
	unlink(path);
}

Test(loader, busy_groups_are_spliced_among_the_sorted_rows)
{
	static const unsigned page_sizes[] = { 512, 8192 };
	for (size_t round = 0; round < td_countof(page_sizes); round++) {
		struct twins twins;
		start(&twins, round, page_sizes[round]);
		struct twin_table names = fixed_table(&twins, "thread_name");
		for (int64_t row = 0; row < 150000; row++) {
			// A few threads are very busy, and more than have room are a little so.
			uint64_t draw = next_random(&twins.seed);
			int64_t utid = (int64_t)((draw >> 8) % (draw % 3 ? 7 : 3000)) * 5;
			utid = row > 20000 && draw % 16 ? row / 220 * 3 : utid;
			int64_t ts = draw % 1009 ? 2 * row : 2 * (row - 5000) + 1;
			size_t size = draw % 4001 ? draw % 30 : 3000;
			append(&names,
			       TD_ROW(td_integer(utid), td_integer(ts), td_sized_text(filler(), size)));
		}
		finish_and_compare(&twins, "DELETE FROM thread_name WHERE ts % 3");
	}
}

Test(loader, trees_step_over_the_lock_byte_page_and_pass_4_gib)
{
	check_tree_across(UINT64_C(1) << 30);
	check_tree_across(UINT64_C(1) << 32);
}

Test(loader, every_later_caller_hears_of_a_full_disk)
{
	char path[256];
	make_file(path, sizeof(path));
	td_scoped(loader) struct td_loader *loader = NULL;
	assert_ok(td_loader_new(&(struct td_loader_options){ path, true, 4096, 1 }, &loader));
	struct td_sink *sink, *other;
	assert_ok(td_loader_add_table(loader, "t", "CREATE TABLE t (v)", &sink));
	struct rlimit before;
	cr_assert(getrlimit(RLIMIT_FSIZE, &before) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
	cr_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, before.rlim_max }) == 0);
	struct td_error *error = NULL;
	for (int row = 0; row < 1000 && !error; row++)
		error = td_sink_append(sink, TD_ROW(td_blob(filler(), MOST_BYTES)));
	cr_assert(setrlimit(RLIMIT_FSIZE, &before) == 0);
	assert_fails(error, TD_E_IO, "disk");
	assert_fails(td_sink_append(sink, TD_ROW(td_integer(1))), TD_E_IO, "disk");
	assert_fails(td_loader_sink(loader, "thread", &other), TD_E_IO, "disk");
	assert_fails(td_loader_add_table(loader, "u", "CREATE TABLE u (v)", &other), TD_E_IO, "disk");
	unlink(path);
}
