/* Handlers that run for long, and interrupts that come so often that they take a CPU over. */
#include "analysis/findings/finders.h"
#include "model/interrupts.h"

#define LONG_SOFTIRQ (5 * TD_MILLISECONDS)
#define STORM_WINDOW (10 * TD_MILLISECONDS)
enum {
	STORM_CALLS = 200, // in a window: 20,000 a second
	BUSY_STORM_CALLS = 20, // are enough where they take half of the window
};

/* Calls of one handler on one CPU. */
struct burst {
	int64_t ts, end, calls, time;
};

struct source {
	struct td_interrupt handler; // only its kind, name and CPU
	struct burst window; // the current one
	struct burst storm; // the stormy windows just before it
};

struct sources {
	const struct td_finder_search *search;
	struct td_strings keys;
	TD_VEC(struct source) all; // by the id of their key
};

static void td_drop_sources(struct sources *sources)
{
	td_strings_free(&sources->keys);
	td_vec_free(&sources->all);
}

static const char *noun_of(const struct td_interrupt *call)
{
	if (call->kind == TD_SPAN_NMI)
		return "NMI handler";
	return call->kind == TD_SPAN_IRQ ? "interrupt" : "soft interrupt";
}

static struct td_error *tell_on_cpu(const struct td_finder_search *search, struct td_finding *finding,
				    int64_t end, struct td_words *words)
{
	td_put_show_command(&words->command, search->history, finding->ts, end);
	td_buf_printf(&words->command, " --cpu %" PRId64, finding->cpu);
	return td_finding_tell(search->findings, finding, words);
}

static struct td_error *report_long(const struct td_finder_search *search, const struct td_interrupt *call)
{
	const struct td_history *history = search->history;
	struct td_finding occurrence =
		td_finding_of(&td_long_handler_kind, TD_SEVERITY_WARNING, call->ts, call->self_dur);
	occurrence.cpu = call->cpu;
	struct td_finding *finding;
	TD_TRY(td_findings_count(search->findings, &occurrence, call->name, &finding));
	if (!finding)
		return NULL;
	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text, "The %s %s ran for %s on CPU %" PRId64 ".", noun_of(call), call->name,
		      td_dur_of(history, call->self_dur), call->cpu);
	td_buf_printf(&words.evidence,
		      "It was entered at %s and left at %s; what interrupted it is not counted. In a virtual "
		      "machine, time that the host took is.",
		      td_time_of(history, call->ts), td_time_of(history, call->end));
	return tell_on_cpu(search, finding, call->end, &words);
}

static struct td_error *end_storm(const struct td_finder_search *search, struct source *source)
{
	const struct td_history *history = search->history;
	const struct burst storm = source->storm;
	source->storm = (struct burst){ 0 };
	if (!storm.calls)
		return NULL;
	int64_t length = td_max(td_time_sub(storm.end, storm.ts), 1);
	// Within a single window, one stalled call can make up that half.
	enum td_severity severity = storm.time >= length / 2 && length >= 2 * STORM_WINDOW
					    ? TD_SEVERITY_CRITICAL
					    : TD_SEVERITY_WARNING;
	struct td_finding *finding, occurrence = td_finding_of(&td_storm_kind, severity, storm.ts, length);
	occurrence.cpu = source->handler.cpu;
	TD_TRY(td_findings_count(search->findings, &occurrence, source->handler.name, &finding));
	if (!finding)
		return NULL;
	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text,
		      "The %s %s ran %s times in %s on CPU %" PRId64 ", and took %s of that time.",
		      noun_of(&source->handler), source->handler.name, td_count_text(storm.calls).text,
		      td_dur_of(history, length), finding->cpu, td_share_text(storm.time, length).text);
	td_buf_printf(&words.evidence, "From %s to %s it came every %s, and ran for %s, on average.",
		      td_time_of(history, storm.ts), td_time_of(history, storm.end),
		      td_dur_of(history, length / storm.calls), td_dur_of(history, storm.time / storm.calls));
	return tell_on_cpu(search, finding, storm.end, &words);
}

static void add_burst(struct burst *burst, struct burst more)
{
	if (!burst->calls)
		burst->ts = more.ts;
	burst->end = more.end;
	burst->calls += more.calls;
	burst->time = td_time_add(burst->time, more.time);
}

static struct td_error *end_window(const struct td_finder_search *search, struct source *source)
{
	const struct burst window = source->window;
	source->window = (struct burst){ 0 };
	bool stormy = window.calls >= STORM_CALLS ||
		      (window.calls >= BUSY_STORM_CALLS && window.time >= STORM_WINDOW / 2);
	if (!stormy || td_time_sub(window.ts, source->storm.end) > STORM_WINDOW)
		TD_TRY(end_storm(search, source));
	if (stormy)
		add_burst(&source->storm, window);
	return NULL;
}

static struct td_error *add_call(void *context, const struct td_interrupt *call)
{
	struct sources *sources = context;
	const struct td_finder_search *search = sources->search;
	if (!td_ranges_hold(&search->scope->cpus, call->cpu) ||
	    !td_scope_overlaps(search->scope, call->ts, td_time_sub(call->end, call->ts)))
		return NULL;
	if (call->self_dur >= (call->kind == TD_SPAN_SOFTIRQ ? LONG_SOFTIRQ : TD_LONG_HANDLER))
		TD_TRY(report_long(search, call));
	const int64_t identity[] = { call->kind, call->cpu, (intptr_t)call->name };
	const struct td_string *key = TD_NEED(td_strings_add(&sources->keys, identity, sizeof(identity)));
	TD_TRY(td_vec_extend(&sources->all, key->id + 1));
	struct source *source = &sources->all.at[key->id];
	source->handler = *call;
	if (source->window.calls && td_time_sub(call->ts, source->window.ts) >= STORM_WINDOW)
		TD_TRY(end_window(search, source));
	add_burst(&source->window, (struct burst){ call->ts, call->end, 1, call->self_dur });
	return NULL;
}

static struct td_error *find_in_interrupts(const struct td_finder_search *search)
{
	td_scoped(sources) struct sources sources = { search };
	TD_TRY(td_interrupts_visit(search->history, search->scope->from, search->scope->to, add_call,
				   &sources));
	td_vec_each(source, &sources.all) {
		TD_TRY(end_window(search, source));
		TD_TRY(end_storm(search, source));
	}
	return NULL;
}

/* Interrupts are searched on the CPUs where they took a tenth of the delay. */
static struct td_error *find_in_delay(const struct td_finder_search *search)
{
	const struct td_explanation *explanation = search->explanation;
	td_scoped(scope) struct td_scope scope = *search->scope;
	td_vec_each(part, &explanation->parts)
		if (td_is_interrupt(part->cause) && !part->on_host &&
		    part->dur >= explanation->delay.dur / 10)
			TD_TRY(td_vec_push(&scope.cpus, (struct td_range){ part->cpu, part->cpu }));
	if (!scope.cpus.count)
		return NULL;
	return find_in_interrupts(&(struct td_finder_search){ search->history, &scope, search->findings });
}

const struct td_finding_kind td_storm_kind = { "irq_storm", "Interrupt storm", 0.5, find_in_interrupts,
					       find_in_delay };
/* Nothing shows that any thread needed the CPU meanwhile. */
const struct td_finding_kind td_long_handler_kind = { "long_handler", "Long interrupt handler", 0.25 };
