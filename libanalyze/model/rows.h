/*
 * Rows into structs, by column name. This is for the readers in model/.
 *
 *	TD_SHAPE(shape, struct td_gap_row, TD_MEMBER(cpu), TD_MEMBER(ts), TD_MEMBER(kind));
 *	return td_model_all(model, &shape, gaps, "SELECT cpu, start_ts AS ts, kind FROM lost WHERE cpu = ?1",
 *			    TD_ROW(td_integer(cpu)));
 *
 * A member is an int64_t, a double, a bool, a const char * or an enum td_quality. One that no column is named
 * after reads as NULL; a column that no member is named after is an error. Statements are kept by their text,
 * so pass what varies as parameters.
 */
#pragma once

#include "model/model.h"
#include "store/table_scan.h"

struct td_scope;
struct td_scope_columns;

enum td_member_type {
	TD_MEMBER_INTEGER,
	TD_MEMBER_REAL, // NULL is NAN
	TD_MEMBER_FLAG,
	TD_MEMBER_TEXT,
	TD_MEMBER_QUALITY,
};

struct td_member {
	const char *name;
	size_t offset;
	enum td_member_type type;
};

struct td_shape {
	size_t size;
	const struct td_member *(*members)(void); // they end with one that has no name
};

/** Define @name, at file scope, as the shape of the struct @type with these TD_MEMBER()s. */
#define TD_SHAPE(name, type, ...)                                                 \
	static const struct td_member *name##_members(void)                       \
	{                                                                         \
		typedef type shaped;                                              \
		static const struct td_member members[] = { __VA_ARGS__, { 0 } }; \
		return members;                                                   \
	}                                                                         \
	static const struct td_shape name = { sizeof(type), name##_members }

// clang-format off
#define TD_MEMBER(member)                                                              \
	{ #member, offsetof(shaped, member),                                           \
	  _Generic(((shaped *)0)->member, int64_t: TD_MEMBER_INTEGER, double: TD_MEMBER_REAL, \
		   bool: TD_MEMBER_FLAG, const char *: TD_MEMBER_TEXT, enum td_quality: TD_MEMBER_QUALITY) }
// clang-format on

/** The parameters of a statement that has none. */
#define TD_NO_PARAMETERS NULL, 0

/** SQL, as td_sql_append() formats it, that lasts as long as the model. A lack of memory fails its reading.
 */
const char *td_model_sql(struct td_model *model, const char *format, ...);
/** The same for the conditions of td_scope_where(). */
const char *td_model_within(struct td_model *model, const struct td_scope *scope,
			    const struct td_scope_columns *columns);

/** A statement in progress: td_scoped(reading) struct td_reading reading = { 0 }; */
struct td_reading {
	struct td_model *model;
	struct td_statement *statement;
	/**
	 * Optional, and set once a reading of intervals has started: rows that it refuses are passed over. It
	 * sees only a row's early members.
	 */
	bool (*wants)(const void *context, const void *row);
	const void *context;
	int64_t from; // of the range of intervals
};

/**
 * A table whose key is an owner, ts and id, and which has dur. The shape's members are its columns, except
 * for end: that is ts + dur, or the main buffer's end if dur is not known. The struct starts with ts, dur and
 * end.
 */
struct td_intervals {
	const char *table;
	const char *owner; // a column; NULL if the key starts with ts
	const struct td_shape *shape;
	size_t early; // how many of its members a reading's wants() sees. They are integers, and include ts
		      // and dur
};

/** Start @sql, after ending what @reading had. The text of @values must last while it runs. */
struct td_error *td_reading_start(struct td_reading *reading, struct td_model *model,
				  const struct td_shape *shape, const char *sql,
				  const struct td_value *values, size_t count);
/** Likewise for a @range of @intervals, which must be static. Of the rows that it reaches back to, only those
 * that end after its start are read. */
struct td_error *td_reading_seek(struct td_reading *reading, struct td_model *model,
				 const struct td_intervals *intervals, struct td_scan_range range);
/** Whether there was another @row. A failure ends the rows, and sets *@error. */
bool td_reading_next(struct td_reading *reading, void *row, struct td_error **error);
void td_reading_end(struct td_reading *reading);
#define td_drop_reading td_reading_end

/**
 * Keep the database's read lock until @reading ends. Otherwise each search takes and releases it, which costs
 * as much as the search. No table can be dropped meanwhile.
 */
struct td_error *td_model_hold(struct td_model *model, struct td_reading *reading);

/** Make all the members of @row read as NULL. */
void td_row_clear(const struct td_shape *shape, void *row);
/** Read the first @row. If there is none, all its members read as NULL. */
struct td_error *td_model_first(struct td_model *model, const struct td_shape *shape, void *row,
				const char *sql, const struct td_value *values, size_t count);

/** Append every row to @vec, a TD_VEC of the shape's struct. */
#define td_model_all(model, shape, vec, ...)                                                              \
	({                                                                                                \
		td_scoped(reading) struct td_reading all_rows = { 0 };                                    \
		td_reading_start(&all_rows, model, shape, __VA_ARGS__) ?: td_reading_all(&all_rows, vec); \
	})
/** Likewise for the rows that are left. */
#define td_reading_all(reading, vec) td_reading_append(reading, &(vec)->at, &(vec)->count, &(vec)->capacity)
struct td_error *td_reading_append(struct td_reading *reading, void *items, size_t *used, size_t *capacity);

void td_model_forget_statements(struct td_model *model);
