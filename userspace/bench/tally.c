// SPDX-License-Identifier: MIT
#include "bench/tally.h"

int tally_new(struct tally *tally, struct engine *engine)
{
	int ret;

	*tally = (struct tally){};
	ret = memory_new(engine, &tally->host, MEMORY_PINNED, sizeof(uint32_t));
	if (!ret)
		ret = memory_new(engine, &tally->device, MEMORY_DEVICE, sizeof(uint32_t));
	return ret ?: tally_reset(tally);
}

void tally_free(struct tally *tally)
{
	memory_free(&tally->device);
	memory_free(&tally->host);
}

int tally_reset(struct tally *tally)
{
	*(uint32_t *)tally->host.data = 0;
	return memory_move(&tally->host, &tally->device, true);
}

int tally_run(struct tally *tally, uint32_t jobs)
{
	const struct engine_launch launch = { .kernel = ENGINE_TALLY,
					      .memories = { &tally->device } };
	struct engine *engine = tally->device.engine;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < jobs; i++)
		ret = engine->ops->launch(engine, 0, &launch);
	return ret ?: engine->ops->wait(engine, 0);
}

int tally_check(struct tally *tally, uint32_t expected)
{
	int ret = memory_move(&tally->host, &tally->device, false);

	if (!ret && *(const uint32_t *)tally->host.data != expected)
		return bench_wrong_result(0);
	return ret;
}
