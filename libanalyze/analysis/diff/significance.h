/*
 * Whether two runs differ by more than chance. Samples that are close in time are alike, so the tests take a
 * figure from each of a few blocks of time, and how much those vary within a run is the measure of chance.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	TD_BINS = 128, // equal parts of a trace, of which blocks are made
	TD_MOST_BLOCKS = 12,
	TD_FEWEST_BLOCKS = 3, // that can be tested
};

/** A figure, over the blocks of one run. */
struct td_blocks {
	size_t count;
	double mean, variance;
};

/** @count may be 0. */
struct td_blocks td_blocks_of(const double *values, size_t count);
/**
 * An amount for each of TD_BINS bins, over equal blocks from the first bin that has any to the last. The mean
 * is the sum of all, times @scale.
 */
struct td_blocks td_blocks_of_bins(const double *bins, double scale);

/**
 * The two-sided p-value of Welch's t, or 1 for too few blocks. No figure repeats exactly from run to run, so
 * each standard deviation is taken to be at least @least_deviation.
 */
double td_test_blocks(struct td_blocks a, struct td_blocks b, double least_deviation);

/** How the longest samples of a run spread. */
struct td_tail {
	size_t count; // of those that were longer than a threshold sample
	double log_excess; // the sum of the logarithms of their ratios to it
};

/** The chance that a run like the one with this @tail has a sample @ratio times as long as its longest. */
double td_test_record(struct td_tail tail, double ratio);
