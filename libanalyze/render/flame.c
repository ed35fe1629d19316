#include "render/flame.h"

#include "base/embedded.h"
#include "base/map.h"
#include "base/times.h"
#include "base/vec.h"
#include "render/escape.h"

#include <inttypes.h>
#include <string.h>

enum {
	DEFAULT_MAX_FRAMES = 20000,
	MOST_UNDRAWN = 200000, // that are listed for the search
	ROW_HEIGHT = 18,
	TITLE_HEIGHT = 28,
	CONTROLS_HEIGHT = 32,
	LABELLED_PERCENT = 2, // until the script measures the page
};

struct stack {
	const char *frames;
	int64_t weight;
};

struct frame {
	const char *name;
	size_t name_size, depth;
	int64_t start, weight;
};

struct graph {
	TD_VEC(struct frame) frames; // callers before their callees; the first is the root
	TD_VEC(size_t) path; // the frames of the last stack
	bool durations, ticks;
};

static void td_drop_graph(struct graph *graph)
{
	td_vec_free(&graph->frames);
	td_vec_free(&graph->path);
}

/** The end of a frame sorts first, so that stacks with the same callers are neighbours. */
static int compare_stacks(const void *left, const void *right)
{
	const char *a = ((const struct stack *)left)->frames;
	const char *b = ((const struct stack *)right)->frames;
	while (*a && *a == *b) {
		a++;
		b++;
	}
	int rank_a = *a == ';' ? 1 : 2 * (unsigned char)*a;
	int rank_b = *b == ';' ? 1 : 2 * (unsigned char)*b;
	return rank_a - rank_b;
}

/** Add @weight to the frame at @depth of the path, first replacing it if it has another name. */
static struct td_error *enter(struct graph *graph, size_t depth, const char *name, size_t size,
			      int64_t weight)
{
	struct frame *frame = depth < graph->path.count ? &graph->frames.at[graph->path.at[depth]] : NULL;
	if (frame && frame->name_size == size && memcmp(frame->name, name, size) == 0) {
		frame->weight += weight;
		return NULL;
	}
	int64_t start = depth ? graph->frames.at[0].weight - weight : 0;
	graph->path.count = depth;
	TD_TRY(td_vec_push(&graph->path, graph->frames.count));
	return td_vec_push(&graph->frames, (struct frame){ name, size, depth, start, weight });
}

static struct td_error *add_stack(struct graph *graph, const struct stack *stack)
{
	if (graph->frames.count && stack->weight > INT64_MAX - graph->frames.at[0].weight)
		return td_error_new(TD_E_LIMIT, "the stacks' weights add up to more than 64 bits hold");
	TD_TRY(enter(graph, 0, "all", strlen("all"), stack->weight));
	size_t depth = 1;
	for (const char *name = stack->frames; *name; depth++) {
		size_t size = strcspn(name, ";");
		TD_TRY(enter(graph, depth, name, size, stack->weight));
		name += size + (name[size] == ';');
	}
	graph->path.count = depth;
	return NULL;
}

static struct td_error *merge_stacks(const struct td_table *table, struct graph *graph)
{
	td_scoped(vec) TD_VEC(struct stack) stacks = { 0 };
	for (size_t i = 0; i < td_table_row_count(table); i++) {
		const struct td_value *row = td_table_row(table, i);
		if (row[0].type == TD_TEXT && row[1].type == TD_INTEGER && row[1].integer > 0)
			TD_TRY(td_vec_push(&stacks, (struct stack){ row[0].text, row[1].integer }));
	}
	td_vec_sort(&stacks, compare_stacks);
	td_vec_each(stack, &stacks)
		TD_TRY(add_stack(graph, stack));
	return NULL;
}

TD_DEFINE_ORDER(compare_by_weight, struct frame, td_compare(b->weight, a->weight) ?: td_compare(a->depth, b->depth) ?: td_compare(a->start, b->start));

TD_DEFINE_ORDER(compare_by_place, struct frame,
		td_compare(a->start, b->start) ?: td_compare(a->depth, b->depth));

static int compare_names(const struct frame *a, const struct frame *b)
{
	return td_compare(a->name_size, b->name_size) ?: memcmp(a->name, b->name, a->name_size);
}

TD_DEFINE_ORDER(compare_by_name, struct frame, compare_names(a, b) ?: compare_by_place(a, b));

/** A caller sorts before its callees, so none is dropped before them. Dropped frames stay past the count. */
static void keep_widest(struct graph *graph, size_t count)
{
	if (graph->frames.count <= count)
		return;
	td_vec_sort(&graph->frames, compare_by_weight);
	graph->frames.count = count;
	td_vec_sort(&graph->frames, compare_by_place);
}

static void draw_name(const struct frame *frame, struct td_buf *out)
{
	static const char semicolon[] = "\\x3b";
	const char *at = frame->name, *end = at + frame->name_size;
	for (const char *found; (found = memmem(at, end - at, semicolon, strlen(semicolon)));) {
		td_escape_html(out, at, found - at);
		td_buf_putc(out, ';');
		at = found + strlen(semicolon);
	}
	td_escape_html(out, at, end - at);
}

/** In integers, so that the caller's locale cannot move the point. */
static struct td_short_text percent_text(int64_t part, int64_t whole)
{
	struct td_short_text out;
	int hundredths = (int)(10000.0 * part / whole + 0.5);
	snprintf(out.text, sizeof(out.text), "%d.%02d%%", hundredths / 100, hundredths % 100);
	return out;
}

static void draw_frame(const struct graph *graph, const struct frame *frame, size_t top, struct td_buf *out)
{
	int64_t total = graph->frames.at[0].weight;
	struct td_short_text share = percent_text(frame->weight, total);
	struct td_short_text amount = graph->durations ? td_duration_text(frame->weight, graph->ticks)
						       : td_count_text(frame->weight);
	// A nested <svg> clips its label.
	td_buf_printf(out,
		      "<svg class=\"frame%s\" x=\"%s\" y=\"%zu\" width=\"%s\" height=\"%d\" "
		      "data-start=\"%" PRId64 "\" data-weight=\"%" PRId64 "\"><title>",
		      frame->weight < total / 100 * LABELLED_PERCENT ? " narrow" : "",
		      percent_text(frame->start, total).text, top + frame->depth * ROW_HEIGHT, share.text,
		      ROW_HEIGHT, frame->start, frame->weight);
	draw_name(frame, out);
	// A name has the same warm color wherever it appears.
	uint32_t hash = td_hash_bytes(frame->name, frame->name_size);
	td_buf_printf(out,
		      " (%s, %s)</title><rect width=\"100%%\" height=\"100%%\" fill=\"#%02x%02x%02x\"/>"
		      "<text x=\"4\" y=\"13\">",
		      amount.text, share.text, 235 + hash % 20, 135 + hash / 32 % 85, 70 + hash / 4096 % 45);
	draw_name(frame, out);
	td_buf_puts(out, "</text></svg>\n");
}

/** The page's search counts the dropped frames too. Each name lists its outermost frames as gap+weight. */
static void list_undrawn(struct frame *frames, size_t count, struct td_buf *out)
{
	if (count > MOST_UNDRAWN)
		td_buf_puts(out, "<g class=\"unlisted\"/>\n");
	count = td_min(count, MOST_UNDRAWN);
	qsort(frames, count, sizeof(*frames), compare_by_name);
	for (const struct frame *frame = frames, *first; frame < frames + count;) {
		td_buf_puts(out, "<g class=\"undrawn\" data-name=\"");
		draw_name(first = frame, out);
		td_buf_puts(out, "\" data-parts=\"");
		for (int64_t end = 0; frame < frames + count && compare_names(first, frame) == 0; frame++) {
			if (frame->start < end)
				continue;
			td_buf_printf(out, "%s%" PRId64 "+%" PRId64, frame == first ? "" : " ",
				      frame->start - end, frame->weight);
			end = frame->start + frame->weight;
		}
		td_buf_puts(out, "\"/>\n");
	}
}

static void draw_controls(size_t top, size_t drawn, size_t hidden, struct td_buf *out)
{
	td_buf_printf(out,
		      "<foreignObject x=\"4\" y=\"%zu\" width=\"280\" height=\"26\">"
		      "<div xmlns=\"http://www.w3.org/1999/xhtml\" class=\"controls\">"
		      "<input type=\"search\" placeholder=\"Search\" aria-label=\"Search frames\"/>"
		      "<button>Reset</button></div></foreignObject>\n"
		      "<text class=\"status\" x=\"290\" y=\"%zu\">%s",
		      top + 3, top + 19,
		      drawn ? "Click a frame to zoom, or use Tab, the arrow keys and Enter."
			    : "There are no stacks.");
	if (hidden)
		td_buf_printf(out, " The %s narrowest are not drawn.", td_count_text(hidden).text);
	td_buf_puts(out, "</text>\n");
}

struct td_error *td_flame_draw(const struct td_table *stacks, const struct td_flame_options *options,
			       struct td_buf *out)
{
	td_scoped(graph) struct graph graph = {
		.durations = td_table_column(stacks, 1)->kind == TD_COLUMN_DURATION,
		.ticks = td_table_in_ticks(stacks),
	};
	TD_TRY(merge_stacks(stacks, &graph));
	size_t all_frames = graph.frames.count;
	keep_widest(&graph, options->max_frames ?: DEFAULT_MAX_FRAMES);
	size_t rows = 0;
	td_vec_each(frame, &graph.frames)
		rows = td_max(rows, frame->depth + 1);

	size_t top = options->title ? TITLE_HEIGHT : 0;
	if (!options->embedded)
		td_buf_puts(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	td_buf_printf(
		out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame\" width=\"100%%\" height=\"%zu\">\n"
		"<style><![CDATA[\n%s]]></style>\n",
		top + CONTROLS_HEIGHT + rows * ROW_HEIGHT, td_embedded_text("libanalyze/render/flame.css"));
	td_put_html(out, "<text class=\"heading\" x=\"4\" y=\"19\">", options->title, "</text>\n");
	draw_controls(top, graph.frames.count, all_frames - graph.frames.count, out);
	td_vec_each(frame, &graph.frames)
		draw_frame(&graph, frame, top + CONTROLS_HEIGHT, out);
	if (all_frames > graph.frames.count)
		list_undrawn(graph.frames.at + graph.frames.count, all_frames - graph.frames.count, out);
	td_buf_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n",
		      td_embedded_text("libanalyze/render/flame.js"));
	return td_buf_check(out);
}
