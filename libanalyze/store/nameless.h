/* Lets SQLite use a file that has no name, through /proc/self/fd. Its own VFS resolves such links and fails.
 */
#pragma once

/** The name of the VFS. It takes no locks on such a file, and treats any other as SQLite's own does. */
const char *td_nameless_vfs(void);
