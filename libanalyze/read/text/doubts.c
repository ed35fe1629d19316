/* A line that is not understood may have been any event, so it is damage, as a bad page of a trace.dat is. */
#include "base/file.h"
#include "read/text/text.h"

#include <inttypes.h>

enum {
	NARROWEST_TERMINAL = 40,
	TAIL_SIZE = 1 << 20,
};

static const struct td_anomaly unread_line = {
	"text_lines_unread",
	"Lines of the text that are no part of a trace, or were not understood; td_unread_line has them",
};
static const struct td_anomaly missing_event = {
	"text_events_missing",
	"Events that the text's header counts, but that are not in it",
};

struct td_error *td_text_keep_harmless(struct td_text_trace *text, const struct td_text_line *line)
{
	td_stats_add(text->trace->options.stats, &unread_line, 1);
	return td_spool_add(&text->unread, &line->number, sizeof(line->number), line->whole.at,
			    td_chars_size(line->whole));
}

static const char *cause_of(struct td_chars line)
{
	if (td_chars_find(line, ": UNKNOWN TYPE "))
		return "options/fields leaves out markers and the tracers' own events";
	if (td_chars_find(line, " blktrace: "))
		return "trace-cmd report leaves out the blk tracer's fields";
	return td_chars_take_shape(&line, "%a|9") || td_chars_start(line, "tracing_mark_write: ")
		       ? "options/printk-msg-only and blk_classic leave out the thread and time of markers"
		       : NULL;
}

struct td_error *td_text_keep_doubted(struct td_text_trace *text, const struct td_text_line *line)
{
	text->doubts.cause = text->doubts.cause ?: cause_of(line->whole);
	if (!text->doubts.count++)
		text->doubts.first_line = line->number;
	return td_text_keep_harmless(text, line);
}

void td_text_measure(struct td_text_doubts *doubts, size_t width, bool is_understood)
{
	doubts->line_count++;
	if (width > doubts->widest) {
		doubts->widest = width;
		doubts->widest_count = doubts->widest_unread = 0;
	}
	doubts->widest_count += width == doubts->widest;
	doubts->widest_unread += width == doubts->widest && !is_understood;
}

static bool resembles_body(struct td_chars line)
{
	static const char *const signs[] = { " prev_pid=", " next_pid=", " target_cpu=",
					     "tracing_mark_write: ", "] ==> " };
	for (size_t i = 0; i < td_countof(signs); i++)
		if (td_chars_find(line, signs[i]))
			return true;
	return false;
}

/* "root@box:~# cat trace", "[me@box tracing]$" or "$ " */
static bool is_prompt(struct td_chars line)
{
	struct td_chars prompt = td_chars_take_until(&line, "#$");
	if (line.at++ == line.end || (line.at < line.end && *line.at != ' '))
		return false;
	return prompt.at == prompt.end || td_chars_find(prompt, "@") || td_chars_find(prompt, ":/") ||
	       td_chars_find(prompt, ":~") || td_is_among(*prompt.at, "/~");
}

struct td_error *td_text_keep_other(struct td_text_trace *text, const struct td_text_line *line)
{
	struct td_text_doubts *doubts = &text->doubts;
	if (doubts->is_in_markup)
		return td_text_keep_harmless(text, line);
	bool was_event = td_resembles_head(line->text);
	if (was_event)
		td_text_measure(doubts, td_chars_size(line->whole), false);
	else if (is_prompt(line->text))
		doubts->is_outside = true;
	else
		was_event = resembles_body(line->text) && !line->is_too_long;
	doubts->has_headless_events |= was_event;
	// A kernel log has other messages around a dump. They do no harm, unless they tell of a hole.
	bool is_other_message = line->is_logged && !td_chars_find(line->text, "messages dropped") &&
				!td_chars_find(line->text, "kernel messages");
	if (!was_event && (doubts->is_outside || is_other_message))
		return td_text_keep_harmless(text, line);
	text->holes[TD_HOLE_UNREAD]++;
	return td_text_keep_doubted(text, line);
}

static bool are_alike(struct td_chars a, struct td_chars b)
{
	if (td_chars_size(a) != td_chars_size(b))
		return false;
	for (size_t i = 0; i < td_chars_size(a); i++)
		if (a.at[i] != b.at[i] && !(td_is_digit(a.at[i]) && td_is_digit(b.at[i])))
			return false;
	return true;
}

/* Whether an earlier line of @tail ends with the last line's last word, but for its digits. */
static bool ends_as_others_do(struct td_chars tail)
{
	struct td_chars last = td_chars_take_last_word(&tail);
	for (; tail.at < tail.end; tail.at += tail.at < tail.end) {
		struct td_chars line = td_chars_trim(td_chars_take_until(&tail, "\r\n"));
		if (tail.at < tail.end && are_alike(td_chars_take_last_word(&line), last))
			return true;
	}
	return last.at < last.end && td_is_among(last.end[-1], "]);}\r");
}

/* Pasted text often lacks its last line end. That is a doubt only if nothing shows the line to be whole. */
struct td_error *td_text_judge_last_line(struct td_text_trace *text, int fd, uint64_t size, uint64_t number)
{
	td_scoped(free) char *tail = TD_NEED(malloc(TAIL_SIZE));
	size_t got = 0;
	TD_TRY(td_read_at(fd, tail, TAIL_SIZE, size - td_min(size, TAIL_SIZE), &got));
	if (text->printed_events == text->header.kept ||
	    ends_as_others_do((struct td_chars){ tail, tail + got }))
		return NULL;
	text->holes[TD_HOLE_UNREAD]++;
	return td_damage_note(&text->trace->damage,
			      "line %" PRIu64
			      " has no end, so the file may be cut there; if it is whole, add a newline",
			      number);
}

/* A value that a terminal has cut may still read as a smaller one, so no line of that width is trusted. */
static struct td_error *tell_of_width(struct td_text_trace *text)
{
	struct td_text_doubts *doubts = &text->doubts;
	if (doubts->widest < NARROWEST_TERMINAL || doubts->widest_unread < 2 ||
	    doubts->widest_unread * 4 < doubts->widest_count ||
	    doubts->widest_count * 10 < doubts->line_count)
		return NULL;
	doubts->cut_width = doubts->widest;
	return td_damage_note(&text->trace->damage, "the lines seem to be cut at %zu columns",
			      doubts->widest);
}

static struct td_error *tell_of_missing_events(struct td_text_trace *text)
{
	int64_t announced = text->header.kept;
	if (text->printed_events >= announced)
		return NULL;
	text->holes[TD_HOLE_UNREAD] +=
		!text->doubts.count || announced - text->printed_events > (int64_t)text->doubts.count;
	td_stats_add(text->trace->options.stats, &missing_event, announced - text->printed_events);
	return td_damage_note(&text->trace->damage,
			      "its header counts %" PRId64 " events, but it has %" PRId64
			      ", so it was cut or filtered",
			      announced, text->printed_events);
}

struct td_error *td_text_tell_doubts(struct td_text_trace *text)
{
	const struct td_text_doubts *doubts = &text->doubts;
	struct td_damage *damage = &text->trace->damage;
	TD_TRY(tell_of_width(text));
	if (doubts->count == 1)
		TD_TRY(td_damage_note(damage, "line %" PRIu64 " is not understood (table td_unread_line)",
				      doubts->first_line));
	else if (doubts->count)
		TD_TRY(td_damage_note(damage,
				      "%" PRIu64 " lines are not understood, from line %" PRIu64
				      " on (table td_unread_line)",
				      doubts->count, doubts->first_line));
	if (doubts->cause)
		TD_TRY(td_damage_note(damage, "%s", doubts->cause));
	if (text->mixes_calls) {
		text->holes[TD_HOLE_UNREAD]++;
		TD_TRY(td_damage_note(damage,
				      "it lacks the column of CPUs, so the calls of several are mixed; "
				      "save it again with options/funcgraph-cpu on"));
	}
	if (doubts->is_in_dump) {
		text->holes[TD_HOLE_UNREAD]++;
		TD_TRY(td_damage_note(damage, "the dump lacks its closing line of dashes, so it was cut"));
	}
	TD_TRY(tell_of_missing_events(text));
	td_vec_each(cpu, &text->streams)
		TD_TRY(td_text_add_holes(text, *cpu));
	return NULL;
}
