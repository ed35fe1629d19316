#include "cli/cli.h"
#include "tdview/server.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	HIGHEST_PORT = 65535,
	MS_BETWEEN_CHECKS = 200,
};

static unsigned port;
static bool no_open;
static const char *at, *pids, *host_path;

static const struct cli_tool tool = {
	.name = "tdview",
	.summary = "Show a trace of any size as a timeline in the browser",
	.usage = "TRACE [--at T] [--pid LIST] [--port N] [--no-open]",
	.description =
		"Serves a page on the loopback address until it is interrupted, and opens it in the "
		"browser. The first line of the output is the page's URL. The URL contains a secret, and "
		"any user of this machine who has it can read the trace. In the page, press ? for a list of "
		"the keys.",
	.examples = "# Look at a trace\n"
		    "tdview trace.dat\n"
		    "# Start with thread 1234 at that time\n"
		    "tdview trace.dat --pid 1234 --at 9.7300\n"
		    "# On a server, for a browser behind ssh -L 8080:127.0.0.1:8080\n"
		    "tdview trace.dat --port 8080 --no-open\n"
		    "# A guest together with its host\n"
		    "tdview guest.dat --host host.dat",
	.options =
		(const struct cli_option[]){
			{ "at", 0, "T", "Start zoomed in on this time", .text = &at },
			{ "pid", 0, "LIST", "Start with these threads pinned", .text = &pids },
			{ "host", 0, "TRACE", "Show the host's trace too, and follow delays into it",
			  .text = &host_path },
			{ "port", 0, "N", "Listen on this port (default: 0, any free one)", .number = &port },
			{ "no-open", 0, NULL, "Only print the URL", .flag = &no_open },
			{ 0 },
		},
	.shared = CLI_SYMBOLS | CLI_TOPOLOGY | CLI_DEFINITIONS,
	.min_operands = 1,
	.max_operands = 1,
};

/* Gives the opener's pid, or 0. It gets a process group of its own, so that Ctrl-C spares the browser. */
static pid_t open_browser(const char *url)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	pid_t opener;
	int failed = posix_spawnp(&opener, "xdg-open", &files, &attributes,
				  (char *[]){ "xdg-open", (char *)url, NULL }, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return failed ? 0 : opener;
}

static void serve_until_interrupted(const struct server *server)
{
	static const char no_browser[] = "no browser could be started; open the URL above yourself";
	printf("%s\n", server_url(server));
	if (fflush(stdout))
		return;
	pid_t opener = no_open ? 0 : open_browser(server_ticket_url(server));
	if (!no_open && !opener)
		cli_note("%s", no_browser);
	cli_note("serving until Ctrl-C");
	while (!cli_interrupted()) {
		poll(NULL, 0, MS_BETWEEN_CHECKS);
		int status;
		if (opener && waitpid(opener, &status, WNOHANG) == opener) {
			opener = 0;
			if (status)
				cli_note("%s", no_browser);
		}
	}
}

static struct td_error *show(struct td_db *db, struct td_db *host)
{
	struct td_view *view = NULL;
	struct server *server = NULL;
	char *fragment = NULL;
	struct td_error *error =
		td_view_open(db, &TD_OPTIONS(td_view_options, .host = host, .configure = cli_configure), &view)
			?: td_view_link(view, at, pids, &fragment)
			?: server_start(view, port, fragment, &server);
	if (!error)
		serve_until_interrupted(server);
	server_stop(server);
	free(fragment);
	td_view_close(view);
	return error;
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	if (port > HIGHEST_PORT)
		cli_usage_error("--port takes a number up to %d", HIGHEST_PORT);
	struct td_db *db = NULL, *host = NULL;
	struct td_error *error = cli_open(arguments->operands[0], false, &db) ?: cli_open_host(host_path, &host) ?: show(db, host);
	td_db_close(host);
	return cli_finish(error, db);
}
