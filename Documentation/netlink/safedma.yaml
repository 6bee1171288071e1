# SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note
---
name: safedma
protocol: genetlink-legacy
version: 1
uapi-header: linux/safedma_netlink.h

doc: |
  Events, state and reset for cards that use safedma. The family lives in the first network
  namespace only, and multicast can drop, so a caller always learns of its own errors on its own
  descriptor too.

definitions:
  - name: event-type
    type: enum
    entries:
      - name: card-added
        doc: A card was published.
      - name: card-removed
        doc: A card was unplugged or unbound.
      - name: refused
        doc: A call was refused. EAGAIN and EINTR send no event.
      - name: transfer-failed
        doc: A transfer failed, or its owner left it in flight. Sent when it has ended.
      - name: bounced
        doc: A mapping bounces. asked is its bytes.
      - name: stray-completion
        doc: A completion for nothing that the card holds.
      - name: drained
        doc: The stop ladder ended because the channel finished by itself.
      - name: stopped
        doc: The stop ladder ended with the driver's stop.
      - name: reset
        doc: The stop ladder ended with the driver's reset.
      - name: function-reset
        doc: The stop ladder ended with a function reset.
      - name: absent
        doc: The stop ladder found the card physically gone.
      - name: quarantined
        doc: No rung proved the card quiet. asked is the bytes that stay pinned.
      - name: quarantine-ended
        doc: A quarantined card was proven quiet.
      - name: leaked
        doc: A quarantined card was unbound. asked is the bytes that are never freed.
      - name: state
        doc: asked is the new card-state.
      - name: ring-lost
        doc: asked is the ring's overruns or underruns so far.
      - name: dropped
        doc: asked is the events dropped since the last such event.
      - name: parked
        doc: An engine that cannot abort keeps one piece. asked is the bytes that stay pinned.
  - name: card-state
    type: enum
    header: linux/safedma.h
    name-prefix: safedma-card-
    entries: [ready, paused, offline, quarantined, gone]
  - name: card-properties
    type: flags
    header: linux/safedma.h
    name-prefix: safedma-card-
    entries: [iommu, may-bounce]

attribute-sets:
  - name: event
    attributes:
      - name: pad
        type: pad
      - name: type
        type: u32
        enum: event-type
      - name: sequence
        type: u64
        doc: From 1. A gap means that the listener fell behind.
      - name: time
        type: u64
        doc: Nanoseconds since 1970.
      - name: code
        type: u32
        doc: enum safedma_code of linux/safedma.h, which also defines asked and allowed.
      - name: error
        type: u32
        doc: The positive errno that belongs to the code.
      - name: asked
        type: u64
      - name: allowed
        type: u64
      - name: card
        type: u32
        doc: N of cardN. This and the rest come only where they apply.
      - name: device
        type: string
        doc: The bus device.
      - name: channel
        type: u32
      - name: pid
        type: u32
        doc: In the first PID namespace.
      - name: uid
        type: u32
        doc: In the first user namespace.
      - name: comm
        type: string
        doc: Any bytes that the process chose.
  - name: card
    attributes:
      - name: pad
        type: pad
      - name: index
        type: u32
        doc: N of cardN. Absent once the driver is gone.
      - name: device
        type: string
        doc: The bus device, such as 0000:01:00.0.
      - name: name
        type: string
      - name: state
        type: u32
        enum: card-state
      - name: properties
        type: u32
        enum: card-properties
      - name: dma-bits
        type: u32
      - name: channels
        type: u32
      - name: quarantined-bytes
        type: u64
      - name: counters
        type: nest
        nested-attributes: counter
      - name: parked-bytes
        type: u64
  - name: counter
    attributes:
      - name: pad
        type: pad
      - name: transfers
        type: u64
      - name: failures
        type: u64
      - name: pieces
        type: u64
      - name: bytes-to-card
        type: u64
      - name: bytes-from-card
        type: u64
      - name: bounced-bytes
        type: u64
      - name: stray-completions
        type: u64
      - name: drains
        type: u64
      - name: stops
        type: u64
      - name: resets
        type: u64
      - name: function-resets
        type: u64
      - name: quarantines
        type: u64
      - name: lost
        type: u64
  - name: module
    attributes:
      - name: pad
        type: pad
      - name: regions
        type: u64
        doc: Registered and one-shot.
      - name: pinned-bytes
        type: u64
      - name: events-dropped
        type: u64

operations:
  list:
    - name: card-get
      doc: Each card, and each quarantine that has outlived its driver.
      attribute-set: card
      dump:
        reply:
          attributes:
            - index
            - device
            - name
            - state
            - properties
            - dma-bits
            - channels
            - quarantined-bytes
            - counters
            - parked-bytes
    - name: card-reset
      doc: |
        Resets a card, which ends a quarantine. It needs CAP_SYS_ADMIN. ENOENT means no such card;
        EBUSY, paused; EOPNOTSUPP, the card has no reset; ENOTRECOVERABLE, still not proven quiet;
        EIO, quiet but offline; ENODEV, absent.
      attribute-set: card
      do:
        request:
          attributes:
            - device
    - name: module-get
      doc: The module's totals.
      attribute-set: module
      do:
        reply:
          attributes:
            - regions
            - pinned-bytes
            - events-dropped
    - name: event
      doc: An error or a change of state. It never holds an address or data.
      attribute-set: event
      mcgrp: events
      event:
        attributes:
          - type
          - sequence
          - time
          - code
          - error
          - asked
          - allowed
          - card
          - device
          - channel
          - pid
          - uid
          - comm

mcast-groups:
  list:
    - name: events
