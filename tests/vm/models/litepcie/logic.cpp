// SPDX-License-Identifier: MIT
#include "logic.h"

#include <deque>
#include <vector>

#include "Vdual.h"
#include "Vplain.h"

using packet = std::vector<uint32_t>;

struct logic {
	logic_listener listener;
	std::deque<packet> input;

	virtual ~logic() = default;
	virtual bool tick() = 0;
};

/* The link carries two words in each cycle. */
template <class Design> class wired final : public logic {
	VerilatedContext context;
	Design pins{ &context };
	size_t taken = 0;
	packet output;

	void offer()
	{
		pins.rx_valid = !input.empty();
		if (input.empty())
			return;
		const packet &words = input.front();
		const size_t left = words.size() - taken;

		pins.rx_dat = words[taken] | (left > 1 ? uint64_t{ words[taken + 1] } << 32 : 0);
		pins.rx_be = left > 1 ? 0xff : 0x0f;
		pins.rx_first = !taken;
		pins.rx_last = left <= 2;
	}

	void advance()
	{
		taken = pins.rx_last ? 0 : taken + 2;
		if (pins.rx_last)
			input.pop_front();
	}

	void collect()
	{
		/* A reset of the design may have cut the last packet short. */
		if (pins.tx_first)
			output.clear();
		output.push_back(uint32_t(pins.tx_dat));
		output.push_back(uint32_t(pins.tx_dat >> 32));
		if (pins.tx_last)
			listener.packet(listener.context, output.data(), output.size());
	}

    public:
	bool tick() override
	{
		offer();
		pins.tx_ready = 1;
		pins.clock = 0;
		pins.eval();
		const bool takes = pins.rx_valid && pins.rx_ready, sends = pins.tx_valid;

		if (takes)
			advance();
		if (sends)
			collect();
		if (pins.msi)
			listener.interrupt(listener.context);
		pins.clock = 1;
		pins.eval();
		return takes || sends;
	}
};

logic *logic_new(bool dual, logic_listener listener)
{
	logic *made = dual ? static_cast<logic *>(new wired<Vdual>) : new wired<Vplain>;

	made->listener = listener;
	return made;
}

void logic_free(logic *logic)
{
	delete logic;
}

void logic_send(logic *logic, const uint32_t *words, size_t count)
{
	logic->input.emplace_back(words, words + count);
}

bool logic_has_input(const logic *logic)
{
	return !logic->input.empty();
}

bool logic_tick(logic *logic)
{
	return logic->tick();
}
