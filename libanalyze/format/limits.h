/* What we refuse to read. All are far above real use; docs/limits.md lists them. */
#pragma once

enum {
	TD_MAX_CPUS = 8192,
	TD_MAX_BUFFERS = 256,
	TD_MAX_STREAMS = 65535, // CPUs with data, over all buffers
	TD_MAX_FORMATS = 65536,
	TD_MAX_FIELDS = 1024,
	TD_MAX_FIELD_LINE = 1024,
	TD_MAX_OPTIONS = 1 << 20,
	TD_MAX_NAME = 4096, // of an instance, a system or a clock
	TD_MIN_PAGE_SIZE = 64,
	TD_MAX_PAGE_SIZE = 8 << 20,
	TD_MAX_CHUNK_SIZE = 128 << 20,
	TD_MAX_SECTION_SIZE = 256 << 20,
	TD_MAX_PAGE_MEMORY = 1 << 30, // held at one time, over all streams
	TD_MAX_RATIO = 1000, // of unpacked to packed bytes, beyond the allowance
	TD_RATIO_ALLOWANCE = 256 << 20,
	TD_MAX_LAYERS = 3, // of packing, one within another
	TD_MAX_MEMBERS = 10000, // of an archive
	TD_MAX_LINE = 32 << 10, // of a text trace, and of all the lines of one event
	TD_MAX_TEXT_PREAMBLE = 256 << 20, // before the first event
	TD_MAX_TEXT_TYPES = 8192,
	TD_MAX_TEXT_FIELDS = 128, // on one line
	TD_MAX_TEXT_FUNCTIONS = 1 << 20,
	TD_MAX_TEXT_PID = 1 << 22, // the kernel's own limit
};
