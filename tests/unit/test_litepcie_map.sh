#!/bin/bash
# SPDX-License-Identifier: MIT
# What 'card adopt' says of a csr.csv that it cannot use. It reads the file before it looks for the card.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# No machine has this address, so a map that is taken goes no further.
NOWHERE=ffffffff:ff:1f.7

map_write() {
	cat <<-END
		csr_base,identifier_mem,0x80000800,,
		csr_register,pcie_dma0_writer_enable,0x80001000,1,rw
		csr_register,pcie_dma0_writer_table_value,0x80001004,2,rw
		csr_register,pcie_dma0_writer_table_we,0x8000100c,1,rw
		csr_register,pcie_dma0_writer_table_loop_prog_n,0x80001010,1,rw
		csr_register,pcie_dma0_writer_table_loop_status,0x80001014,1,ro
		csr_register,pcie_dma0_writer_table_level,0x80001018,1,ro
		csr_register,pcie_dma0_writer_table_reset,0x8000101c,1,rw
		csr_register,pcie_msi_enable,0x80001800,1,rw
		constant,dma_addr_width,64,,
		constant,pcie_dma0_writer_interrupt,0,,
		constant,config_csr_data_width,32,,
		memory_region,csr,0x80000000,65536,io
	END
}

# refused FILE TEXT [OPTION...]
refused() {
	expect_status 1 safedma card adopt $NOWHERE --driver litepcie --csr "$1" "${@:3}"
	expect_text stderr "--csr $1: " "$2"
}

# edited SCRIPT TEXT
edited() {
	map_write | sed "$1" >csr.csv
	refused csr.csv "$2"
}

test_a_whole_map_is_taken() {
	map_write >csr.csv
	expect_status 1 safedma card adopt $NOWHERE --driver litepcie --csr csr.csv
	grep -Eq "no PCI device|only root" stderr || fail "$(<stderr)"
}

test_missing_rows_are_named() {
	local name
	for name in identifier_mem pcie_dma0_writer_{enable,table_level,interrupt} pcie_msi_enable; do
		edited "/,$name,/d" "no row for $name"
	done
	edited /memory_region/d "no row for the memory_region csr"
	edited /pcie_dma0/d "no row for a reader or writer"
	map_write >csr.csv
	refused csr.csv "which --loopback needs" --loopback
}

test_wrong_values_are_named() {
	edited s/0x80001018/0x80001020/ "table_level has 1 words at offset 0x1020, where LitePCIe has 1 at 0x1018"
	edited s/0x80001018/8.00E+07/ "line 7, pcie_dma0_writer_table_level"
	edited s/0x80001800/0x1800/ "no word of the region csr"
	edited s/interrupt,0/interrupt,32/ "line 11, pcie_dma0_writer_interrupt"
	edited s/addr_width,64/addr_width,48/ "dma_addr_width is 48"
	edited s/data_width,32/data_width,8/ "registers have 8 bits"
	edited "\$a constant,dma_addr_width,32,," "lines 10 and 14 disagree"
	edited "\$a csr_register,pcie_dma8_reader_enable,0x80002000,1,rw" "more DMAs than the 8"
	edited "\$a constant,config_identifier,$(printf %0256d 0),," "at most 255 characters"
}

test_other_files_are_named() {
	echo '{ "csr_bases": { "ctrl": 0 } }' >csr.json
	refused csr.json "not its csr.json"
	map_write | iconv -t UTF-16 >wide.csv
	refused wide.csv UTF-16
	refused missing.csv "No such file"
	refused /dev/zero "4 MiB"
}

test_options_must_suit_the_driver() {
	expect_status 2 safedma card adopt $NOWHERE --driver litepcie
	expect_text stderr --csr
	expect_status 2 safedma card adopt $NOWHERE --driver litepcie --csr csr.csv --window 0:4K
	expect_status 2 safedma card adopt $NOWHERE --driver xdma --loopback
}

run_tests "$@"
