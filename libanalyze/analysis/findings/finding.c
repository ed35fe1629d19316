/* A list of findings, in which equal causes are counted together. */
#include "analysis/causes/thread_roles.h"
#include "analysis/findings/finders.h"

enum {
	MOST_OF_A_KIND = 5,
	EVENTS_FOR_EFFORT = 2000000, // the least effort is given again for so many
};

int64_t td_finder_effort(const struct td_finder_search *search, int64_t least)
{
	double events = (double)td_model_events_read(search->history->model);
	return (int64_t)((double)least * td_min(1 + events / EVENTS_FOR_EFFORT, 1e6));
}

struct td_error *td_search_delay(const struct td_finder_search *search, const struct td_delay *delay,
				 td_finder *find)
{
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	TD_TRY(td_explain_parts(search->history, delay, &explanation));
	return find(&(struct td_finder_search){ search->history, search->scope, search->findings,
						.explanation = &explanation });
}

const char *td_finding_kind_name(const struct td_finding_kind *kind)
{
	return kind->name;
}

const char *td_severity_name(enum td_severity severity)
{
	if (severity == TD_SEVERITY_INFO)
		return "info";
	return severity == TD_SEVERITY_WARNING ? "warning" : "critical";
}

struct td_finding td_finding_of(const struct td_finding_kind *kind, enum td_severity severity, int64_t ts,
				int64_t dur)
{
	return (struct td_finding){
		.kind = kind,
		.severity = severity,
		.ts = ts,
		.dur = dur,
		.utid = TD_UNKNOWN,
		.pid = TD_UNKNOWN,
		.cpu = TD_UNKNOWN,
		.delay.dur = TD_UNKNOWN,
		.culprit_pid = TD_UNKNOWN,
		.harm = (double)dur * kind->weight,
	};
}

void td_finding_place(struct td_finding *occurrence, const struct td_explanation *explanation, int64_t cpu)
{
	occurrence->utid = explanation->delay.utid;
	occurrence->pid = explanation->pid;
	occurrence->comm = explanation->comm;
	occurrence->cpu = cpu;
	occurrence->delay = explanation->delay;
}

struct td_error *td_findings_count(struct td_findings *findings, const struct td_finding *occurrence,
				   const char *culprit, struct td_finding **finding)
{
	*finding = NULL;
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_puts(&text, occurrence->kind->name);
	td_buf_putc(&text, ':');
	td_put_family(&text, culprit);
	const struct td_string *cause =
		TD_NEED(text.failed ? NULL : td_strings_add(&findings->causes, text.data, text.size));
	TD_TRY(td_vec_extend(&findings->list, cause->id + 1));

	struct td_finding *worst = &findings->list.at[cause->id];
	int64_t count = ++worst->count;
	// Nobody waits for the kernel's housekeeping as they do for a program.
	double harm = td_is_kernel_thread(occurrence->comm) ? occurrence->harm / 10 : occurrence->harm;
	if (count > 1 && (occurrence->severity != worst->severity ? occurrence->severity < worst->severity
								  : harm <= worst->harm))
		return NULL;
	*worst = *occurrence;
	worst->cause = cause->text;
	worst->count = count;
	worst->harm = harm;
	*finding = worst;
	return NULL;
}

struct td_error *td_finding_tell(struct td_findings *findings, struct td_finding *finding,
				 struct td_words *words)
{
	TD_TRY(td_keep_copy(&findings->arena, &finding->comm));
	TD_TRY(td_keep_copy(&findings->arena, &finding->delay.sample));
	TD_TRY(td_keep_copy(&findings->arena, &finding->culprit_comm));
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

TD_DEFINE_ORDER(gravest_first, struct td_finding,
		td_compare(b->severity, a->severity)
			?: (td_compare(b->harm, a->harm) ?: strcmp(a->cause, b->cause)));

struct kind_count {
	const struct td_finding_kind *kind;
	size_t causes;
};

struct td_error *td_findings_close(struct td_findings *findings, int64_t shortest)
{
	td_vec_sort(&findings->list, gravest_first);
	td_scoped(vec) TD_VEC(struct kind_count) counts = { 0 };
	size_t kept = 0;
	td_vec_each(finding, &findings->list) {
		size_t at = 0;
		while (at < counts.count && counts.at[at].kind != finding->kind)
			at++;
		TD_TRY(td_vec_extend(&counts, at + 1));
		counts.at[at].kind = finding->kind;
		if ((!finding->kind->minor || finding->dur >= shortest) &&
		    counts.at[at].causes++ < MOST_OF_A_KIND)
			findings->list.at[kept++] = *finding;
	}
	findings->list.count = kept;
	td_vec_each(count, &counts)
		if (count->causes > MOST_OF_A_KIND)
			TD_TRY(td_findings_note(findings, "%s: only the worst %d of %zu causes are listed.",
						count->kind->title, MOST_OF_A_KIND, count->causes));
	return NULL;
}

void td_findings_free(struct td_findings *findings)
{
	td_vec_free(&findings->list);
	td_vec_free(&findings->notes);
	td_vec_free(&findings->incidents);
	td_strings_free(&findings->causes);
	td_arena_free(&findings->arena);
}
