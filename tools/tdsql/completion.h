/* What Tab does at the prompt. */
#pragma once

#include "tdsql/session.h"

#include <histedit.h>

/** Complete the word before the cursor, or list its choices. Gives what libedit should do next. */
unsigned char complete_word(EditLine *editor, struct td_db *db, const struct text *pending, FILE *screen);
