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

/** A statement in progress: td_scoped(reading) struct td_reading reading = { 0 }; */
struct td_reading {
	struct td_model *model;
	struct td_statement *statement;
};

/** Start @sql, after ending what @reading had. The text of @values must last while it runs. */
struct td_error *td_reading_start(struct td_reading *reading, struct td_model *model,
				  const struct td_shape *shape, const char *sql,
				  const struct td_value *values, size_t count);
/** Whether there was another @row. A failure ends the rows, and sets *@error. */
bool td_reading_next(struct td_reading *reading, void *row, struct td_error **error);
void td_reading_end(struct td_reading *reading);
#define td_drop_reading td_reading_end

/**
 * Keep the database's read lock until @reading ends. Otherwise each search takes and releases it, which costs
 * as much as the search. No table can be dropped meanwhile.
 */
struct td_error *td_model_hold(struct td_model *model, struct td_reading *reading);

/** Read the first @row. If there is none, all its members read as NULL. */
struct td_error *td_model_first(struct td_model *model, const struct td_shape *shape, void *row,
				const char *sql, const struct td_value *values, size_t count);

/** Append every row to @vec, a TD_VEC of the shape's struct. */
#define td_model_all(model, shape, vec, ...) \
	td_model_append(model, shape, &(vec)->at, &(vec)->count, &(vec)->capacity, __VA_ARGS__)
struct td_error *td_model_append(struct td_model *model, const struct td_shape *shape, void *items,
				 size_t *used, size_t *capacity, const char *sql,
				 const struct td_value *values, size_t count);

void td_model_forget_statements(struct td_model *model);
