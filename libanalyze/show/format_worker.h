/*
 * The child process that runs print formats, and the memory that it shares with its parent. They take
 * turns: each sends one byte over a socket when it is done, and waits for the other's.
 */
#pragma once

#include "show/rebuild.h"

enum {
	TD_EXCHANGE_JOBS = 512,
	TD_MAX_FORMATTED_SIZE = 4 * TD_MAX_REBUILT_SIZE,
};

#define TD_NOT_FORMATTED UINT32_MAX

enum td_turn {
	TD_TURN_GO = 'g', // to the worker: there are jobs, or the symbol was looked up
	TD_TURN_DONE = 'd', // the jobs are done, or their texts fill the room
	TD_TURN_SYMBOL = 's', // look up symbol.addr
	TD_TURN_ADDRESS = 'a', // look up symbol.name; the answer is 0 if there is none
};

struct td_format_job {
	uint32_t type; // an index into the stored types
	uint32_t record_at, record_size;
	bool big_endian;
	uint32_t text_at, text_size; // the answer; text_size may be TD_NOT_FORMATTED
};

struct td_exchange {
	uint32_t job_count;
	_Atomic uint32_t jobs_done; // after a crash, it tells which job was the cause
	struct td_format_job jobs[TD_EXCHANGE_JOBS];
	struct {
		uint64_t addr; // the answer makes it the symbol's start
		char name[512]; // empty if there is none
	} symbol;
	uint8_t records[2 * TD_MAX_REBUILT_SIZE];
	char texts[2 * TD_MAX_FORMATTED_SIZE];
};

/** Serve until @channel is closed. @strings has the kernel's strings by address. */
_Noreturn void td_format_worker_run(const struct td_stored_types *types, const struct td_map *strings,
				    struct td_exchange *exchange, int channel);

/** False if the other side has gone. */
bool td_turn_give(int channel, enum td_turn turn);
/** 0 if the other side has gone. */
enum td_turn td_turn_await(int channel);
