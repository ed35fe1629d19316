#include "analysis/causes/wording.h"

#include "render/cell.h"
#include "render/escape.h"

#include <ctype.h>

struct td_short_text td_priority_text(int64_t priority)
{
	td_scoped(buf) struct td_buf cell = { 0 };
	td_cell_for_people(&cell, td_integer_if_known(priority), TD_COLUMN_PRIORITY, false);
	struct td_short_text text;
	snprintf(text.text, sizeof(text.text), "%s", cell.failed ? "?" : td_buf_text(&cell));
	return text;
}

struct td_short_text td_share_text(int64_t part, int64_t whole)
{
	struct td_short_text share;
	int percent = whole > 0 ? (int)(100.0 * (double)td_min(part, whole) / (double)whole + 0.5) : 0;
	if (percent == 0 && part > 0)
		strcpy(share.text, "under 1%");
	else if (percent == 100 && part < whole)
		strcpy(share.text, "over 99%");
	else
		snprintf(share.text, sizeof(share.text), "%d%%", percent);
	return share;
}

void td_put_command(struct td_buf *out, const char *tool, const char *trace)
{
	td_buf_printf(out, "%s %s", tool, trace[0] == '-' ? "./" : "");
	td_escape_shell(out, trace, strlen(trace));
}

void td_put_show_command(struct td_buf *out, const struct td_history *history, int64_t from, int64_t to)
{
	td_put_command(out, "tdshow", history->db->name);
	if (history->buffer && history->buffer[0]) {
		td_buf_puts(out, " --buffer ");
		td_escape_shell(out, history->buffer, strlen(history->buffer));
	}
	td_buf_printf(out, " --from %s --to %s", td_time_of(history, from), td_time_of(history, to));
}

void td_put_tdwhy(struct td_buf *out, const struct td_history *history)
{
	td_put_command(out, "tdwhy", history->db->name);
	if (history->host)
		td_put_command(out, " --host", history->host->db->name);
}

void td_put_why_command(struct td_buf *out, const struct td_history *history, int64_t pid, int64_t ts)
{
	td_put_tdwhy(out, history);
	td_buf_printf(out, " --pid %" PRId64 " --at %s", pid, td_time_of(history, ts));
}

void td_put_family(struct td_buf *out, const char *comm)
{
	const char *slash = strchr(comm, '/');
	for (const char *at = comm; *at; at++) {
		if (!slash || at < slash || !isdigit((unsigned char)*at))
			td_buf_putc(out, *at);
		else if (!isdigit((unsigned char)at[-1]))
			td_buf_putc(out, 'N');
	}
}

struct td_error *td_keep_words(struct td_arena *arena, struct td_buf *buf, const char **kept)
{
	TD_TRY(td_buf_check(buf));
	*kept = TD_NEED(td_arena_copy(arena, td_buf_text(buf), buf->size));
	td_buf_truncate(buf, 0);
	return NULL;
}

struct td_error *td_keep_copy(struct td_arena *arena, const char **text)
{
	if (*text)
		*text = TD_NEED(td_arena_copy(arena, *text, strlen(*text)));
	return NULL;
}
