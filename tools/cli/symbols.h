/* What the shared symbol options mean for an import. */
#pragma once

/** NULL if --sysroot was not given. */
const char *cli_sysroot(void);
