# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# seed_NAME writes the first inputs of fuzz_NAME.c into the current folder.

# words PREFIX FORMAT VALUE...: the prefix, then the values as Python's struct.pack() lays them out.
words() {
	python3 -c 'import struct, sys
values = (int(word, 0) for word in sys.argv[3:])
sys.stdout.buffer.write(sys.argv[1].encode() + struct.pack("<" + sys.argv[2], *values))' "$@"
}

seed_config() {
	cp "$ROOT/tests/daemon/version-1.conf" plain
	sed '1s/^/\xef\xbb\xbf/; s/^/  /; s/$/\r/' plain >windows
}

seed_image() {
	printf '.version 8.5\n.target sm_86, debug // x\n.entry k() { /* "}" */ ret; }\n.file 1 "k"\n' >ptx
	{
		words '' IHHQ 0xba55ed50 1 16 $((48 + $(wc -c <ptx)))
		words '' HHIQIIHHIIIQ 1 1 48 "$(wc -c <ptx)" 0 0 5 8 86 0 0 0
		cat ptx
	} >fatbin
	echo '.section .nv_fatbin; .incbin "fatbin"; .section .rodata; .incbin "fatbin"' |
		cc -x assembler - -shared -nostdlib -s -Wl,--no-as-needed,-z,noseparate-code,-z,norelro -lc -o library
	ar rc archive library ptx fatbin
	PATH=$PATH:/usr/local/cuda/bin
	command -v nvcc >/dev/null || return 0
	nvcc -x cu -cubin -arch=sm_90a -I "$ROOT/kernels" "$ROOT/kernels/bench.cl" -o cubin
	nvcc -x cu -fatbin -arch=sm_86 -I "$ROOT/kernels" "$ROOT/kernels/bench.cl" -o nvcc-fatbin
}

seed_cubin_kernels() {
	seed_image
}

seed_includes() {
	printf '\357\273\277# /* a */ inc\\\r\nlude_next <b.h>\n#if __has_include("c.h") // include\n' >named
	printf '#include MACRO\n' >unnamed
}

seed_launch_arguments() {
	local word
	for word in in:a inout:b out:c:d:4KiB local:0x10 u8:255 i64:-1 f32:2.5e3 f64:-inf 64,2,1 0.5 \
		f32:1,2,3,4 fill:u16:1,2:e.npy:3x4xu16 bytes:f null 1M; do
		printf %s "$word" >"$word"
	done
}

seed_npy() {
	printf "\223NUMPY\1\0\74\0{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }\n" >version-1
	printf '\223NUMPY\3\0\60\0\0\0{"shape":(),"descr":"|b1","fortran_order":True}\n' >version-3
}

seed_protocol() {
	words '' BIIQ 0 1 0 1 >hello
	words c HHIQIIQQQIIIIIIQQIIQQIIQQI 2 0 152 1 0 1 512 1 1 64 1 1 3 1 0 0 0 3 0 144 4 2 0 0 64 7 >launch
	words b IIQQQ 5 2 4 0x6b 0x7b7d >bundle
}

seed_picture() {
	printf '\357\273\277P2\r\n# note\r\n2 2 15\r\n0 1 14 15\r\n' >text.pgm
	printf 'P3 1 2 1023 1 2 3 1023 0 7' >text.ppm
	printf 'P5\r2 2\r255\r\nabc' >binary.pgm
	printf 'P6 1 1 65535#\nabcdefP6' >binary.ppm
	base64 -d >one-pixel.png <<<'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAFNeavDAAAACklEQVR4nGNgBwAACQAIICPDjAAAAABJRU5ErkJggg=='
}

seed_y4m() {
	printf 'YUV4MPEG2 W3 H1 F25:1 Ip A1:1 C420jpeg XY=z\nFRAME\nabcdefgFRAME Ip\nabcdefg' >colour
	printf 'YUV4MPEG2 W1 H4 Cmono\nFRAME\nabcd' >grey
}
