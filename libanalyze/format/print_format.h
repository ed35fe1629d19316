/* What an event's print format tells about its fields. */
#pragma once

#include <stdbool.h>

/** Whether the print format in @format has @call directly followed by the field's @name. */
bool td_printed_by(const char *format, const char *name, const char *call);
/** Whether it shows the array @name as hex, a MAC or IP address or a UUID, and never as a string. */
bool td_printed_as_bytes(const char *format, const char *name);
