/* Explanations and findings as people read them, in a terminal or as Markdown. */
#include "analysis/delay/explanation.h"
#include "analysis/findings/finders.h"
#include "base/table.h"
#include "render/escape.h"
#include "report/why/why_tables.h"

enum {
	MOST_ROWS = 10,
	LANE_WIDTH = 24,
	SHORTEST_LINE = 24, // a sentence starts a new line after this many bytes
};

struct page {
	const struct td_print_options *options;
	bool markdown;
	struct td_buf text;
	FILE *out;
};

static void td_drop_page(struct page *page)
{
	td_buf_free(&page->text);
}

static struct td_error *flush(struct page *page)
{
	TD_TRY(td_buf_check(&page->text));
	if (fputs(td_buf_text(&page->text), page->out) < 0)
		return td_error_errno("cannot write the output");
	td_buf_truncate(&page->text, 0);
	return NULL;
}

static void put_text(struct page *page, const char *text, size_t size)
{
	(page->markdown ? td_escape_markdown : td_escape_terminal)(&page->text, text, size);
}

static void put_sentences(struct page *page, const char *indent, const char *text)
{
	for (size_t left = strlen(text); left;) {
		const char *stop = left > SHORTEST_LINE ? strstr(text + SHORTEST_LINE, ". ") : NULL;
		size_t size = stop ? (size_t)(stop - text) + 1 : left;
		td_buf_puts(&page->text, page->markdown ? "" : indent);
		put_text(page, text, size);
		td_buf_putc(&page->text, '\n');
		size += stop != NULL;
		text += size;
		left -= size;
	}
}

static void put_heading(struct page *page, const char *marks, const char *text)
{
	bool bold = page->options->color && !page->markdown;
	td_buf_puts(&page->text, page->markdown ? marks : bold ? "\033[1m" : "");
	put_text(page, text, strlen(text));
	td_buf_puts(&page->text, page->markdown ? "\n\n" : bold ? "\033[0m\n" : "\n");
}

/* A command is already quoted for a shell, and holds nothing that steers a terminal. */
static void put_command(struct page *page, const char *lead, const char *command)
{
	td_buf_printf(&page->text, "%s%s\n", page->markdown ? "\n    " : lead, command);
}

static struct td_error *put_finding(struct page *page, const struct td_finding *finding, bool with_command)
{
	td_scoped(buf) struct td_buf title = { 0 };
	td_buf_printf(&title, "%s (%s", finding->kind->title, td_severity_name(finding->severity));
	if (finding->count > 1 && finding->kind != &td_loss_kind)
		td_buf_printf(&title, ", the worst of %s", td_count_text(finding->count).text);
	td_buf_putc(&title, ')');
	put_heading(page, "#### ", td_buf_text(&title));
	put_sentences(page, "  ", finding->text);
	put_sentences(page, "  ", finding->evidence);
	if (with_command)
		put_command(page, "  ", finding->command);
	return td_buf_check(&title);
}

/* One row of the parts: a culprit, or all those that have no row of their own. */
struct lane {
	int64_t dur;
	double cells[LANE_WIDTH]; // how much of each cell it fills, from 0 to 1
};

static void paint(struct lane *lane, const struct td_delay *delay, const struct td_segment *segment)
{
	double scale = LANE_WIDTH / (double)delay->dur;
	double from = (double)(segment->ts - delay->ts) * scale, to = from + (double)segment->dur * scale;
	for (int cell = (int)from; cell < LANE_WIDTH && cell < to; cell++)
		lane->cells[cell] += td_min(to, cell + 1) - td_max(from, cell);
	lane->dur += segment->dur;
}

/* Markdown is shown in a proportional font, in which only the block elements line up. */
static void draw(struct td_buf *out, const struct lane *lane, bool markdown)
{
	static const char *const shades[2][3] = { { ".", ":", "#" }, { "\u2591", "\u2592", "\u2588" } };
	for (size_t cell = 0; cell < LANE_WIDTH; cell++)
		td_buf_puts(out, shades[markdown][(lane->cells[cell] > 0) + (lane->cells[cell] >= 0.5)]);
}

static struct td_error *add_lane(struct td_table *table, const struct td_explanation *explanation,
				 const struct lane *lane, const struct td_culprit *culprit, bool markdown)
{
	const struct td_part *part = culprit->part;
	td_scoped(buf) struct td_buf drawn = { 0 };
	draw(&drawn, lane, markdown);
	TD_TRY(td_buf_check(&drawn));
	const struct td_value values[] = {
		td_integer(lane->dur),
		td_real(100.0 * (double)lane->dur / (double)explanation->delay.dur),
		td_text(drawn.data),
		td_integer_if_known(culprit->one_cpu ? part->cpu : TD_UNKNOWN),
		td_text(part->label),
		td_integer_if_known(part->priority),
		td_text(!culprit->one_chain ? "several"
			: part->via	    ? part->via_text
					    : NULL),
	};
	return td_table_add_row(table, values, td_table_column_count(table));
}

static struct td_error *tabulate(const struct td_explanation *explanation, bool markdown,
				 struct td_table **table)
{
	static const struct td_column columns[] = {
		{ "time", TD_COLUMN_DURATION },
		{ "share", TD_COLUMN_PERCENT },
		{ "timeline" },
		{ "cpu" },
		{ "cause" },
		{ "priority", TD_COLUMN_PRIORITY },
		{ "via" },
	};
	bool has_chains = false;
	td_vec_each(part, &explanation->parts)
		has_chains |= part->via != NULL;
	TD_TRY(td_table_new(columns, td_countof(columns) - !has_chains, explanation->ticks, table));

	const typeof(explanation->culprits) culprits = explanation->culprits;
	struct lane lanes[MOST_ROWS] = { 0 };
	td_vec_each(segment, &explanation->segments) {
		size_t row = 0;
		while (row < MOST_ROWS - 1 &&
		       culprits.at[row].part != explanation->parts.at[segment->part].longest_alike)
			row++;
		paint(&lanes[row], &explanation->delay, segment);
	}
	size_t own_rows = culprits.count > MOST_ROWS ? MOST_ROWS - 1 : culprits.count;
	for (size_t row = 0; row < own_rows; row++)
		TD_TRY(add_lane(*table, explanation, &lanes[row], &culprits.at[row], markdown));
	if (own_rows == culprits.count)
		return NULL;
	struct td_short_text label;
	snprintf(label.text, sizeof(label.text), "%zu smaller causes", culprits.count - own_rows);
	const struct td_part rest = { .label = label.text, .priority = TD_UNKNOWN };
	return add_lane(*table, explanation, &lanes[own_rows],
			&(struct td_culprit){ .part = &rest, .one_chain = true }, markdown);
}

static void put_fact(struct page *page, const char *name, const char *text)
{
	if (!text)
		return;
	td_buf_printf(&page->text, page->markdown ? "- %s: " : "%s: ", name);
	put_text(page, text, strlen(text));
	td_buf_putc(&page->text, '\n');
}

static struct td_error *put_facts(struct page *page, const struct td_explanation *explanation)
{
	td_scoped(buf) struct td_buf reason = { 0 };
	td_buf_printf(&reason, "%s%s", td_reason_name(explanation->reason),
		      explanation->inferred_from ? " (inferred)" : "");
	if (explanation->culprit)
		td_buf_printf(&reason, "; culprit: " TD_WHO, td_who_of(explanation->culprit));
	td_buf_puts(&page->text, page->markdown ? "\n" : "");
	put_fact(page, "Reason", td_buf_text(&reason));
	const char *place = td_place_is_telling(explanation) ? explanation->blocked_in : NULL;
	const char *running = "state Running, ";
	if (place && td_starts_with(place, running))
		put_fact(page, "Running in", place + strlen(running));
	else
		put_fact(page, "Blocked in", place);
	put_fact(page, "Kernel stack", explanation->kernel_stack);
	put_fact(page, "User stack", explanation->user_stack);
	return td_buf_check(&reason);
}

static struct td_error *put_explanation(struct page *page, const struct td_explanation *explanation,
					const struct td_findings *bearing)
{
	td_scoped(buf) struct td_buf title = { 0 };
	td_buf_printf(&title, "%s (from %s)", explanation->headline,
		      td_time_text(explanation->delay.ts, explanation->ticks).text);
	TD_TRY(td_buf_check(&title));
	put_heading(page, "### ", title.data);
	put_sentences(page, "", explanation->verdict);
	TD_TRY(put_facts(page, explanation));
	td_buf_putc(&page->text, '\n');
	TD_TRY(flush(page));

	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(tabulate(explanation, page->markdown, &table));
	TD_TRY(td_table_print(table, page->options, page->out));
	td_vec_each(finding, &bearing->list) {
		if (finding->kind == &td_d_state_kind)
			continue; // it would repeat the verdict
		td_buf_putc(&page->text, '\n');
		TD_TRY(put_finding(page, finding, false));
	}
	td_buf_puts(&page->text, page->markdown ? "\nThe raw events:\n" : "\nThe raw events:");
	put_command(page, " ", explanation->command);
	return NULL;
}

static struct td_error *print_for_people(const struct td_why *why, const struct td_print_options *options,
					 FILE *out)
{
	td_scoped(page) struct page page = { options, options->format == TD_FORMAT_MARKDOWN, { 0 }, out };
	td_vec_each(explanation, &why->explanations) {
		td_buf_puts(&page.text, explanation == why->explanations.at ? "" : "\n\n");
		TD_TRY(put_explanation(&page, explanation,
				       &why->bearing.at[explanation - why->explanations.at]));
	}
	td_vec_each(finding, &why->findings.list) {
		td_buf_puts(&page.text, finding == why->findings.list.at ? "" : "\n");
		TD_TRY(put_finding(&page, finding, true));
	}
	if (!why->explanations.count && !why->findings.list.count)
		td_buf_puts(&page.text, "No findings.\n");
	td_vec_each(note, &why->findings.notes) {
		td_buf_puts(&page.text,
			    page.markdown || note == why->findings.notes.at ? "\nNote: " : "Note: ");
		put_text(&page, *note, strlen(*note));
		td_buf_putc(&page.text, '\n');
	}
	return flush(&page);
}

struct td_error *td_why_print(const struct td_why *why, const struct td_print_options *options, FILE *out)
{
	struct td_print_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	ours.size = sizeof(ours);
	if (ours.format == TD_FORMAT_TABLE || ours.format == TD_FORMAT_MARKDOWN)
		return print_for_people(why, &ours, out);
	td_scoped(table) struct td_table *table = NULL;
	if (ours.format != TD_FORMAT_JSON && why->explanations.count)
		TD_TRY(td_why_parts_table(why, &table));
	else
		TD_TRY(td_why_table(why, &table));
	return td_table_print(table, &ours, out);
}
