"""python_folder.py PREFIX: print where this Python looks for modules under PREFIX, or would by convention."""

import site
import sys
import sysconfig

prefix = sys.argv[1].rstrip("/")
searched = [folder for folder in site.getsitepackages() if folder.startswith(f"{prefix}/lib")]
print(searched[0] if searched else sysconfig.get_path("purelib", "posix_prefix", {"base": prefix}))
