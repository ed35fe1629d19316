/* A list of findings, in which equal causes are counted together. */
#include "analysis/findings/finders.h"

enum {
	MOST_OF_A_KIND = 5,
};

static const struct {
	const char *name, *title;
} kinds[] = {
	[TD_FINDING_PRIORITY_INVERSION] = { "priority_inversion", "Priority inversion" },
	[TD_FINDING_RT_HOG] = { "rt_hog", "Real-time hog" },
	[TD_FINDING_IDLE_CPU] = { "idle_cpu", "Waiting beside an idle CPU" },
	[TD_FINDING_IRQ_STORM] = { "irq_storm", "Interrupt storm" },
	[TD_FINDING_LONG_HANDLER] = { "long_handler", "Long interrupt handler" },
	[TD_FINDING_LATE_TIMER] = { "late_timer", "Late timer" },
	[TD_FINDING_LONG_D_STATE] = { "long_d_state", "Long D state" },
	[TD_FINDING_LOST_EVENTS] = { "lost_events", "Lost events" },
};

const char *td_finding_kind_name(enum td_finding_kind kind)
{
	return kinds[kind].name;
}

const char *td_finding_kind_title(enum td_finding_kind kind)
{
	return kinds[kind].title;
}

const char *td_severity_name(enum td_severity severity)
{
	if (severity == TD_SEVERITY_INFO)
		return "info";
	return severity == TD_SEVERITY_WARNING ? "warning" : "critical";
}

struct td_finding td_finding_of(enum td_finding_kind kind, enum td_severity severity, int64_t ts, int64_t dur)
{
	return (struct td_finding){
		.kind = kind,
		.severity = severity,
		.ts = ts,
		.dur = dur,
		.utid = TD_UNKNOWN,
		.pid = TD_UNKNOWN,
		.cpu = TD_UNKNOWN,
	};
}

void td_finding_place(struct td_finding *occurrence, const struct td_explanation *explanation,
		      const struct td_part *part)
{
	occurrence->utid = explanation->delay.utid;
	occurrence->pid = explanation->pid;
	occurrence->comm = explanation->comm;
	occurrence->cpu = part->cpu;
}

struct td_error *td_findings_count(struct td_findings *findings, const struct td_finding *occurrence,
				   const char *culprit, struct td_finding **finding)
{
	*finding = NULL;
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_puts(&text, kinds[occurrence->kind].name);
	td_buf_putc(&text, ':');
	td_put_family(&text, culprit);
	const struct td_string *cause =
		text.failed ? NULL : td_strings_add(&findings->causes, text.data, text.size);
	if (!cause)
		return td_error_nomem();
	TD_TRY(td_vec_extend(&findings->list, cause->id + 1));

	struct td_finding *worst = &findings->list.at[cause->id];
	int64_t count = ++worst->count;
	if (count > 1 && (occurrence->severity != worst->severity ? occurrence->severity < worst->severity
								  : occurrence->dur <= worst->dur))
		return NULL;
	*worst = *occurrence;
	worst->cause = cause->text;
	worst->count = count;
	*finding = worst;
	return NULL;
}

struct td_error *td_finding_tell(struct td_findings *findings, struct td_finding *finding,
				 struct td_words *words)
{
	if (finding->comm) {
		finding->comm = td_arena_copy(&findings->arena, finding->comm, strlen(finding->comm));
		if (!finding->comm)
			return td_error_nomem();
	}
	TD_TRY(td_keep_words(&findings->arena, &words->text, &finding->text));
	TD_TRY(td_keep_words(&findings->arena, &words->evidence, &finding->evidence));
	return td_keep_words(&findings->arena, &words->command, &finding->command);
}

void td_words_free(struct td_words *words)
{
	td_buf_free(&words->text);
	td_buf_free(&words->evidence);
	td_buf_free(&words->command);
}

struct td_error *td_findings_note(struct td_findings *findings, const char *format, ...)
{
	td_scoped(buf) struct td_buf text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	td_buf_vprintf(&text, format, arguments);
	va_end(arguments);
	const char *note;
	TD_TRY(td_keep_words(&findings->arena, &text, &note));
	return td_vec_push(&findings->notes, note);
}

static int gravest_first(const void *left, const void *right)
{
	const struct td_finding *a = left, *b = right;
	if (a->severity != b->severity)
		return td_compare(b->severity, a->severity);
	if (a->kind != b->kind)
		return td_compare(a->kind, b->kind);
	return a->dur != b->dur ? td_compare(b->dur, a->dur) : strcmp(a->cause, b->cause);
}

struct td_error *td_findings_close(struct td_findings *findings, int64_t shortest)
{
	td_vec_sort(&findings->list, gravest_first);
	size_t seen[td_countof(kinds)] = { 0 }, kept = 0;
	td_vec_each(finding, &findings->list) {
		bool minor = finding->kind == TD_FINDING_RT_HOG || finding->kind == TD_FINDING_IDLE_CPU;
		if ((!minor || finding->dur >= shortest) && seen[finding->kind]++ < MOST_OF_A_KIND)
			findings->list.at[kept++] = *finding;
	}
	findings->list.count = kept;
	for (size_t kind = 0; kind < td_countof(kinds); kind++)
		if (seen[kind] > MOST_OF_A_KIND)
			TD_TRY(td_findings_note(findings, "%s: only the worst %d of %zu causes are listed.",
						kinds[kind].title, MOST_OF_A_KIND, seen[kind]));
	return NULL;
}

void td_findings_free(struct td_findings *findings)
{
	td_vec_free(&findings->list);
	td_vec_free(&findings->notes);
	td_strings_free(&findings->causes);
	td_arena_free(&findings->arena);
}
