#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

# opencv CHECK: runs it on each device, with the first Python that has OpenCV.
opencv() {
	local check=$1 python
	for python in python3 /usr/bin/python3 ''; do
		[[ -n $python ]] || skip "OpenCV is not installed (python3-opencv)"
		"$python" -c 'import cv2' 2>/dev/null && break
	done
	on_each_device opencv_check
}

opencv_check() {
	"$python" "$ROOT/tests/daemon/opencv_peer.py" "$check" "$1" "$(count 3 100)"
}

# A sanitizer reserves far more address space than any cap allows.
capped() {
	(
		grep -qa '__[at]san_init' "$BUILD/bin/safedma" || ulimit -v $((64 * 1024))
		exec timeout 60 safedma "$@"
	)
}

# video FRAMES: 4 x 2 pixels, each frame with an edge in its second column.
video() {
	local i
	echo 'YUV4MPEG2 W4 H2 F25:1 Cmono'
	for ((i = 0; i < $1; i++)); do printf 'FRAME\n  zz  zz'; done
}

edges_of_video() {
	local i
	echo 'YUV4MPEG2 W4 H2 F25:1 I? A0:0 Cmono XCOLORRANGE=FULL'
	for ((i = 0; i < $1; i++)); do printf 'FRAME\n\0\377\0\0\0\377\0\0'; done
}

test_edges_equal_opencvs_at_many_sizes() {
	opencv sizes
}

test_weak_spiral_equals_opencvs() {
	opencv spiral
}

test_pictures_are_read_and_written_as_opencv_does() {
	opencv formats
}

test_picture_is_told_by_content_and_may_be_piped_or_replaced() {
	printf 'P5\n4 2\n255\n\0\377\0\0\0\377\0\0' >expected
	printf 'P5 4 2 255   zz  zz' | tr ' ' '\n' | safedma run canny - -o - | cmp - expected
	printf 'P2 4 2 255 0 0 90 90 0 0 90 90' >picture.png
	safedma run canny picture.png -o picture.png
	expect_equal "$(head -c 4 picture.png | tail -c 3)" PNG
}

test_bad_pictures_are_refused_under_a_memory_cap() {
	echo kept >out.png
	printf 'P6 16384 16384 65535 abcdef' >cut.ppm
	expect_refusal "'cut.ppm': row 1 of 16384, column 2: the file is cut short" -- capped run canny cut.ppm -o out.png
	printf 'P5 99999 99999 255 ' >huge.pgm
	expect_refusal '99999 x 99999' '65535 a side' -- capped run canny huge.pgm -o out.png
	# The header of an interlaced 16384 x 16384 picture of 16-bit colour and alpha, and no data.
	printf '\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0@\0\0\0@\0\x10\6\0\0\1\x8e\x5f\xfc\x51\0\0\1\0IDAT' >cut.png
	expect_refusal 'cut short' -- capped run canny cut.png -o out.png
	expect_refusal 'not a PNG, PGM or PPM' -- capped run canny /dev/zero -o out.png
	expect_refusal 'the width does not come' -- capped run canny <(echo P5 && yes '# more') -o out.png
	expect_refusal 'directory' -- capped run canny . -o out.png
	expect_equal "$(<out.png)" kept
}

test_bad_videos_are_refused_under_a_memory_cap() {
	echo kept >out.y4m
	printf 'YUV4MPEG2 W16384 H16384 C444\nFRAME\nabc' >cut.y4m
	expect_refusal "'cut.y4m': frame 1: the file is cut short" -- capped stream canny cut.y4m -o out.y4m
	expect_refusal '65535 a side' -- capped stream canny <(echo 'YUV4MPEG2 W70000 H2') -o out.y4m
	expect_refusal 'longer than' -- capped stream canny <(printf 'YUV4MPEG2 ' && yes X | tr -d '\n') -o out.y4m
	expect_refusal 'not Y4M' -- capped stream canny /dev/zero -o out.y4m
	expect_equal "$(<out.y4m)" kept
}

test_wrong_usage_is_explained() {
	expect_status 2 safedma run canny a.png -o b.jpg
	expect_text stderr '.png or .pgm'
	expect_status 2 safedma run canny a.png -o b.png --low nan
	expect_text stderr --low
	expect_status 2 safedma stream canny a.y4m -o b.y4m --size 4x4
	expect_text stderr 'for a card only'
	expect_status 2 safedma stream canny card0 -o b.y4m --size 640
	expect_text stderr 640x480
}

test_stream_counts_its_frames() {
	video 10 >in.y4m
	expect_status 0 safedma stream canny in.y4m -o out.y4m
	expect_text stderr '10 frames' 'frames a second' '0 dropped'
	edges_of_video 10 | cmp - out.y4m
	safedma stream canny in.y4m -o - --frames 4 | cmp - <(edges_of_video 4)
	video 0 | safedma stream canny - -o - | cmp - <(edges_of_video 0)
}

test_cut_stream_gives_its_whole_frames_to_a_pipe_and_replaces_no_file() {
	{ video 5 && printf 'FRAME\nab'; } >in.y4m
	expect_refusal "frame 6: the file is cut short: it ends after 2 of the frame's 8 bytes" -- safedma stream canny in.y4m -o -
	edges_of_video 5 | cmp - stdout
	expect_status 1 safedma stream canny in.y4m -o out.y4m
	[[ ! -e out.y4m ]] || fail 'a cut stream left an output'
}

test_frame_comes_out_before_the_next_goes_in() {
	mkfifo in
	edges_of_video 1 >expected
	safedma stream canny in -o - >out &
	{
		video 1
		eventually cmp -s expected out
	} >in
	wait $!
}

test_full_disk_is_named() {
	video 2 >in.y4m
	expect_refusal "'/dev/full'" 'No space' -- safedma stream canny in.y4m -o /dev/full
	expect_refusal "'/dev/full'" 'No space' -- safedma run canny <(echo P2 1 1 255 0) -o /dev/full
}

test_stream_sits_between_two_ffmpeg_commands() {
	command -v ffmpeg >/dev/null || skip 'ffmpeg is not installed'
	ffmpeg -v error -f lavfi -i testsrc=161x121 -frames 8 -pix_fmt yuv420p -f yuv4mpegpipe - |
		tee in.y4m | safedma stream canny - -o - | ffmpeg -v error -i - out-%d.pgm
	ffmpeg -v error -i in.y4m -vf extractplanes=y -color_range pc -f image2 in-%d.pgm
	safedma run canny in-8.pgm -o expected.pgm
	cmp expected.pgm out-8.pgm
	! cmp -s out-1.pgm out-8.pgm || fail 'the frames do not differ'
}

test_readme_shows_what_the_demo_makes() {
	"$ROOT/scripts/demo-picture" | safedma run canny - -o made.png
	# Edges of edges, since the bytes of a PNG depend on the version of zlib.
	cmp <(safedma run canny made.png -o -) <(safedma run canny "$ROOT/Documentation/edges.png" -o -)
}

test_sixteen_bit_samples_that_hardly_reach_the_high_byte_get_a_note() {
	python3 -c 'import struct, sys, zlib
def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
sys.stdout.buffer.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 1, 16, 0, 0, 0, 0))
    + chunk(b"IDAT", zlib.compress(b"\0\0\0\x03\xff")) + chunk(b"IEND", b""))' >dim.png
	expect_status 0 safedma run canny dim.png -o out.pgm
	expect_text stderr "'dim.png' has 16-bit samples" 'only 3 of 255'
	expect_status 0 safedma run canny - -o out.pgm <<<'P2 2 1 65535 0 4095'
	expect_text stderr 'only 15 of 255'
	expect_status 0 safedma run canny - -o out.pgm <<<'P2 2 1 1023 0 1023'
	[[ $(<stderr) != *16-bit* ]]
}

test_video_is_not_written_under_another_formats_name() {
	video 1 >in.y4m
	expect_status 2 safedma stream canny in.y4m -o out.MP4
	expect_text stderr .y4m ffmpeg
	[[ ! -e out.MP4 ]]
}

run_tests "$@"
