#!/bin/bash
# SPDX-License-Identifier: MIT
# In a copy of the tree, each kind of change is found, and only growth can be recorded.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

UAPI=kmod/include/uapi/linux
HEADERS=userspace/lib/include/safedma
export BUILD

# plant FILE SED-SCRIPT
plant() {
	[[ -d tests ]] || tar -C "$ROOT" -c kmod/include scripts/lib.sh tests/interfaces userspace | tar -x
	cp "$1" before
	sed -i "$2" "$1"
	! cmp -s before "$1" || fail "'$2' changes nothing in $1"
}

# expect_broken NAME TEXT...
expect_broken() {
	expect_status 1 tests/interfaces/record "$1"
	expect_text stderr "${@:2}"
	cmp {.,"$ROOT"}/"tests/interfaces/released/$1.txt"
}

test_the_uapi_cannot_change() {
	plant $UAPI/safedma.h 's/__s32 region_fd;/__u32 region_fd;/'
	plant $UAPI/safedma.h 's/_TYPE, 16)/_TYPE, 17)/'
	plant $UAPI/safedma.h '/SAFEDMA_CODE_HOLE =/d'
	plant $UAPI/safedma.h 's/__u32 stride;/__u32 more[2];\n&/'
	plant $UAPI/safedma.h 's/__aligned_u64 allowed;/&\n__aligned_u64 more;/'
	expect_broken uapi 'changed: struct safedma_ioc_mapping.region_fd' \
		'changed: SAFEDMA_IOC_RING_GIVE' 'removed: SAFEDMA_CODE_HOLE' \
		'changed: struct safedma_ioc_reap.stride' 'changed: struct safedma_result size'
}

test_netlink_cannot_be_renumbered() {
	plant $UAPI/safedma_netlink.h 's/^\tSAFEDMA_A_CARD_NAME,/SAFEDMA_A_CARD_MORE,\n&/'
	plant $UAPI/safedma_netlink.h 's/"events"/"news"/'
	expect_broken netlink 'changed: SAFEDMA_A_CARD_NAME' 'changed: SAFEDMA_MCGRP_EVENTS'
}

test_the_librarys_headers_cannot_change() {
	plant $HEADERS/job.h 's/uint8_t value/uint32_t value/'
	plant $HEADERS/job.h 's/^\tconst void \*value;/&\nuint64_t more;/'
	plant $HEADERS/job.h 's/(float){/(double){/'
	plant $HEADERS/ring.h '/uint64_t starved;/d'
	expect_broken library 'changed: safedma_queue_fill type' 'changed: struct safedma_arg size' \
		'changed: SAFEDMA_ARG_F32' 'changed: struct safedma_slot size'
}

test_the_librarys_exports_cannot_change() {
	plant userspace/lib/libsafedma.map '/safedma_connect;/d; /safedma_disconnect;/d'
	echo 'SAFEDMA_0 { safedma_connect; };' >>userspace/lib/libsafedma.map
	mkdir lib
	sed -n 's/^\t\(safedma_.*\);/void \1(void) {}/p' before |
		cc -shared -Wl,--version-script,userspace/lib/libsafedma.map -o lib/libsafedma.so -x c -
	BUILD=$PWD expect_broken library 'changed: safedma_connect version' 'removed: soname' \
		'removed: safedma_disconnect version' 'changed: SAFEDMA_1 exports'
}

test_the_protocol_and_the_cache_cannot_change() {
	plant userspace/protocol/queues.h 's/aligned(128)/aligned(64)/'
	plant userspace/protocol/command.h 's/COMMAND_GATE = 6/COMMAND_GATE = 7/'
	plant userspace/protocol/message.c 's/\(MESSAGE_STREAM] = { 0, 1,\) 1/\1 2/'
	plant userspace/protocol/message.h 's/PROTOCOL_VERSION .*/PROTOCOL_VERSION 0/'
	expect_broken protocol 'changed: struct shared_queue.wake_at' 'changed: COMMAND_GATE' \
		'changed: MESSAGE_STREAM shape' 'changed: PROTOCOL_VERSION'
	plant userspace/worker/backend/cache.c 's/define CACHE_VERSION .*/define CACHE_VERSION 99/'
	expect_broken cache 'changed: CACHE_VERSION'
}

test_growth_fails_until_it_is_recorded() {
	plant $UAPI/safedma.h '/^struct safedma_ioc_slot {/,/^}/s/^}/__aligned_u64 more;\n}/'
	plant $UAPI/safedma.h '/^struct safedma_ioc_release {/,/^}/s/reserved/other/'
	plant $UAPI/safedma.h 's/SAFEDMA_CODE_OK = 0,/& SAFEDMA_CODE_MORE = 999,/'
	expect_status 1 tests/interfaces/record --check uapi
	expect_text stderr 'run tests/interfaces/record uapi' 'added: struct safedma_ioc_slot size' \
		'added: struct safedma_ioc_release.other' 'added: SAFEDMA_CODE_MORE'
	expect_status 0 tests/interfaces/record uapi
	expect_status 0 tests/interfaces/record --check uapi
}

test_the_librarys_structs_grow_without_a_change_of_protocol() {
	plant $HEADERS/device.h '/^struct safedma_device_info {/,/^}/s/^}/uint64_t more;\n}/'
	plant $HEADERS/status.h '/^struct safedma_daemon_event {/,/^}/s/^}/uint64_t more;\n}/'
	plant $HEADERS/buffer.h '/^struct safedma_memory_info {/,/^}/s/^}/uint64_t more;\n}/'
	expect_status 0 tests/interfaces/record library protocol
	expect_text stdout 'library: 6 recorded' 'protocol: 1 recorded'
}

run_tests "$@"
