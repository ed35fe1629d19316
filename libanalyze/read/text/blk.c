/* The blk tracer's lines, as the records that blktrace_api.h defines. */
#include "read/text/body.h"

#include <linux/blktrace_api.h>

enum {
	SECTOR_SIZE = 512,
};

static const struct {
	const char *letters, *word; // the second is for options/verbose
	unsigned action;
} actions[] = {
	{ "Q", "queue", BLK_TA_QUEUE },
	{ "M", "backmerge", BLK_TA_BACKMERGE },
	{ "F", "frontmerge", BLK_TA_FRONTMERGE },
	{ "G", "getrq", BLK_TA_GETRQ },
	{ "S", "sleeprq", BLK_TA_SLEEPRQ },
	{ "R", "requeue", BLK_TA_REQUEUE },
	{ "D", "issue", BLK_TA_ISSUE },
	{ "C", "complete", BLK_TA_COMPLETE },
	{ "P", "plug", BLK_TA_PLUG },
	{ "U", "unplug_io", BLK_TA_UNPLUG_IO },
	{ "UT", "unplug_timer", BLK_TA_UNPLUG_TIMER },
	{ "I", "insert", BLK_TA_INSERT },
	{ "X", "split", BLK_TA_SPLIT },
	{ "B", "bounce", __BLK_TA_BOUNCE },
	{ "A", "remap", BLK_TA_REMAP },
	{ "m", "message", BLK_TN_MESSAGE },
};

/* 0 if @word names none. */
static unsigned action_of(struct td_chars word)
{
	for (size_t i = 0; i < td_countof(actions); i++)
		if (td_chars_are(word, actions[i].letters) || td_chars_are(word, actions[i].word))
			return actions[i].action;
	return 0;
}

/* "FWFS": a flush before, the operation, and its qualifiers. */
static unsigned categories_of(struct td_chars rwbs)
{
	static const char letters[] = "DWRFASM";
	static const unsigned bits[] = { BLK_TC_DISCARD, BLK_TC_WRITE, BLK_TC_READ, BLK_TC_FUA,
					 BLK_TC_AHEAD,	 BLK_TC_SYNC,  BLK_TC_META, 0 };
	unsigned categories = td_chars_take(&rwbs, "F") ? BLK_TC_FLUSH : 0;
	for (; rwbs.at < rwbs.end; rwbs.at++)
		categories |= bits[strchrnul(letters, *rwbs.at) - letters];
	return categories;
}

static struct td_chars take_word(struct td_chars *text)
{
	td_chars_skip_blanks(text);
	return td_chars_take_until(text, " ");
}

/* "8,16   D  WS 90112 + 16 [pump]", or with an error's number in the brackets of a completion. */
bool td_body_parse_blk(struct td_body *body, struct td_chars text)
{
	struct td_chars device = take_word(&text);
	td_chars_take_shape(&text, "~9 ~9.9 ~9 "); // the head of options/blk_classic
	td_chars_take_shape(&text, "~9,9 "); // a cgroup, or else its name
	struct td_chars word = take_word(&text);
	unsigned action =
		action_of(td_chars_start(word, "/") || td_chars_start(word, "<") ? take_word(&text) : word);
	td_body_start(body, "blktrace");
	if (!action || !td_chars_find(device, ",") || !td_body_add(body, td_chars_of("device"), device))
		return false;
	action |= BLK_TC_ACT(categories_of(take_word(&text)));

	uint64_t sector = 0, sectors = 0;
	td_chars_skip_blanks(&text);
	if (td_chars_take_decimal(&text, &sector) && td_chars_take(&text, " + "))
		td_chars_take_decimal(&text, &sectors);
	td_body_add_number(body, "sector", (int64_t)sector);
	td_body_add_number(body, "bytes", (int64_t)(sectors * SECTOR_SIZE));
	td_body_add_number(body, "action", action);
	if (action & BLK_TC_ACT(BLK_TC_COMPLETE | BLK_TC_REQUEUE) && td_chars_take_shape(&text, "~["))
		td_body_add(body, td_chars_of("error"), td_chars_take_until(&text, "]"));
	bool is_whole = text.at < text.end &&
			(text.end[-1] == ']' || td_chars_find(text, "] ") || td_chars_find(text, " <- "));
	return is_whole || action & BLK_TC_ACT(BLK_TC_NOTIFY);
}
