#include "tdview/server.h"

#include "cli/cli.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
	SECRET_BYTES = 16,
	SECRET_LENGTH = 2 * SECRET_BYTES,
	MOST_CONNECTIONS = 64,
	REQUEST_BYTES = 256 << 10, // a request's line holds the SQL
	IDLE_SECONDS = 120,
};

struct server {
	struct td_view *view;
	struct MHD_Daemon *daemon;
	char secret[SECRET_LENGTH + 1], ticket[SECRET_LENGTH + 1];
	char *url, *ticket_url;
	atomic_bool ticket_used, stopping;
};

struct exchange {
	struct server *server;
	struct MHD_Connection *connection;
};

static const char *parameter(void *context, const char *name)
{
	const struct exchange *exchange = context;
	return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

/* A browser cancels a request by closing its connection. */
static bool abandoned(void *context)
{
	const struct exchange *exchange = context;
	struct pollfd peer = {
		MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
		POLLRDHUP,
	};
	return exchange->server->stopping || poll(&peer, 1, 0) > 0;
}

/* Takes @body. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *header,
			       const char *value, char *body, size_t size)
{
	const char *const headers[][2] = {
		{ header, value },
		{ "Content-Security-Policy",
		  "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Referrer-Policy", "no-referrer" },
		{ "Cache-Control", "no-store" },
	};
	struct MHD_Response *response =
		cli_allocated(MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE));
	enum MHD_Result result = MHD_YES;
	for (size_t i = 0; result == MHD_YES && i < sizeof(headers) / sizeof(*headers); i++)
		result = MHD_add_response_header(response, headers[i][0], headers[i][1]);
	if (result == MHD_YES)
		result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *message)
{
	return respond(connection, status, "Content-Type", "text/plain; charset=utf-8",
		       cli_allocated(strdup(message)), strlen(message));
}

/* Another site's name can be made to resolve to 127.0.0.1. The port may differ, as through an SSH tunnel. */
static bool is_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
	for (size_t i = 0; host && i < sizeof(names) / sizeof(*names); i++) {
		if (strncmp(host, names[i], strlen(names[i])) != 0)
			continue;
		const char *port = host + strlen(names[i]);
		return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

/* What follows "/SECRET/" in @url, or NULL. The time taken does not tell how much of it was right. */
static const char *after_secret(const char *url, const char *secret)
{
	if (strlen(url) < SECRET_LENGTH + 2 || url[0] != '/' || url[SECRET_LENGTH + 1] != '/')
		return NULL;
	unsigned difference = 0;
	for (size_t i = 0; i < SECRET_LENGTH; i++)
		difference |= (unsigned char)(url[1 + i] ^ secret[i]);
	return difference ? NULL : url + SECRET_LENGTH + 2;
}

static enum MHD_Result answer(struct server *server, struct MHD_Connection *connection, const char *path)
{
	struct exchange exchange = { server, connection };
	const char *media_type;
	char *body;
	size_t size;
	struct td_error *error =
		td_view_answer(server->view,
			       &TD_OPTIONS(td_view_request, .path = path, .parameter = parameter,
					   .abandoned = abandoned, .context = &exchange),
			       &media_type, &body, &size);
	if (!error)
		return respond(connection, MHD_HTTP_OK, "Content-Type", media_type, body, size);
	unsigned status = td_error_code(error) == TD_E_NOT_FOUND ? MHD_HTTP_NOT_FOUND : MHD_HTTP_BAD_REQUEST;
	enum MHD_Result result = refuse(connection, status, td_error_message(error));
	td_error_free(error);
	return result;
}

// NOLINTBEGIN(readability-non-const-parameter): libmicrohttpd fixes the signature
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
// NOLINTEND(readability-non-const-parameter)
{
	struct server *server = context;
	(void)version, (void)upload;
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 || *upload_size)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "tdview answers only GET.");
	if (!*state) { // an answer to the first call would close the connection
		*state = server;
		return MHD_YES;
	}
	if (!is_loopback(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST)))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "tdview answers only as 127.0.0.1 or localhost.");
	if (after_secret(url, server->ticket) && !atomic_exchange(&server->ticket_used, true))
		return respond(connection, MHD_HTTP_SEE_OTHER, "Location", server->url, NULL, 0);
	const char *path = after_secret(url, server->secret);
	if (!path)
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "This address lacks the secret. Open the whole URL that tdview printed.");
	return answer(server, connection, path);
}

static struct td_error *make_secret(char *secret)
{
	unsigned char bytes[SECRET_BYTES];
	if (getentropy(bytes, sizeof(bytes)))
		return td_error_new(TD_E_IO, "cannot make a secret: %s", strerror(errno));
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
	return NULL;
}

static struct td_error *listen_on_loopback(unsigned *port, int *listener)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	*listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (*listener < 0 || setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(*listener, (struct sockaddr *)&address, size) || listen(*listener, SOMAXCONN) ||
	    getsockname(*listener, (struct sockaddr *)&address, &size)) {
		struct td_error *error =
			td_error_new(TD_E_IO, "cannot listen on port %u: %s; choose another with --port",
				     *port, strerror(errno));
		if (*listener >= 0)
			close(*listener);
		return error;
	}
	*port = ntohs(address.sin_port);
	return NULL;
}

static char *spell_url(unsigned port, const char *secret, const char *fragment)
{
	char *url;
	int size =
		asprintf(&url, "http://127.0.0.1:%u/%s/%s%s", port, secret, *fragment ? "#" : "", fragment);
	return cli_allocated(size < 0 ? NULL : url);
}

struct td_error *server_start(struct td_view *view, unsigned port, const char *fragment,
			      struct server **server)
{
	struct server *made = *server = cli_allocated(calloc(1, sizeof(*made)));
	made->view = view;
	int listener = -1;
	struct td_error *error =
		make_secret(made->secret) ?: make_secret(made->ticket) ?: listen_on_loopback(&port, &listener);
	if (error)
		return error;
	made->url = spell_url(port, made->secret, fragment);
	made->ticket_url = spell_url(port, made->ticket, "");
	made->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL | MHD_USE_ITC,
		0, NULL, NULL, on_request, made, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)REQUEST_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
	return made->daemon ? NULL : td_error_new(TD_E_IO, "cannot start the web server");
}

void server_stop(struct server *server)
{
	if (!server)
		return;
	server->stopping = true;
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	free(server->url);
	free(server->ticket_url);
	free(server);
}

const char *server_url(const struct server *server)
{
	return server->url;
}

const char *server_ticket_url(const struct server *server)
{
	return server->ticket_url;
}
