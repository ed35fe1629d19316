/* Parts in a few words each. */
#include "analysis/delay/sentences.h"

#include "analysis/causes/cause.h"
#include "analysis/causes/wording.h"

struct td_error *td_put_cause(struct td_buf *out, struct td_history *history, const struct td_part *part,
			      int64_t ts)
{
	const struct td_cause_class *class = &td_causes[part->cause];
	const char *detail = td_is_interrupt(part->cause) ? part->name : part->detail;
	td_buf_puts(out, class->words);
	if (detail)
		td_buf_printf(out, " %s", detail);
	if (part->by == TD_UNKNOWN)
		return NULL;
	struct td_who who;
	TD_TRY(td_history_who(history, part->by, ts, &who));
	td_buf_printf(out, "%s" TD_WHO, class->before_by, td_who_of(&who));
	return NULL;
}

static void put_late_timer(struct td_buf *out, const struct td_part *part)
{
	td_buf_puts(out, part->detail ? "soft timer late" : "timer late");
	if (part->name && part->pid)
		td_buf_printf(out, ", under " TD_WHO, part->name, part->pid);
	else if (part->name)
		td_buf_puts(out, ", CPU idle");
}

static struct td_error *put_label(struct td_buf *out, struct td_history *history, const struct td_part *part,
				  const struct td_delay *delay)
{
	if (part->on_host) {
		td_buf_printf(out, "on the host: %s", part->label);
	} else if (part->cause == TD_CAUSE_IDLE && delay->kind == TD_DELAY_CPU) {
		td_buf_puts(out, "idle");
	} else if (part->cause == TD_CAUSE_TIMER_LATE) {
		put_late_timer(out, part);
	} else {
		if (part->utid != TD_UNKNOWN && part->pid)
			td_buf_printf(out, TD_WHO " ", part->name, part->pid);
		TD_TRY(td_put_cause(out, history, part, td_delay_end(delay)));
	}
	if (part->idle_state != TD_UNKNOWN && !part->on_host)
		td_buf_printf(out, " (state %" PRId64 ")", part->idle_state);
	return NULL;
}

static void put_chain(struct td_buf *out, const struct td_link *link)
{
	if (link->woke) {
		put_chain(out, link->woke);
		td_buf_puts(out, " <- ");
	}
	td_buf_printf(out, TD_WHO, td_who_of(link));
}

struct td_error *td_write_labels(struct td_history *history, struct td_explanation *explanation)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_vec_each(part, &explanation->parts) {
		TD_TRY(put_label(&text, history, part, &explanation->delay));
		TD_TRY(td_keep_words(&explanation->arena, &text, &part->label));
		if (part->via)
			put_chain(&text, part->via);
		TD_TRY(td_keep_words(&explanation->arena, &text, &part->via_text));
	}
	return NULL;
}
