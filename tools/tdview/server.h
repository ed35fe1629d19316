/* A view over HTTP, on the loopback address, for whoever knows its secret. */
#pragma once

#include <td/view.h>

struct server;

/** Port 0 is any free one. The page opens at @fragment, which may be empty. Stop it even after an error. */
struct td_error *server_start(struct td_view *view, unsigned port, const char *fragment,
			      struct server **server);
/** Cancel the answers in progress, and wait for them. NULL is fine. */
void server_stop(struct server *server);

/** The page's address, which holds the secret. */
const char *server_url(const struct server *server);
/** An address that leads to the page only once, for a command line, which other users can read. */
const char *server_ticket_url(const struct server *server);
