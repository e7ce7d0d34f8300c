/* Shortens the work of gzip's checksum. ISA-L has no routine for carry-less products of 256 bits, and so
 * takes twice as long where those are the widest, as on AMD's Zen 3. */
#pragma once

#include "base/bytes.h"

enum { TL_CRC_BLOCK = 128 };

/* Takes one or more whole blocks that follow the checksum `crc`, and leaves one that gives the same result
 * after the checksum UINT32_MAX. It needs VPCLMULQDQ. */
void tl_crc_fold_avx2(uint32_t crc, tl_slice blocks, uint8_t folded[TL_CRC_BLOCK]);
