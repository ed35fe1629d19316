#include "model/kernel_memory.h"

#include "model/rows.h"

enum {
	MOST_FRAMES = 4096,
};

struct text_row {
	const char *text;
};

TD_SHAPE(text_shape, struct text_row, TD_MEMBER(text));
TD_SHAPE(frame_shape, struct td_stack_address, TD_MEMBER(addr));

static struct td_error *text_at(struct td_model *model, const char *sql, uint64_t addr, const char **text)
{
	struct text_row row;
	struct td_error *error =
		td_model_first(model, &text_shape, &row, sql, TD_ROW(td_integer((int64_t)addr)));
	*text = row.text;
	return error;
}

struct td_error *td_model_string_at(struct td_model *model, uint64_t addr, const char **text)
{
	return text_at(model, "SELECT rtrim(text, char(10)) AS text FROM main.td_printk WHERE addr = ?1",
		       addr, text);
}

struct td_error *td_model_symbol_at(struct td_model *model, uint64_t addr, const char **name)
{
	return text_at(model, "SELECT name AS text FROM main.kernel_symbol WHERE addr = ?1 AND alias = 0",
		       addr, name);
}

struct td_error *td_model_stack_addresses(struct td_model *model, int64_t stack_id,
					  td_stack_addresses *frames)
{
	return td_model_all(model, &frame_shape, frames,
			    "SELECT addr FROM main.stack_frame WHERE stack_id = ?1 ORDER BY depth LIMIT ?2",
			    TD_ROW(td_integer(stack_id), td_integer(MOST_FRAMES)));
}
