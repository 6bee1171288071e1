/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM safedma

#if !defined(SAFEDMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SAFEDMA_TRACE_H

#include <linux/safedma.h>
#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(safedma_region_class,
		    TP_PROTO(u64 length, u64 runs, unsigned int directions),
		    TP_ARGS(length, runs, directions),
		    TP_STRUCT__entry(__field(u64, length)
				     __field(u64, runs)
				     __field(unsigned int, directions)),
		    TP_fast_assign(__entry->length = length;
				   __entry->runs = runs;
				   __entry->directions = directions;),
		    TP_printk("length=%llu runs=%llu directions=%u", __entry->length,
			      __entry->runs, __entry->directions));

DEFINE_EVENT(safedma_region_class, safedma_pin,
	     TP_PROTO(u64 length, u64 runs, unsigned int directions),
	     TP_ARGS(length, runs, directions));

DEFINE_EVENT(safedma_region_class, safedma_unpin,
	     TP_PROTO(u64 length, u64 runs, unsigned int directions),
	     TP_ARGS(length, runs, directions));

DECLARE_EVENT_CLASS(safedma_mapping_class,
		    TP_PROTO(int card, u64 length, u64 spans, bool bounced),
		    TP_ARGS(card, length, spans, bounced),
		    TP_STRUCT__entry(__field(u64, length)
				     __field(u64, spans)
				     __field(int, card)
				     __field(bool, bounced)),
		    TP_fast_assign(__entry->length = length;
				   __entry->spans = spans;
				   __entry->card = card;
				   __entry->bounced = bounced;),
		    TP_printk("card=%d length=%llu spans=%llu bounced=%d", __entry->card,
			      __entry->length, __entry->spans, __entry->bounced));

DEFINE_EVENT(safedma_mapping_class, safedma_map,
	     TP_PROTO(int card, u64 length, u64 spans, bool bounced),
	     TP_ARGS(card, length, spans, bounced));

DEFINE_EVENT(safedma_mapping_class, safedma_unmap,
	     TP_PROTO(int card, u64 length, u64 spans, bool bounced),
	     TP_ARGS(card, length, spans, bounced));

TRACE_EVENT(safedma_piece_start,
	    TP_PROTO(int card, const struct safedma_piece *piece),
	    TP_ARGS(card, piece),
	    TP_STRUCT__entry(__field(u64, ticket)
			     __field(u64, card_offset)
			     __field(int, card)
			     __field(unsigned int, channel)
			     __field(unsigned int, direction)
			     __field(u32, length)
			     __field(unsigned int, segments)),
	    TP_fast_assign(__entry->ticket = piece->ticket;
			   __entry->card_offset = piece->card_offset;
			   __entry->card = card;
			   __entry->channel = piece->channel;
			   __entry->direction = piece->direction;
			   __entry->length = piece->length;
			   __entry->segments = piece->nr_segments;),
	    TP_printk("card=%d channel=%u ticket=%#llx direction=%u card_offset=%llu length=%u segments=%u",
		      __entry->card, __entry->channel, __entry->ticket, __entry->direction,
		      __entry->card_offset, __entry->length, __entry->segments));

TRACE_EVENT(safedma_piece_end,
	    TP_PROTO(int card, u64 ticket, u32 bytes, u32 code),
	    TP_ARGS(card, ticket, bytes, code),
	    TP_STRUCT__entry(__field(u64, ticket)
			     __field(int, card)
			     __field(u32, bytes)
			     __field(u32, code)),
	    TP_fast_assign(__entry->ticket = ticket;
			   __entry->card = card;
			   __entry->bytes = bytes;
			   __entry->code = code;),
	    TP_printk("card=%d ticket=%#llx bytes=%u code=%u", __entry->card, __entry->ticket,
		      __entry->bytes, __entry->code));

/* Every event, also those that the flood limit drops. */
TRACE_EVENT(safedma_event,
	    TP_PROTO(u32 type, int card, int channel, u32 code),
	    TP_ARGS(type, card, channel, code),
	    TP_STRUCT__entry(__field(u32, type)
			     __field(int, card)
			     __field(int, channel)
			     __field(u32, code)),
	    TP_fast_assign(__entry->type = type;
			   __entry->card = card;
			   __entry->channel = channel;
			   __entry->code = code;),
	    TP_printk("type=%u card=%d channel=%d code=%u", __entry->type, __entry->card,
		      __entry->channel, __entry->code));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH base
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
