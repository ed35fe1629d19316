/* A bundle's columns are SQL expressions. They run in an empty database, on real numbers. */
#pragma once

#include "counter/bundle/bundle.h"
#include "store/sql.h"

/** A formula's parameters: these, and then one for each of the bundle's events. */
enum td_formula_input {
	TD_INPUT_CALLS,
	TD_INPUT_ITEMS,
	TD_INPUT_SECONDS,
	TD_INPUT_CPU_SECONDS,
	TD_INPUT_EVENTS,
};

/** Whether @name is that of a fixed input. */
bool td_formula_reserves(const char *name);
struct td_error *td_calculator_open(sqlite3 **calculator);
/** Check the column's formula, and set what it needs. */
struct td_error *td_formula_check(sqlite3 *calculator, const struct td_bundle *bundle,
				  struct td_bundle_column *column);
/** A statement that takes the inputs, and gives one row with the value of each of @columns. */
struct td_error *td_formulas_prepare(sqlite3 *calculator, const struct td_bundle *bundle,
				     const struct td_bundle_column *columns, size_t count,
				     sqlite3_stmt **stmt);
