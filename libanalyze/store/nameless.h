/* A VFS for a file that has no name, opened through /proc/self/fd. SQLite's own fails on such a link. */
#pragma once

/** The name of the VFS. It takes no locks on such a file, and treats any other as SQLite's own does. */
const char *td_nameless_vfs(void);
