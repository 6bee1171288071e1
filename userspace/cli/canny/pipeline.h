/* SPDX-License-Identifier: MIT */
/* Takes frames through a stream whose chain is Canny, and writes the edges as Y4M. */
#ifndef CLI_CANNY_PIPELINE_H
#define CLI_CANNY_PIPELINE_H

#include <safedma/stream.h>

#include "cli/canny/options.h"
#include "cli/canny/video.h"

/*
 * The frames come from the card that @model names as its source, or else from @video. Either way
 * @video has their format. It says on stderr how it went.
 */
__must_check int pipeline_run(const struct canny_options *options,
			      const struct safedma_stream_options *model, struct video *video);

#endif
