#include "counter/number.h"

#include "base/scope.h"
#include "base/times.h"
#include "counter/counts.h"

#include <math.h>

enum {
	MAX_GROUPS = 12,
};

/* Only the first two can stand before a fraction. Then come apostrophes, and spaces that do not break. */
static const char *const marks[] = { ".", ",", "'", "\u2019", " ", "\u00a0", "\u202f", "\u2009", "\xa0" };

/* Digits, and the mark that stands before them. */
struct group {
	const char *mark, *digits;
	size_t size;
};

/* The mark at @text, if digits follow that can belong to the same number. */
static const char *mark_at(const char *text)
{
	for (size_t i = 0; i < td_countof(marks); i++) {
		size_t size = strlen(marks[i]);
		if (strncmp(text, marks[i], size) != 0)
			continue;
		size_t digits = td_digit_count(text + size);
		return (*text == ' ' ? digits == 3 : digits > 0) ? marks[i] : NULL;
	}
	return NULL;
}

size_t td_number_length(const char *text)
{
	size_t length = td_digit_count(text);
	for (const char *mark; length && (mark = mark_at(text + length));) {
		length += strlen(mark);
		length += td_digit_count(text + length);
	}
	return length;
}

static size_t split_groups(const char *text, size_t size, struct group *groups)
{
	const char *end = text + size, *mark = NULL;
	for (size_t count = 0; count < MAX_GROUPS;) {
		size_t digits = td_digit_count(text);
		if (!digits)
			break;
		groups[count++] = (struct group){ mark, text, digits };
		text += digits;
		if (text == end)
			return count;
		mark = mark_at(text);
		if (text > end || !mark)
			break;
		text += strlen(mark);
	}
	return 0;
}

/* Groups have three digits, or two before the last as in India, or all four as in Taiwan. */
static bool is_grouped(const struct group *groups, size_t count)
{
	if (count == 1)
		return true;
	size_t last = groups[count - 1].size;
	if ((last != 3 && last != 4) || groups[0].size > last || *groups[0].digits == '0')
		return false;
	for (size_t i = 1; i < count - 1; i++)
		if (groups[i].mark != groups[count - 1].mark ||
		    (groups[i].size != last && (groups[i].size != 2 || last != 3)))
			return false;
	return true;
}

static struct td_value value_of(const struct group *groups, size_t count, size_t decimals)
{
	struct td_value number = td_integer(0);
	for (size_t i = 0; i < count; i++) {
		for (size_t at = 0; at < groups[i].size; at++) {
			bool fits = number.type == TD_INTEGER && number.integer <= INT64_MAX / 10;
			number =
				fits ? td_integer(number.integer * 10) : td_real(td_number_real(number) * 10);
			number = td_number_add(number, td_integer(groups[i].digits[at] - '0'));
		}
	}
	return decimals ? td_real(td_number_real(number) / pow(10, (double)decimals)) : number;
}

enum td_number_reading td_number_read(const char *text, size_t size, enum td_lone_mark lone_mark,
				      struct td_value *number)
{
	const size_t longest = 64;
	struct group groups[MAX_GROUPS];
	size_t count = size <= longest ? split_groups(text, size, groups) : 0;
	if (!count)
		return TD_NOT_A_NUMBER;
	struct group *last = &groups[count - 1];
	bool whole = is_grouped(groups, count);
	bool fraction = count > 1 && strchr(".,", *last->mark) && last->mark != last[-1].mark &&
			is_grouped(groups, count - 1);
	if (whole && fraction) {
		if (lone_mark == TD_MARK_UNKNOWN || (lone_mark == TD_MARK_GROUPS && last->size != 3))
			return TD_NUMBER_AMBIGUOUS;
		fraction = lone_mark == TD_MARK_IS_DECIMAL;
	} else if (!whole && !fraction) {
		return TD_NOT_A_NUMBER;
	}
	while (fraction && last->size && last->digits[last->size - 1] == '0')
		last->size--;
	*number = value_of(groups, count, fraction ? last->size : 0);
	return TD_NUMBER;
}

bool td_seconds_read(const char *text, size_t size, int64_t *ns)
{
	char copy[32];
	size_t whole = td_digit_count(text);
	if (!whole || whole + 1 >= size || size > sizeof(copy) || !strchr(".,", text[whole]))
		return false;
	memcpy(copy, text, size);
	copy[whole] = '.';
	const char *at = copy;
	return td_decimal_read(&at, copy + size, TD_NS_PER_SECOND, ns) && at == copy + size;
}
