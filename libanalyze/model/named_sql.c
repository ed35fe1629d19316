#include "model/named_sql.h"

#include "base/embedded.h"

void td_named_vsql(struct td_buf *sql, const char *path, const char *name, va_list args)
{
	char heading[64];
	snprintf(heading, sizeof(heading), "\n-- %s:", name);
	td_scoped(buf) struct td_buf format = { 0 };
	const char *at = strstr(td_embedded_text(path), heading);
	for (at = at ? strchr(at + 1, '\n') + 1 : ""; *at && *at != ';'; at++)
		if (*at != '\t')
			td_buf_putc(&format, *at == '\n' ? ' ' : *at);
	sql->failed |= format.failed;
	td_sql_vappend(sql, td_buf_text(&format), args);
}

void td_named_sql(struct td_buf *sql, const char *path, const char *name, ...)
{
	va_list args;
	va_start(args, name);
	td_named_vsql(sql, path, name, args);
	va_end(args);
}
