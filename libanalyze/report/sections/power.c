/* How long each CPU spent in each idle state and at each frequency, if the trace tells. */
#include "report/heat_map.h"

#include <inttypes.h>

enum {
	MOST_ROWS = 2000,
	KHZ_PER_MHZ = 1000,
	MOST_FREQUENCIES = 40, // of one CPU; a driver with no table of them, as intel_pstate, gives thousands
	KHZ_OF_BAND = 100 * KHZ_PER_MHZ,
};

/** One of the section's two tables. */
struct aspect {
	const char *key, *title, *column, *query;
	const char *note;
};

static const struct aspect idle_states = {
	"idle", "Time in each idle state", "state", "@idle-residency",
	"Shares are of the whole window. The state is unknown in gaps, and for a CPU that has no cpu_idle event."
};
static const struct aspect frequencies = {
	"frequency", "Time at each frequency", "khz", "@frequency-residency",
	"Shares are of the whole window. A row with no frequency is the time before the trace tells it, or in gaps."
};

static double share_of(const struct td_residency *residency, int64_t dur)
{
	return td_load_percent(
		(struct td_load){ dur, td_time_sub(residency->columns.to, residency->columns.from) });
}

static struct td_error *add_row(struct td_table *table, const struct td_residency *residency, int64_t cpu,
				struct td_value value, int64_t dur, int64_t count)
{
	if (!dur)
		return NULL;
	return td_table_add_row(table, TD_ROW(td_integer(cpu), value, td_integer(dur),
					      td_real(share_of(residency, dur)), td_integer_if_known(count)));
}

/* The rows of one CPU, with each value rounded down to a multiple of @band. */
static struct td_error *add_stays(struct td_table *table, const struct td_residency *residency,
				  const struct td_cpu_residency *cpu, int64_t band)
{
	struct td_stay sum = { 0 };
	td_vec_each(stay, &cpu->stays) {
		int64_t value = stay->value - stay->value % band;
		if (value != sum.value) {
			TD_TRY(add_row(table, residency, cpu->cpu, td_integer(sum.value), sum.dur,
				       sum.count));
			sum = (struct td_stay){ value };
		}
		sum.dur = td_time_add(sum.dur, stay->dur);
		sum.count += stay->count;
	}
	return add_row(table, residency, cpu->cpu, td_integer(sum.value), sum.dur, sum.count);
}

static struct td_error *add_table(struct td_reporter *reporter, const struct aspect *aspect,
				  const struct td_residency *residency)
{
	const struct td_column columns[] = {
		{ "cpu" },
		{ aspect->column },
		{ "total_dur", TD_COLUMN_DURATION },
		{ "percent", TD_COLUMN_PERCENT },
		{ "entries" },
	};
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->history->ticks, &table));
	TD_TRY(td_table_add_note(table, "%s", aspect->note));
	int64_t band = 1;
	td_vec_each(cpu, &residency->cpus)
		if (residency->series == TD_CPU_FREQUENCY && cpu->stays.count > MOST_FREQUENCIES)
			band = KHZ_OF_BAND;
	if (band > 1)
		TD_TRY(td_table_add_note(
			table, "Frequencies are rounded down to 100 MHz; the command gives each one."));
	struct td_value unknown = residency->series == TD_CPU_IDLE ? td_text("unknown") : td_null();
	td_vec_each(cpu, &residency->cpus) {
		if (td_table_row_count(table) >= MOST_ROWS) {
			TD_TRY(td_table_add_note(
				table, "The CPUs from %" PRId64 " on are left out; select them with --cpu.",
				cpu->cpu));
			break;
		}
		TD_TRY(add_row(table, residency, cpu->cpu, td_text("awake"), cpu->awake, TD_UNKNOWN));
		TD_TRY(add_stays(table, residency, cpu, band));
		TD_TRY(add_row(table, residency, cpu->cpu, unknown, cpu->unknown, TD_UNKNOWN));
	}
	struct td_selection selection = reporter->options.selection;
	selection.pids = selection.comm = NULL;
	td_document_add(reporter->document,
			(struct td_block){
				TD_BLOCK_TABLE, aspect->key, aspect->title, .table = td_take(table),
				.command = td_report_command(reporter->document, "tdsql", reporter->db->name,
							     aspect->query, &selection) });
	return NULL;
}

/** All CPUs together. Shares are in percent. */
struct overall {
	double known_share, unknown_share;
	int64_t least, most;
};

static struct overall sum_up(const struct td_residency *residency)
{
	struct overall overall = { .least = INT64_MAX };
	double cpus = (double)residency->cpus.count;
	td_vec_each(cpu, &residency->cpus) {
		overall.unknown_share += share_of(residency, cpu->unknown) / cpus;
		td_vec_each(stay, &cpu->stays) {
			overall.known_share += share_of(residency, stay->dur) / cpus;
			overall.least = td_min(overall.least, stay->value);
			overall.most = td_max(overall.most, stay->value);
		}
	}
	return overall;
}

static struct td_error *add_idle_states(struct td_reporter *reporter, const struct td_residency *idle)
{
	struct overall overall = sum_up(idle);
	td_document_text(
		reporter->document,
		"The CPUs were in an idle state for %.0f%% of the time. For %.0f%%, the trace does not tell whether they were.",
		overall.known_share, overall.unknown_share);
	TD_TRY(td_heat_map_of_series(reporter, idle, 1, "Idle states over time",
				     "in an idle state: the stronger the color, the longer"));
	return add_table(reporter, &idle_states, idle);
}

static struct td_error *add_frequencies(struct td_reporter *reporter, const struct td_residency *frequency)
{
	struct td_document *document = reporter->document;
	struct overall overall = sum_up(frequency);
	int64_t least = overall.least / KHZ_PER_MHZ, most = overall.most / KHZ_PER_MHZ;
	td_report_say(reporter,
		      "The frequency was between %s and %s MHz, and unknown for %.0f%% of the time.",
		      td_count_text(least).text, td_count_text(most).text, overall.unknown_share);
	TD_TRY(td_heat_map_of_series(reporter, frequency, (double)td_max(overall.most, 1),
				     "Frequency over time",
				     td_document_string(document, "frequency: the strongest color is %s MHz",
							td_count_text(most).text)));
	return add_table(reporter, &frequencies, frequency);
}

struct td_error *td_report_power(struct td_reporter *reporter)
{
	if (reporter->to == TD_UNKNOWN)
		return NULL;
	td_scoped(residency) struct td_residency idle = { TD_CPU_IDLE, td_heat_map_columns(reporter) };
	td_scoped(residency) struct td_residency frequency = { TD_CPU_FREQUENCY, idle.columns };
	TD_TRY(td_residency_measure(reporter->history->model, &reporter->scope, &idle));
	TD_TRY(td_residency_measure(reporter->history->model, &reporter->scope, &frequency));
	if (!idle.has_values && !frequency.has_values)
		return NULL;
	td_document_section(reporter->document, "power", "Power");
	TD_TRY(idle.has_values ? add_idle_states(reporter, &idle) : NULL);
	return frequency.has_values ? add_frequencies(reporter, &frequency) : NULL;
}
